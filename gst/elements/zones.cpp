#include "engine/base/error.h"
#include "gst/elements/elements.h"
#include "gst/infer/labels.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/objects.h"
#include "gst/meta/remap.h"
#include "gst/support/metadata_element.h"
#include "gst/support/property.h"
#include "gst/video/stream_orientation.h"
#include "gst/zones/zone_counter.h"

namespace clnn::gst {
namespace {

using Kind = ZoneState::Kind;

// After so many frames with objects and no id, there is no tracker upstream.
constexpr unsigned kFramesWithoutTracks = 100;
constexpr const char* kNoTracker =
    "Tripwires and dwell times need objects with ids. Put cltrack before clzones.";

class Zones : public MetadataElement {
 public:
  explicit Zones(GstElement* element) : MetadataElement(element, Access::write) {}

  static ElementClass describe() {
    return {
        .name = "clzones",
        .type_name = "GstClZones",
        .title = "Zones and tripwires",
        .classification = "Filter/Analyzer/Video",
        .description = "Counts objects in zones and over lines, and measures how long they stay",
        .sink_caps = any_video(),
        .source_caps = any_video(),
        .properties = {
            property(&Zones::config_, {"config", "A JSON file with zones and tripwires"}),
            property(&Zones::zones_, {"zones", "More zones, as a JSON array"}),
            property(&Zones::tripwires_, {"tripwires", "More tripwires, as a JSON array"}),
            property(&Zones::point_, {"evaluation-point", "The point of a box that counts"},
                     "GstClnnEvaluationPoint",
                     {{EvaluationPoint::center, "center", "Its centre"},
                      {EvaluationPoint::bottom_center, "bottom-center",
                       "The middle of its lower edge"}}),
            property(
                &Zones::object_class_,
                {"object-class", "The labels that count, with commas between; all if not set"}),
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
  void start() override {
    ZoneList list;
    if (const auto path = setting(config_); !path.empty()) list.add_file(path);
    if (const auto json = setting(zones_); !json.empty()) list.add_inline(Kind::zone, json);
    if (const auto json = setting(tripwires_); !json.empty()) list.add_inline(Kind::tripwire, json);
    if (list.zones.empty()) {
      post(GST_MESSAGE_WARNING, "There is nothing to count. Set config, zones or tripwires.");
    }
    for (const std::string& key : list.unknown_keys) {
      post(GST_MESSAGE_WARNING, fmt::format(R"(The key "{}" is unknown, and is ignored)", key));
    }
    const std::vector<std::string> labels = split_list(setting(object_class_));
    std::vector<WantedLabels> wanted;
    if (!labels.empty()) wanted.push_back({"object-class", labels});
    for (Zone& zone : list.zones) {
      if (zone.labels.empty()) {
        zone.labels = labels;
      } else {
        wanted.push_back(
            {fmt::format(R"(The {} "{}")", name_of(zone.state.kind), zone.state.id), zone.labels});
      }
    }
    want_labels(std::move(wanted));
    counter_ = ZoneCounter(std::move(list.zones), {setting(point_), setting(hysteresis_)});
    untracked_frames_ = 0;
    orientation_ = {};
  }

  void cut() override { counter_.forget_tracks(); }
  void observe(GstEvent* event) override { orientation_.observe(event); }

  // Zones are drawn for the first picture, in its pixels or in fractions of it.
  void resize(Size before) override {
    cut();  // The same place has other coordinates now.
    const Box now = box_of(picture());
    for (size_t i = 0; i < counter_.zones().size(); ++i) {
      const ZoneState& zone = counter_.zones()[i].state;
      const Box extent = box_around(zone.points);
      if (before != Size{}) {
        const Affine map = Affine::between(box_of(before), now);
        counter_.stretch(i, {map.across.x, map.down.y});
      } else if (std::min(extent.left, extent.top) >= 0 &&
                 std::max(extent.right, extent.bottom) <= 1) {
        counter_.stretch(i, {now.right, now.bottom});
      } else {
        const Box seen = intersection(extent, now);
        require(seen.left <= seen.right && seen.top <= seen.bottom,
                R"(The {} "{}" is not in the picture. Give its points in pixels of {}x{}, or in )"
                "fractions from 0 to 1.",
                name_of(zone.kind), zone.id, picture().width, picture().height);
      }
    }
  }

  void process(GstBuffer* buffer, const FrameTime& time) override {
    require(may_have_tracks() || !needs_tracks(), "{}", kNoTracker);
    FrameResults results = read_frame_results(buffer, picture());
    std::vector<Object> objects = read_objects(buffer, picture());
    counter_.set_orientation(orientation_.get(GST_BASE_TRANSFORM_SINK_PAD(element())));
    counter_.update(
        {.seconds = time.steady_seconds,
         .stream_seconds = time.stream_ns ? static_cast<double>(*time.stream_ns) / GST_SECOND
                                          : time.steady_seconds,
         .skipped = results.skipped},
        objects);
    if (!objects.empty()) warn_if_untracked();

    std::erase_if(objects,
                  [](const Object& each) { return each.zones.empty() && each.crossings.empty(); });
    update_objects(buffer, picture(), objects);
    const bool draw_zones = setting(draw_zones_);
    const bool draw_tripwires = setting(draw_tripwires_);
    for (const Zone& zone : counter_.zones()) {
      results.zones.push_back(zone.state);
      results.zones.back().drawn = zone.state.kind == Kind::zone ? draw_zones : draw_tripwires;
    }
    write_frame_results(buffer, picture(), results);
  }

  bool needs_tracks() const {
    return std::ranges::any_of(counter_.zones(), [](const Zone& zone) {
      return zone.state.kind == Kind::tripwire || zone.track_dwell_time;
    });
  }

  // An application's own elements may give ids late, or never.
  void warn_if_untracked() {
    if (!counter_.has_seen_tracks() && ++untracked_frames_ == kFramesWithoutTracks &&
        needs_tracks())
      post(GST_MESSAGE_WARNING, kNoTracker);
  }

  std::string config_;
  std::string zones_;
  std::string tripwires_;
  EvaluationPoint point_{};
  std::string object_class_;
  float hysteresis_ = 0;
  bool draw_zones_ = false;
  bool draw_tripwires_ = false;

  ZoneCounter counter_;
  StreamOrientation orientation_;
  uint64_t untracked_frames_ = 0;
};

}  // namespace

bool register_zones(GstPlugin* plugin) { return register_element<Zones>(plugin); }

}  // namespace clnn::gst
