#include <unordered_map>

#include "engine/base/error.h"
#include "engine/vision/tracker.h"
#include "gst/elements/elements.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/objects.h"
#include "gst/meta/remap.h"
#include "gst/support/metadata_element.h"
#include "gst/support/property.h"

namespace clnn::gst {
namespace {

constexpr size_t kMaxObjects = 10'000;

Sighting sighting_of(const Object& object) {
  Sighting sighting{object.box, object.confidence.value_or(1), object.label};
  for (const Attribute& attribute : object.findings.attributes) {
    if (sighting.embedding.empty()) sighting.embedding = attribute.embedding;
  }
  return sighting;
}

// What stays true of an object until it is seen again.
Object lasting_part(Object object) {
  object.predicted = true;
  object.parent_id.reset();
  object.findings.segmentations.clear();
  object.findings.tensors.clear();
  object.findings.maps.clear();
  object.zones.clear();
  object.crossings.clear();
  return object;
}

// An overlay upstream carries what it blurs over to skipped frames, and that must not count twice.
bool claim(std::vector<Object>& carried, const Object& predicted) {
  const auto overlap = [&](const Object& each) {
    return each.track_id || each.label != predicted.label
               ? 0
               : intersection_over_union(each.box, predicted.box);
  };
  const auto best = std::ranges::max_element(carried, {}, overlap);
  if (best == carried.end() || overlap(*best) == 0) return false;
  best->track_id = predicted.track_id;
  return true;
}

class Track : public MetadataElement {
 public:
  explicit Track(GstElement* element) : MetadataElement(element, Access::write) {}

  static ElementClass describe() {
    constexpr TrackerOptions kDefaults;
    return {
        .name = "cltrack",
        .type_name = "GstClTrack",
        .title = "Object tracker",
        .classification = "Filter/Analyzer/Video",
        .description = "Gives objects ids that last from frame to frame",
        .sink_caps = any_video(),
        .source_caps = any_video(),
        .properties = {
            property(&Track::high_threshold_,
                     {"high-threshold", "Detections from this confidence are matched first"},
                     {0, 1, kDefaults.high_threshold}),
            property(&Track::min_hits_,
                     {"min-hits",
                      "Confident detections in a row that earn an id; weak ones count for less"},
                     {1, 1000, kDefaults.min_hits}),
            property(&Track::max_lost_seconds_,
                     {"max-lost-time", "Seconds for which a hidden object keeps its id"},
                     {0, 60, kDefaults.max_lost_seconds}),
            property(&Track::smooth_boxes_,
                     {"smooth-boxes", "Steady the size of tracked boxes", true}, true),
        }};
  }

 private:
  Contribution contribution() const override { return {.tracks = true}; }

  void start() override {
    tracker_ = Tracker({setting(high_threshold_), setting(min_hits_), setting(max_lost_seconds_)});
  }

  void stop() override { cut(); }

  void cut() override {
    tracker_.clear();
    last_seen_.clear();
  }

  void resize(Size before) override {
    if (before == Size{}) return;
    const Affine map = Affine::between(box_of(before), box_of(picture()));
    tracker_.scale(map.across.x, map.down.y);
    for (Object& object : last_seen_) remap(object, map);
  }

  void process(GstBuffer* buffer, const FrameTime& time) override {
    if (read_frame_results(buffer, picture()).skipped) {
      predict(buffer, time.steady_seconds);
    } else {
      update(buffer, time.steady_seconds);
    }
  }

  void update(GstBuffer* buffer, double seconds) {
    std::vector<Object> objects = read_objects(buffer, picture());
    require(
        objects.size() <= kMaxObjects,
        "A frame has {} objects, and at most {} can be tracked. Raise the detector's threshold.",
        objects.size(), kMaxObjects);
    std::vector<Sighting> sightings;
    sightings.reserve(objects.size());
    for (const Object& object : objects) sightings.push_back(sighting_of(object));
    const auto estimates = tracker_.update(seconds, sightings);

    const bool smooth = setting(smooth_boxes_);
    for (size_t i = 0; i < objects.size(); ++i) {
      Object& object = objects[i];
      object.track_id.reset();
      if (estimates[i].id == Tracker::kNoId) continue;
      object.track_id = estimates[i].id;
      if (smooth && !object.turned) object.detected = std::exchange(object.box, estimates[i].box);
    }
    update_objects(buffer, picture(), objects);
    last_seen_ = std::move(objects);
  }

  void predict(GstBuffer* buffer, double seconds) const {
    std::unordered_map<uint64_t, Box> boxes;
    for (const auto& [id, box] : tracker_.predict(seconds)) boxes.emplace(id, box);
    std::vector<Object> predicted;
    std::vector<Object> carried = read_objects(buffer, picture());
    std::erase_if(carried, [](const Object& each) { return !each.predicted || each.track_id; });
    for (const Object& seen : last_seen_) {
      const auto box = boxes.find(seen.track_id.value_or(Tracker::kNoId));
      if (box == boxes.end()) continue;
      const Point from = turn(seen.box).centre;
      const Point to = turn(box->second).centre;
      predicted.push_back(lasting_part(seen));
      remap(predicted.back(), Affine{.origin = {to.x - from.x, to.y - from.y}});
      if (claim(carried, predicted.back())) predicted.pop_back();
    }
    update_objects(buffer, picture(), carried);
    if (!predicted.empty()) attach_objects(buffer, picture(), predicted);
  }

  float high_threshold_ = 0;
  unsigned min_hits_ = 0;
  float max_lost_seconds_ = 0;
  bool smooth_boxes_ = false;

  Tracker tracker_;
  std::vector<Object> last_seen_;
};

}  // namespace

bool register_track(GstPlugin* plugin) { return register_element<Track>(plugin); }

}  // namespace clnn::gst
