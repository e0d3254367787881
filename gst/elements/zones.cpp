#include <atomic>

#include "engine/base/error.h"
#include "engine/models/labels.h"
#include "gst/base/metadata_element.h"
#include "gst/elements/elements.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/objects.h"
#include "gst/support/property.h"
#include "gst/video/stream_orientation.h"
#include "gst/zones/zone_counter.h"

namespace clnn::gst {
namespace {

using Kind = ZoneState::Kind;

// After so many frames with objects and no id, there is no tracker upstream.
constexpr unsigned kFramesWithoutTracks = 100;
constexpr const char* kNoTracker =
    "Tripwires, dwell times, directions and speeds need objects with ids. Put cltrack before "
    "clzones.";

class Zones : public MetadataElement {
 public:
  explicit Zones(GstElement* element) : MetadataElement(element, Access::write) {}

  static ElementClass describe() {
    return {
        .name = "clzones",
        .type_name = "GstClZones",
        .title = "Zones and tripwires",
        .classification = "Filter/Analyzer/Video",
        .description = "Counts objects in zones and over lines, and measures dwell time and speed",
        .sink_caps = any_video(),
        .source_caps = any_video(),
        .properties = {
            shapes(&Zones::config_, {"config", "A JSON file with zones and tripwires", true}),
            shapes(&Zones::zones_, {"zones", "More zones, as a JSON array", true}),
            shapes(&Zones::tripwires_, {"tripwires", "More tripwires, as a JSON array", true}),
            shapes(&Zones::ground_,
                   {"ground", "Four points and their distances in metres, as a JSON object", true}),
            property(&Zones::point_, {"evaluation-point", "The point of a box that counts"},
                     "GstClnnEvaluationPoint",
                     {{EvaluationPoint::center, "center", "Its centre"},
                      {EvaluationPoint::bottom_center, "bottom-center",
                       "The middle of its lower edge"}}),
            property(
                &Zones::object_class_,
                {"object-class", "The labels that count, with commas between; all if not set"}),
            property(&Zones::settle_classes_,
                     {"settle-classes",
                      "Count a track under the class of its whole life, not that of the moment"},
                     true),
            property(&Zones::hysteresis_,
                     {"hysteresis",
                      "How far from a line an object must get to count again, in sizes of its box"},
                     {0, 10, ZoneCounter::Options().hysteresis}),
            property(&Zones::draw_zones_, {"draw-zones", "Let cloverlay draw the zones", true},
                     true),
            property(&Zones::draw_tripwires_,
                     {"draw-tripwires", "Let cloverlay draw the tripwires", true}, true),
        }};
  }

 private:
  static Property shapes(std::string Zones::* member, const PropertyName& name) {
    return flagging(property(member, name), &Zones::shapes_were_set_);
  }

  ZoneList read_shapes(std::vector<WantedLabels>& wanted) {
    shapes_were_set_ = false;
    ZoneList list;
    if (const auto path = setting(config_); !path.empty()) list.add_file(path);
    if (const auto json = setting(zones_); !json.empty()) list.add_inline(Kind::zone, json);
    if (const auto json = setting(tripwires_); !json.empty()) list.add_inline(Kind::tripwire, json);
    if (const auto json = setting(ground_); !json.empty()) list.set_ground(json);
    if (list.zones.empty() && !list.ground && setting(zones_).empty()) {
      post(GST_MESSAGE_WARNING, "There is nothing to count. Set config, zones or tripwires.");
    }
    for (const std::string& key : list.unknown_keys) {
      post(GST_MESSAGE_WARNING, fmt::format(R"(The key "{}" is unknown, and is ignored)", key));
    }
    const std::vector<std::string> labels = split_list(setting(object_class_));
    if (!labels.empty()) wanted.push_back({"object-class", labels});
    for (Zone& zone : list.zones) {
      if (zone.labels.empty()) {
        zone.labels = labels;
      } else {
        wanted.push_back({"The " + name_of(zone), zone.labels});
      }
    }
    return list;
  }

  void follow_shapes() {
    try {
      std::vector<WantedLabels> wanted;
      ZoneList list = read_shapes(wanted);
      const auto lock = events_.log().lock();
      counter_->replace(std::move(list));
      want_labels(std::move(wanted));
    } catch (const Error& error) {
      post(GST_MESSAGE_WARNING, fmt::format("The old zones stay. {}", error.what()));
    }
  }

  void start() override {
    std::vector<WantedLabels> wanted;
    ZoneList list = read_shapes(wanted);
    want_labels(std::move(wanted));
    counter_ = std::make_unique<ZoneCounter>(
        std::move(list),
        ZoneCounter::Options{setting(point_), setting(hysteresis_), setting(settle_classes_)},
        [this](SceneEvent event) { events_.log().add(std::move(event)); });
    events_.start([this] { counter_->end_tracks(); });
    untracked_frames_ = 0;
    orientation_ = {};
  }

  void stop() override { events_.stop(); }

  void cut() override {
    const auto lock = events_.log().lock();
    counter_->end_tracks();
  }

  void observe(GstEvent* event) override {
    orientation_.observe(event);
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) cut();
  }

  void resize(Size /*before*/) override {
    const auto lock = events_.log().lock();
    counter_->set_picture(picture());
  }

  void process(GstBuffer* buffer, const FrameTime& time) override {
    if (shapes_were_set_) follow_shapes();
    require(may_have_tracks() || !counter_->needs_tracks(), "{}", kNoTracker);
    FrameResults results = read_frame_results(buffer, picture());
    std::vector<Object> objects = read_objects(buffer, picture());
    const Orientation orientation = orientation_.get(GST_BASE_TRANSFORM_SINK_PAD(element()));
    const bool draw_zones = setting(draw_zones_);
    const bool draw_tripwires = setting(draw_tripwires_);
    {
      const auto lock = events_.log().lock();
      counter_->set_orientation(orientation);
      counter_->update({time.steady_seconds, time.stream_seconds()}, results, objects);
      for (const Zone& zone : counter_->zones()) {
        results.zones.push_back(zone.state);
        results.zones.back().drawn = zone.state.kind == Kind::zone ? draw_zones : draw_tripwires;
      }
      results.event_marks.push_back(events_.mark());
    }
    if (!objects.empty()) warn_if_untracked();
    std::erase_if(objects, [](const Object& each) {
      return each.zones.empty() && each.crossings.empty() && !each.ground;
    });
    update_results(buffer, picture(), objects, results);
  }

  // An application's own elements may give ids late, or never.
  void warn_if_untracked() {
    if (!counter_->has_seen_tracks() && ++untracked_frames_ == kFramesWithoutTracks &&
        counter_->needs_tracks())
      post(GST_MESSAGE_WARNING, kNoTracker);
  }

  std::string config_;
  std::string zones_;
  std::string tripwires_;
  std::string ground_;
  std::atomic<bool> shapes_were_set_ = false;
  EvaluationPoint point_{};
  bool settle_classes_ = false;
  std::string object_class_;
  float hysteresis_ = 0;
  bool draw_zones_ = false;
  bool draw_tripwires_ = false;

  std::unique_ptr<ZoneCounter> counter_;
  EventWriter events_;
  StreamOrientation orientation_;
  uint64_t untracked_frames_ = 0;
};

}  // namespace

bool register_zones(GstPlugin* plugin) { return register_element<Zones>(plugin); }

}  // namespace clnn::gst
