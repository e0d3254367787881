#include <unordered_map>

#include "engine/base/error.h"
#include "engine/tracking/tracker.h"
#include "gst/base/metadata_element.h"
#include "gst/elements/elements.h"
#include "gst/meta/event_log.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/objects.h"
#include "gst/meta/remap.h"
#include "gst/meta/track_table.h"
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
  object.track.earlier.clear();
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

class TrackElement : public MetadataElement {
 public:
  explicit TrackElement(GstElement* element) : MetadataElement(element, Access::write) {}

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
            property(&TrackElement::high_threshold_,
                     {"high-threshold", "Detections from this confidence are matched first"},
                     {0, 1, kDefaults.high_threshold}),
            property(&TrackElement::min_hits_,
                     {"min-hits",
                      "Confident detections in a row that earn an id; weak ones count for less"},
                     {1, 1000, kDefaults.min_hits}),
            property(&TrackElement::max_lost_seconds_,
                     {"max-lost-time", "Seconds for which a hidden object keeps its id"},
                     {0, 60, kDefaults.max_lost_seconds}),
            property(&TrackElement::max_parked_seconds_,
                     {"max-parked-time", "The same for an object that stood still"},
                     {0, 86400, kDefaults.max_parked_seconds}),
            property(&TrackElement::smooth_boxes_, {"smooth-boxes", "Steady tracked boxes", true},
                     true),
        }};
  }

 private:
  struct Life {
    std::optional<Moment> first;
    Moment last;
    std::string label;
  };

  Contribution contribution() const override { return {.tracks = true}; }

  void start() override {
    tracker_ = Tracker({setting(high_threshold_), setting(min_hits_), setting(max_lost_seconds_),
                        setting(max_parked_seconds_)});
    events_.start([this] { end_lives(); });
  }

  void stop() override {
    events_.stop();
    lives_.clear();
    last_seen_.clear();
    live_.reset();
  }

  void cut() override {
    end_lives();
    tracker_.clear();
    last_seen_.clear();
    live_.reset();
  }

  void observe(GstEvent* event) override {
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) cut();
  }

  void resize(Size before) override {
    tracker_.set_picture(picture());
    if (before == Size{}) return;
    const Affine map = Affine::between(box_of(before), box_of(picture()));
    for (Object& object : last_seen_) remap(object, map);
  }

  void process(GstBuffer* buffer, const FrameTime& time) override {
    FrameResults results = read_frame_results(buffer, picture());
    const Moment now{time.steady_seconds, time.stream_seconds()};
    std::vector<Object> changed =
        results.skipped ? predict(buffer, now.seconds) : update(buffer, now.seconds);
    if (auto ids = tracker_.live_ids(); !live_ || ids != *live_) {
      live_ = std::make_shared<const std::vector<uint64_t>>(std::move(ids));
    }
    results.live_tracks = live_;
    if (!results.skipped) note_lives(now, results, changed);
    results.event_marks.push_back(events_.mark());
    update_results(buffer, picture(), changed, results);
    if (!results.skipped) last_seen_ = std::move(changed);
  }

  std::vector<Object> update(GstBuffer* buffer, double seconds) {
    std::vector<Object> objects = read_objects(buffer, picture());
    require(
        objects.size() <= kMaxObjects,
        "A frame has {} objects, and at most {} can be tracked. Raise the detector's threshold.",
        objects.size(), kMaxObjects);
    std::vector<Sighting> sightings;
    sightings.reserve(objects.size());
    for (const Object& object : objects) sightings.push_back(sighting_of(object));
    auto estimates = tracker_.update(seconds, sightings);

    const bool smooth = setting(smooth_boxes_);
    for (size_t i = 0; i < objects.size(); ++i) {
      Object& object = objects[i];
      Tracker::Estimate& estimate = estimates[i];
      object.track_id.reset();
      object.track = {std::string(estimate.settled_label), std::string(estimate.steady_label),
                      estimate.is_label_sure, std::move(estimate.earlier)};
      if (estimate.id == kNoTrackId) continue;
      object.track_id = estimate.id;
      for (TimedBox& earlier : object.track.earlier) earlier.seconds -= seconds;
      if (smooth && !object.rotated) object.detected = std::exchange(object.box, estimate.box);
    }
    return objects;
  }

  void note_lives(Moment now, const FrameResults& results, std::span<const Object> objects) {
    const auto lock = events_.log().lock();
    lives_.advance(now.seconds, results, [&](uint64_t id, const Life& life) { report(id, life); });
    for (const Object& object : objects) {
      if (!object.track_id) continue;
      Life& life = lives_.see(*object.track_id);
      const std::vector<TimedBox>& earlier = object.track.earlier;
      life = {life.first.value_or(now.after(earlier.empty() ? 0 : earlier[0].seconds)), now,
              object.track.settled_label};
    }
  }

  void end_lives() {
    const auto lock = events_.log().lock();
    lives_.for_each([&](uint64_t id, const Life& life) { report(id, life); });
    lives_.clear();
  }

  void report(uint64_t id, const Life& life) const {
    events_.log().add(timed({.type = SceneEvent::Type::track, .track_id = id, .label = life.label},
                            life.first.value_or(life.last), life.last));
  }

  // Attaches the predicted objects, and returns those on the frame that have got an id.
  std::vector<Object> predict(GstBuffer* buffer, double seconds) const {
    std::unordered_map<uint64_t, Box> boxes;
    for (const auto& each : tracker_.predict(seconds)) boxes.emplace(each.id, each.box);
    std::vector<Object> predicted;
    std::vector<Object> carried = read_objects(buffer, picture());
    std::erase_if(carried, [](const Object& each) { return !each.predicted || each.track_id; });
    for (const Object& seen : last_seen_) {
      const auto box = boxes.find(seen.track_id.value_or(kNoTrackId));
      if (box == boxes.end()) continue;
      const Point from = seen.box.centre();
      const Point to = box->second.centre();
      predicted.push_back(lasting_part(seen));
      remap(predicted.back(), Affine{.origin = {to.x - from.x, to.y - from.y}});
      if (claim(carried, predicted.back())) predicted.pop_back();
    }
    if (!predicted.empty()) attach_objects(buffer, picture(), predicted);
    return carried;
  }

  float high_threshold_ = 0;
  unsigned min_hits_ = 0;
  float max_lost_seconds_ = 0;
  float max_parked_seconds_ = 0;
  bool smooth_boxes_ = false;

  Tracker tracker_;
  std::vector<Object> last_seen_;
  std::shared_ptr<const std::vector<uint64_t>> live_;
  EventWriter events_;
  TrackTable<Life> lives_;  // Guarded by the log's lock.
};

}  // namespace

bool register_track(GstPlugin* plugin) { return register_element<TrackElement>(plugin); }

}  // namespace clnn::gst
