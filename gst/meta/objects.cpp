#include "gst/meta/objects.h"

#include <cmath>
#include <unordered_map>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "gst/meta/analytics.h"
#include "gst/meta/gather.h"
#include "gst/meta/remap.h"

namespace clnn::gst {
namespace {

std::unordered_map<int, size_t> index_by_id(const std::vector<Entry>& entries) {
  std::unordered_map<int, size_t> indices(entries.size());
  for (size_t i = 0; i < entries.size(); ++i) indices.emplace(entries[i].object.region_id, i);
  return indices;
}

// A detection cannot be moved, and so keeps the detector's box.
void change_box(Entry& entry, RegionMeta* region, Box box, Size picture) {
  const auto edges = [&](const Box& each) {
    const Box seen = intersection(each, box_of(picture));
    return std::array{seen.left, seen.top, seen.right, seen.bottom};
  };
  if (edges(box) == edges(entry.object.box) || entry.object.rotated || !clip(box, picture)) return;
  entry.object.box = box;
  if (!region) return;
  move_region(*region, picture, box);
  entry.anchor = box_of(*region);
}

void update(GstBuffer* buffer, Size picture, std::span<const Object> objects, Gathered& gathered) {
  const auto indices = index_by_id(gathered.record.entries);
  for (const Object& object : objects) {
    require(indices.contains(object.region_id), "The frame has no object with region id {}",
            object.region_id);
  }
  for (const Object& object : objects) {
    const size_t index = indices.at(object.region_id);
    Entry& entry = gathered.record.entries[index];
    Object& stored = entry.object;
    RegionMeta* region = entry.has_region ? gathered.regions[index] : nullptr;
    change_box(entry, region, object.box, picture);
    if (region) update_region(*region, stored, object);
    if (entry.detection) update_detection(buffer, picture, *entry.detection, stored, object);
    stored.detected = object.detected;
    stored.track_id = object.track_id;
    stored.findings = object.findings;
    stored.keypoints = object.keypoints;
    stored.skeleton = object.skeleton;
    if (!stored.mask) stored.mask = object.mask;
    stored.zones = object.zones;
    stored.crossings = object.crossings;
    stored.track = object.track;
    stored.ground = object.ground;
  }
}

}  // namespace

Rect whole_pixels(const Box& box) {
  const auto nearest = [](float edge) { return static_cast<int>(std::lround(edge)); };
  return {nearest(box.left), nearest(box.top), nearest(box.right) - nearest(box.left),
          nearest(box.bottom) - nearest(box.top)};
}

void attach_objects(GstBuffer* buffer, Size picture, std::span<const Object> objects) {
  Gathered gathered = gather(buffer, picture);
  std::vector<Entry>& entries = gathered.record.entries;
  const auto parents = index_by_id(entries);
  RegionIds ids;
  for (const Entry& entry : entries) ids.claim(entry.object.region_id);

  const size_t first = entries.size();
  entries.reserve(first + objects.size());
  for (Object object : objects) {
    if (!clip(object.box, picture)) continue;
    object.label = valid_text(object.label.c_str());
    if (object.confidence && !std::isfinite(*object.confidence)) object.confidence.reset();
    const Box anchor = to_box(whole_pixels(object.box));
    entries.push_back({std::move(object), anchor, true});
  }
  const std::span<Entry> added = std::span(entries).subspan(first);
  attach_detections(buffer, added);
  for (Entry& entry : added) {
    Object& object = entry.object;
    // DL Streamer takes a region and a detection with one id for one object.
    const int wanted = entry.detection ? static_cast<int>(*entry.detection) : -1;
    object.region_id = ids.claim(wanted) ? wanted : ids.claim_any();
    attach_region(buffer, picture, object);
    if (!entry.detection) continue;
    update_detection(buffer, picture, *entry.detection, {}, object);
    const auto parent = object.parent_id ? parents.find(*object.parent_id) : parents.end();
    if (parent != parents.end() && entries[parent->second].detection) {
      relate_to_parent(buffer, *entry.detection, *entries[parent->second].detection);
    }
  }
  commit(buffer, std::move(gathered));
}

std::vector<Object> read_objects(GstBuffer* buffer, Size picture) {
  return visible_objects(gather(buffer, picture).record);
}

void update_objects(GstBuffer* buffer, Size picture, std::span<const Object> objects) {
  if (objects.empty()) return;
  Gathered gathered = gather(buffer, picture);
  update(buffer, picture, objects, gathered);
  commit(buffer, std::move(gathered));
}

void update_results(GstBuffer* buffer, Size picture, std::span<const Object> objects,
                    const FrameResults& results) {
  Gathered gathered = gather(buffer, picture);
  update(buffer, picture, objects, gathered);
  update_frame_analytics(buffer, picture, gathered.record.frame.findings, results.findings);
  gathered.record.frame = results;
  commit(buffer, std::move(gathered));
}

}  // namespace clnn::gst
