#include "tools/clnn/serve/reports.h"

#include "engine/base/text.h"
#include "gst/site/site_shapes.h"
#include "gst/store/moment_store.h"

namespace clnn::tool {
namespace {

using State = Camera::State;

gst::Tally sum_of(const std::map<std::string, gst::Tally>& labels) {
  gst::Tally sum;
  for (const auto& each : labels) sum += each.second;
  return sum;
}

std::string label_value(const std::string& text) {
  std::string escaped = "\"";
  for (const char each : valid_text(text.c_str())) {
    if (each == '"' || each == '\\' || each == '\n') escaped += '\\';
    escaped += each == '\n' ? 'n' : each;
  }
  return escaped + '"';
}

// A metric's lines must stand together.
class Metrics {
 public:
  void add(const std::string& name, const char* help, const std::string& labels, double value) {
    std::string& lines = families_["clnn_" + name];
    if (lines.empty())
      lines = fmt::format("# HELP clnn_{0} {1}\n# TYPE clnn_{0} {2}\n", name, help,
                          name.ends_with("_total") ? "counter" : "gauge");
    lines += fmt::format("clnn_{}{} {}\n", name, labels.empty() ? "" : "{" + labels + "}", value);
  }

  std::string text() const {
    std::string all;
    for (const auto& each : families_) all += each.second;
    return all;
  }

 private:
  std::map<std::string, std::string> families_;
};

}  // namespace

Json to_json(const gst::Tally& tally) {
  return {{"entered", tally.entered}, {"forward", tally.forward}, {"backward", tally.backward}};
}

Json state_report(Service& service) {
  Json cameras = Json::array();
  for (const gst::CameraSetup& setup : service.site().cameras) {
    const Camera::Status status = service.camera(setup.name)->status();
    cameras.push_back({{"name", setup.name},
                       {"state", name_of(status.state)},
                       {"problem", status.problem},
                       {"frames_per_second", std::round(status.frames_per_second * 10) / 10},
                       {"frames", status.frames},
                       {"starts", status.starts},
                       {"device", status.device},
                       {"width", status.picture.width},
                       {"height", status.picture.height},
                       {"mirrored", status.orientation.mirrored},
                       {"quarter_turns", status.orientation.quarter_turns},
                       {"blur", setup.blurred_labels()},
                       {"inside", status.inside},
                       {"layout", gst::layout_of(setup)}});
  }
  Json totals = Json::array();
  for (const auto& [place, labels] : gst::read_totals(service.database())) {
    Json& total = totals.emplace_back(
        Json{{"camera", place.camera}, {"kind", place.kind}, {"place", place.id}});
    total.update(to_json(sum_of(labels)));
    for (const auto& [label, tally] : labels) total["classes"][label] = to_json(tally);
  }
  return {{"name", service.site().file.stem().string()},
          {"problems", service.problems()},
          {"can_search", gst::index_model(service.database()).has_value()},
          {"cameras", cameras},
          {"totals", totals}};
}

Json health_report(Service& service) {
  std::map<std::string, size_t> states;
  for (const gst::CameraSetup& setup : service.site().cameras)
    ++states[name_of(service.camera(setup.name)->status().state)];
  Json report{{"status", ""}, {"cameras", states}};
  const size_t down = states[name_of(State::offline)] + states[name_of(State::failed)];
  const bool cannot_store = service.is_disk_full() || !service.store_status().problem.empty();
  report["status"] = cannot_store || down == service.site().cameras.size() ? "failing"
                     : down > 0 || !service.problems().empty()             ? "degraded"
                     : states[name_of(State::starting)] > 0                ? "starting"
                                                                           : "ok";
  return report;
}

std::string metrics_report(Service& service) {
  Metrics metrics;
  const auto add = [&](const char* name, const char* help, const std::string& labels, auto value) {
    metrics.add(name, help, labels, static_cast<double>(value));
  };
  for (const gst::CameraSetup& setup : service.site().cameras) {
    const Camera::Status status = service.camera(setup.name)->status();
    const std::string camera = "camera=" + label_value(setup.name);
    add("camera_up", "Whether frames come through.", camera, status.state == State::running);
    add("camera_starts_total", "Starts of the camera's pipeline.", camera, status.starts);
    add("frames_total", "Frames that came through.", camera, status.frames);
    add("frames_per_second", "Their recent rate.", camera, status.frames_per_second);
    add("skipped_frames_total", "Frames that got no inference.", camera, status.skipped_frames);
    add("delay_seconds", "Recent mean time from submitting a frame to its results.", camera,
        status.delay_seconds);
    for (const auto& [zone, count] : status.inside)
      add("zone_objects", "Objects in a zone now.", camera + ",zone=" + label_value(zone), count);
  }
  for (const auto& [place, labels] : gst::read_totals(service.database())) {
    const gst::Tally sum = sum_of(labels);
    const std::string camera = "camera=" + label_value(place.camera);
    const std::string where = fmt::format("{},{}={}", camera, place.kind, label_value(place.id));
    if (place.kind == "camera") add("tracks_total", "Tracks that have ended.", camera, sum.entered);
    if (place.kind == "zone")
      add("zone_entries_total", "Tracks that have entered a zone.", where, sum.entered);
    if (place.kind != "tripwire") continue;
    add("crossings_total", "Crossings of a tripwire.", where + R"(,direction="forward")",
        sum.forward);
    add("crossings_total", "", where + R"(,direction="backward")", sum.backward);
  }
  const StoreWriter::Status store = service.store_status();
  add("events_total", "Events that were stored.", "", store.written_events);
  add("events_waiting", "Events that wait to be stored.", "", store.waiting_events);
  add("events_lost_total", "Events that could not be stored.", "", store.lost_events);
  std::error_code unknown;
  add("disk_free_bytes", "Room on the disk of the data folder.", "",
      std::filesystem::space(service.site().data, unknown).available);
  return metrics.text();
}

}  // namespace clnn::tool
