// clnn._gst: the elements, and their results as Python values. PyGObject's objects arrive as the
// addresses that hash() gives.

#include "engine/base/error.h"
#include "gst/base/metadata_element.h"
#include "gst/elements/elements.h"
#include "gst/meta/analytics.h"
#include "gst/meta/events.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/objects.h"
#include "gst/support/pipeline_graph.h"
#include "python/binding/changes.h"
#include "python/binding/site.h"

namespace clnn::python {
namespace {

using gst::SceneEvent;

template <typename T>
T* at(intptr_t address) {
  return reinterpret_cast<T*>(address);
}

// Reads each frame's results, for the Python code that its source pad is linked to.
class Tap : public gst::MetadataElement {
 public:
  struct Frame {
    uint64_t number = 0;
    std::optional<uint64_t> timestamp_ns;
    Size picture;
    std::vector<gst::Object> objects;
    gst::FrameResults results;
  };

  explicit Tap(GstElement* element) : MetadataElement(element, Access::read) {}

  static gst::ElementClass describe() {
    return {.name = "clpythontap",
            .type_name = "GstClPythonTap",
            .title = "Results for Python",
            .classification = "Filter/Analyzer/Video",
            .description = "Reads results for clnn.Pipeline",
            .sink_caps = any_video(),
            .source_caps = any_video()};
  }

  // For the streaming thread, or once the element has stopped.
  Frame frame;
  std::vector<SceneEvent> events;  // Since they were last taken.

 private:
  void process(GstBuffer* buffer, const gst::FrameTime& time) override {
    frame = {next_number_++, time.stream_ns, picture(), gst::read_objects(buffer, picture()),
             gst::read_frame_results(buffer, picture())};
    add(reader_.read(frame.objects, frame.results));
  }

  void stop() override {
    add(gst::is_pipeline_stopping(element()) ? reader_.finish_now() : reader_.finish());
  }

  void add(std::vector<SceneEvent> more) { std::ranges::move(more, std::back_inserter(events)); }

  uint64_t next_number_ = 0;
  gst::EventReader reader_;
};

Tap& tap_at(intptr_t address) { return gst::Element::of<Tap>(at<GstElement>(address)); }

py::object text_or_none(const std::string& text) {
  return text.empty() ? py::none() : py::cast(text);
}

double milliseconds_exact(double seconds) { return std::round(seconds * 1000) / 1000; }

py::list take_events(intptr_t tap) {
  py::list events;
  for (const SceneEvent& event : std::exchange(tap_at(tap).events, {})) {
    py::dict attributes;
    for (const Attribute& each : event.attributes) attributes[py::str(each.name)] = each.label;
    events.append(result_type("Event")(
        gst::name_of(event.type), milliseconds_exact(event.start_seconds),
        milliseconds_exact(event.end_seconds), milliseconds_exact(event.duration_seconds),
        text_or_none(event.zone), text_or_none(event.tripwire), event.track_id,
        text_or_none(event.label), event.direction, event.speed_mps, event.objects, attributes));
  }
  return events;
}

py::object to_python(const gst::Object& found) {
  const auto [x, y, width, height] = gst::whole_pixels(found.box);
  py::object object = result_type("Object")(found.label, result_type("Box")(x, y, width, height),
                                            found.confidence, found.label_id, found.track_id,
                                            found.region_id, found.parent_id, found.predicted);
  set_shape(object, found.rotated, found.keypoints, found.skeleton.get(), found.mask);
  set_findings(object, found.findings);
  for (const gst::ZoneVisit& visit : found.zones) {
    object.attr("zones").attr("append")(visit.zone);
    if (visit.dwell) object.attr("dwell_seconds")[py::str(visit.zone)] = visit.dwell->seconds;
  }
  for (const auto& [tripwire, direction] : found.crossings)
    object.attr("crossings")[py::str(tripwire)] = direction;
  object.attr("settled_label") = text_or_none(found.track.settled_label);
  if (found.ground) {
    object.attr("position_m") = py::make_tuple(found.ground->metres.x, found.ground->metres.y);
    object.attr("speed_mps") = found.ground->speed_mps;
  }
  return object;
}

void set_counts(py::handle frame, const gst::ZoneState& zone) {
  const bool is_zone = zone.kind == gst::ZoneState::Kind::zone;
  const auto counts = [&](const auto& each) {
    return is_zone ? result_type("Zone")(each.inside, each.entered)
                   : result_type("Tripwire")(each.forward, each.backward);
  };
  py::dict classes;
  for (const auto& [label, each] : zone.classes) classes[py::str(label)] = counts(each);
  frame.attr(is_zone ? "zones" : "tripwires")[py::str(zone.id)] = counts(zone);
  frame.attr(is_zone ? "zone_classes" : "tripwire_classes")[py::str(zone.id)] = classes;
}

py::object take_frame(intptr_t tap, const py::object& sample) {
  const Tap::Frame read = std::move(tap_at(tap).frame);
  py::list objects;
  for (const gst::Object& object : read.objects) objects.append(to_python(object));
  py::object frame =
      result_type("Frame")(read.number, read.timestamp_ns, read.picture.width, read.picture.height,
                           read.results.skipped, objects, py::dict(), py::dict(), sample);
  set_findings(frame, read.results.findings);
  for (const gst::ZoneState& zone : read.results.zones) set_counts(frame, zone);
  frame.attr("events") = take_events(tap);
  return frame;
}

// `copy` is a new, writable copy of `original`.
void attach(intptr_t original, intptr_t copy, int width, int height, const py::dict& changes) {
  require(gst_buffer_is_writable(at<GstBuffer>(copy)), "The frame's copy cannot be written to");
  gst::mend_analytics(at<GstBuffer>(original), at<GstBuffer>(copy));
  try {
    apply_changes(at<GstBuffer>(copy), {width, height}, changes);
  } catch (const py::cast_error&) {
    fail(
        "A field of an object or an attribute has the wrong type. clnn/results.py gives each "
        "one's");
  }
}

gboolean register_all(GstPlugin* plugin) {
  return gst::register_elements(plugin) && gst::register_element<Tap>(plugin);
}

void register_elements() {
  static bool is_done = false;
  if (std::exchange(is_done, true)) return;
  gst_init(nullptr, nullptr);
  require(gst_plugin_register_static(GST_VERSION_MAJOR, GST_VERSION_MINOR, "clnn",
                                     "Neural networks on OpenCL", register_all, CLNN_VERSION,
                                     "Apache 2.0", "gst-clnn", "gst-clnn", "Python"),
          "The elements cannot be registered");
}

}  // namespace
}  // namespace clnn::python

PYBIND11_MODULE(_gst, module) {
  clnn::python::translate_errors();
  module.def("register_elements", clnn::python::register_elements);
  module.def("take_frame", clnn::python::take_frame);
  module.def("take_events", clnn::python::take_events);
  module.def("attach", clnn::python::attach);
  clnn::python::define_site(module);
}
