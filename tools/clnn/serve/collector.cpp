#include "tools/clnn/serve/collector.h"

#include <fmt/core.h>

#include "gst/meta/frame_json.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/objects.h"
#include "gst/zones/zone_file.h"

namespace clnn::tool {
namespace {

using Json = nlohmann::ordered_json;

std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string key_of(Json event) {
  event.erase("attributes");
  return text_of(event);
}

gst::Tally tally_of(const gst::ClassCounts& counts, int sign) {
  return {sign * static_cast<int64_t>(counts.entered), sign * static_cast<int64_t>(counts.forward),
          sign * static_cast<int64_t>(counts.backward)};
}

bool have_equal_counts(const gst::ZoneState& a, const gst::ZoneState& b) {
  return std::ranges::equal(a.classes, b.classes, [](const auto& x, const auto& y) {
    return x.first == y.first && tally_of(x.second, 1) == tally_of(y.second, 1);
  });
}

}  // namespace

Collector::Collector(StoreWriter& store, std::string camera,
                     const std::vector<std::string>& blurred_labels, std::string digest,
                     double counted_seconds)
    : store_(store),
      camera_(std::move(camera)),
      blurred_(text_of(blurred_labels)),
      digest_(std::move(digest)),
      counted_seconds_(counted_seconds) {}

void Collector::note_record(const char* json) {
  Json record = Json::parse(json);
  const std::string key = key_of(record.at("event"));
  const std::lock_guard lock(mutex_);
  records_[key] = std::move(record);
}

void Collector::add_events(const std::vector<gst::SceneEvent>& events, gst::Changes& changes) {
  if (events.empty()) return;
  const int64_t now = g_get_real_time();
  const std::lock_guard lock(mutex_);
  for (const gst::SceneEvent& event : events) {
    const Json details = gst::event_json(event);
    auto found = records_.extract(key_of(details));
    if (counted_seconds_ >= 0 && event.end_seconds <= counted_seconds_) continue;
    const Json record = found ? std::move(found.mapped()) : Json::object();
    const int64_t time =
        now - static_cast<int64_t>(std::max(seconds_ - event.end_seconds, 0.0) * G_USEC_PER_SEC);
    changes.events.push_back({time, camera_, gst::name_of(event.type), event.place(), event.label,
                              text_of(details),
                              record.value(Json::json_pointer("/snapshot/file"), ""),
                              record.value(Json::json_pointer("/clip/file"), ""),
                              record.value(Json::json_pointer("/clip/offset_sec"), 0.0), blurred_});
    if (event.type == gst::SceneEvent::Type::track)
      changes.counts[{{camera_, "camera", ""}, time / gst::kMinute, event.label}] += {.entered = 1};
  }
  // clrecord saves each event before its frame arrives here, so any others have no event.
  records_.clear();
}

void Collector::add_counts(const std::vector<gst::ZoneState>& zones, gst::Changes& changes) const {
  for (const gst::ZoneState& zone : zones) {
    const auto before = std::ranges::find_if(zones_, [&](const gst::ZoneState& each) {
      return each.kind == zone.kind && each.id == zone.id;
    });
    if (before != zones_.end() && have_equal_counts(*before, zone)) continue;
    std::map<std::string, gst::Tally> rise;
    for (const auto& [label, counts] : zone.classes) rise[label] += tally_of(counts, 1);
    if (before != zones_.end()) {
      for (const auto& [label, counts] : before->classes) rise[label] += tally_of(counts, -1);
    }
    const gst::Place place{camera_, std::string(gst::name_of(zone.kind)), zone.id};
    for (const auto& [label, tally] : rise) {
      if (tally != gst::Tally{})
        changes.counts[{place, g_get_real_time() / gst::kMinute, label}] += tally;
    }
  }
}

void Collector::submit(gst::Changes changes, bool is_whole) {
  if (changes.empty() && !is_whole) return;
  if (!digest_.empty())
    changes.played[{camera_, digest_}] = {std::max(seconds_, counted_seconds_), is_whole};
  store_.add(std::move(changes));
}

const std::vector<gst::ZoneState>& Collector::see(GstBuffer* frame, Size picture,
                                                  const gst::FrameTime& time) {
  gst::FrameResults results = gst::read_frame_results(frame, picture);
  std::vector<gst::Object> objects = gst::read_objects(frame, picture);
  seconds_ = time.stream_seconds();
  gst::Changes changes;
  add_events(reader_.read(objects, results), changes);
  if (seconds_ > counted_seconds_) add_counts(results.zones, changes);
  submit(std::move(changes), false);
  return zones_ = std::move(results.zones);
}

void Collector::finish(bool is_whole) {
  gst::Changes changes;
  add_events(reader_.finish(), changes);
  submit(std::move(changes), is_whole && !digest_.empty());
}

}  // namespace clnn::tool
