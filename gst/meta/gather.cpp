#include "gst/meta/gather.h"

#include <cmath>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "engine/base/text.h"
#include "gst/meta/analytics.h"
#include "gst/meta/remap.h"
#include "gst/meta/transforms.h"

namespace clnn::gst {
namespace {

bool overlap(const Box& a, const Box& b) { return intersection(a, b).area() > 0; }

// Moves the object to `now`, unless only rounding or the picture's edge sets the two apart.
void follow(Entry& entry, const Box& now, const Record& record) {
  const Box before = std::exchange(entry.anchor, now);
  const Box a = intersection(before, box_of(record.picture));
  const Box b = intersection(now, box_of(record.picture));
  const float distance = std::max({std::abs(a.left - b.left), std::abs(a.top - b.top),
                                   std::abs(a.right - b.right), std::abs(a.bottom - b.bottom)});
  if (distance <= record.slack) return;
  if (before.area() > 0 && now.area() > 0) {
    remap(entry.object, Affine::between(before, now));
  } else {
    entry.object.box = now;
  }
}

class Gatherer {
 public:
  Gatherer(GstBuffer* buffer, Size picture) : buffer_(buffer), regions_(regions_of(buffer)) {
    const Record* stored = stored_record(buffer);
    record_ = stored ? *stored : Record{.picture = picture};
    fit_to_picture(record_, buffer, picture);
    known_ = std::exchange(record_.entries, {});
  }

  Gathered run() && {
    forget_lost_analytics();
    take_regions();
    take_detections();
    if (!foreign_regions_.empty()) {
      number_foreign_regions();
      find_parent_regions();
    }
    read_relations(buffer_, record_);
    record_.slack = 0;
    return {std::move(record_), std::move(regions_)};
  }

 private:
  void add_foreign_region(Entry entry) {
    foreign_regions_.push_back(record_.entries.size());
    record_.entries.push_back(std::move(entry));
  }

  void take_regions() {
    std::unordered_map<int, Entry*> unclaimed(known_.size());
    for (Entry& entry : known_) {
      if (entry.has_region) unclaimed[entry.object.region_id] = &entry;
    }
    record_.entries.reserve(regions_.size());
    for (RegionMeta* region : regions_) {
      const auto found = unclaimed.find(region->id);
      if (found != unclaimed.end() &&
          found->second->object.label == valid_text(g_quark_to_string(region->roi_type))) {
        follow(record_.entries.emplace_back(std::move(*found->second)), box_of(*region), record_);
        unclaimed.erase(found);
      } else {
        add_foreign_region({read_region(*region, record_.picture), box_of(*region), true});
      }
      read_parameters(*region, record_.entries.back().object);
    }
    // GStreamer drops a region that a crop cuts through, though a part of its object still shows.
    for (const auto& [id, entry] : unclaimed) {
      const Box inside = intersection(entry->anchor, box_of(record_.picture));
      if (inside.area() < 0.999F * entry->anchor.area() && record_.slack > 0)
        entry->has_region = false;
    }
  }

  void forget_lost_analytics() {
    if (analytics_length(buffer_) >= record_.analytics_length) return;
    record_.analytics_length = 0;
    for (Entry& entry : known_) entry.detection.reset();
  }

  void take_detections() {
    for (Entry& entry : known_) {
      if (entry.has_region) continue;
      // No element can remove a detection, so one that is missing was lost in a copy.
      const auto box = entry.detection ? detection_box(buffer_, *entry.detection) : std::nullopt;
      if (box) follow(entry, *box, record_);
      record_.entries.push_back(std::move(entry));
    }
    std::vector<Entry> detections = read_detections(buffer_, record_.analytics_length);
    if (!detections.empty()) join_with_regions(std::move(detections));
  }

  // A writer of both forms gives an object the same id in each, or else the same box.
  void join_with_regions(std::vector<Entry> detections) {
    const auto edges = [](const Box& box) {
      return std::tuple(box.left, box.top, box.right, box.bottom);
    };
    std::unordered_map<int, size_t> by_id;
    std::multimap<std::tuple<float, float, float, float>, size_t> by_box;
    for (size_t index = 0; index < regions_.size(); ++index) {
      by_id.emplace(regions_[index]->id, index);
      by_box.emplace(edges(record_.entries[index].anchor), index);
    }
    const auto join = [&](size_t index, const Entry& found) {
      Entry& region = record_.entries[index];
      if (region.detection || region.object.label != found.object.label ||
          !overlap(region.anchor, found.anchor)) {
        return false;
      }
      region.detection = found.detection;
      if (!region.object.confidence) region.object.confidence = found.object.confidence;
      return true;
    };
    for (Entry& found : detections) {
      const auto [first, last] = by_box.equal_range(edges(found.anchor));
      if (std::any_of(first, last, [&](const auto& same) { return join(same.second, found); })) {
        continue;
      }
      const auto same = by_id.find(found.object.region_id);
      if (same == by_id.end() || !join(same->second, found)) add_foreign_region(std::move(found));
    }
  }

  // Known objects keep their ids, and the others keep theirs where they can.
  void number_foreign_regions() {
    RegionIds ids;
    for (const Entry& entry : known_) ids.claim(entry.object.region_id);
    std::vector<size_t> clashing;
    for (const size_t index : foreign_regions_) {
      if (!ids.claim(record_.entries[index].object.region_id)) clashing.push_back(index);
    }
    for (const size_t index : clashing) record_.entries[index].object.region_id = ids.claim_any();
  }

  void find_parent_regions() {
    std::unordered_map<int, size_t> by_id;
    for (size_t index = 0; index < regions_.size(); ++index)
      by_id.emplace(regions_[index]->id, index);
    for (const size_t index : foreign_regions_) {
      if (index >= regions_.size()) break;
      const RegionMeta& child = *regions_[index];
      const auto found = by_id.find(child.parent_id);
      if (child.parent_id < 0 || child.parent_id == child.id || found == by_id.end()) continue;
      // 0 is also what a writer leaves who knows no parents. One who does marks the top with -1.
      const RegionMeta& parent = *regions_[found->second];
      if (child.parent_id == 0 &&
          (parent.parent_id != -1 || !overlap(box_of(parent), box_of(child)))) {
        continue;
      }
      record_.entries[index].object.parent_id = record_.entries[found->second].object.region_id;
    }
  }

  GstBuffer* buffer_;
  std::vector<RegionMeta*> regions_;
  Record record_;
  std::vector<Entry> known_;             // As stored. Those that still exist are moved to record_.
  std::vector<size_t> foreign_regions_;  // The entries of record_ that were not stored.
};

}  // namespace

Gathered gather(GstBuffer* buffer, Size picture) { return Gatherer(buffer, picture).run(); }

void commit(GstBuffer* buffer, Gathered gathered) {
  for (size_t index = 0; index < gathered.regions.size(); ++index) {
    RegionMeta& region = *gathered.regions[index];
    const Object& object = gathered.record.entries[index].object;
    if (region.id == object.region_id) continue;
    region.id = object.region_id;
    region.parent_id = object.parent_id.value_or(-1);
  }
  gathered.record.analytics_length = analytics_length(buffer);
  store_record(buffer, std::move(gathered.record));
}

}  // namespace clnn::gst
