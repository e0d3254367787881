#include "gst/meta/events.h"

#include <fmt/core.h>

#include <array>
#include <unordered_map>

#include "engine/tracking/votes.h"
#include "gst/meta/event_log.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/objects.h"
#include "gst/meta/track_table.h"

namespace clnn::gst {
namespace {

constexpr size_t kMostAttributes = 256;  // Of one track.
// A reader has no clock, and counts frames for the tracks that nothing says the end of.
constexpr double kFrameSeconds = 1.0 / 60;

// All readings of one attribute of one track.
class Poll {
 public:
  void add(const Attribute& reading) {
    const float weight = reading.confidence.value_or(1);
    settled_.name = reading.name;
    settled_.model = reading.model;
    if (reading.value) {
      const float mean = settled_.value.value_or(0);
      settled_.value = mean + (*reading.value - mean) / static_cast<float>(++values_);
      settled_.label = fmt::format("{:.4g}", *settled_.value);
      return;
    }
    votes_.add(reading.label, weight);
    // A text has no class number.
    settled_.label = reading.label_id ? votes_.winner() : votes_.consensus();
    if (settled_.label == reading.label) settled_.label_id = reading.label_id;
  }

  const Attribute& settled() const { return settled_; }

 private:
  Votes votes_;
  Attribute settled_;
  uint64_t values_ = 0;
};

struct TrackFindings {
  // By the attribute's name, and the label of the object in the track that has it, if any.
  std::map<std::pair<std::string, std::string>, Poll> polls;
  std::optional<float> mean_speed_mps;
};

void complete(SceneEvent& event, const TrackFindings& findings) {
  if (event.type == SceneEvent::Type::track) event.speed_mps = findings.mean_speed_mps;
  for (const auto& [key, poll] : findings.polls) {
    Attribute settled = poll.settled();
    if (std::ranges::count(event.attributes, settled.name, &Attribute::name) > 0) {
      settled.name += "/" + key.second;
    }
    event.attributes.push_back(std::move(settled));
  }
}

void vote(Object& object, const std::string& part, TrackFindings& findings) {
  for (Attribute& attribute : object.findings.attributes) {
    if (attribute.label.empty()) continue;
    const std::pair key{attribute.name, part};
    auto poll = findings.polls.find(key);
    if (!object.predicted) {
      if (poll == findings.polls.end() && findings.polls.size() < kMostAttributes) {
        poll = findings.polls.try_emplace(key).first;
      }
      if (poll != findings.polls.end()) poll->second.add(attribute);
    }
    if (poll != findings.polls.end() && (part.empty() || !object.track_id)) {
      attribute.settled = poll->second.settled().label;
    }
  }
}

}  // namespace

const char* name_of(SceneEvent::Type type) {
  constexpr std::array kNames{"crossing",  "visit",    "track",       "wrong_way",
                              "loitering", "crowding", "crowding_end"};
  return kNames.at(static_cast<size_t>(type));
}

struct EventReader::State {
  void note(std::span<Object> objects) {
    std::unordered_map<int, uint64_t> tracks_by_region;
    std::map<std::pair<int, std::string>, int> parts;
    for (Object& object : objects) {
      if (object.parent_id) ++parts[{*object.parent_id, object.label}];
      if (!object.track_id) continue;
      TrackFindings& findings = tracks.see(*object.track_id);
      vote(object, "", findings);
      if (object.ground) findings.mean_speed_mps = object.ground->mean_speed_mps;
    }
    if (parts.empty()) return;
    for (const Object& object : objects) {
      if (object.track_id) tracks_by_region.emplace(object.region_id, *object.track_id);
    }
    for (Object& object : objects) {
      const auto parent = tracks_by_region.find(object.parent_id.value_or(-1));
      // Of two lines of text on a van, nothing tells which is which on the next frame.
      if (parent == tracks_by_region.end() || parts[{parent->first, object.label}] > 1) continue;
      vote(object, object.label.empty() ? "object" : object.label, tracks.see(parent->second));
    }
  }

  void complete_all(std::vector<SceneEvent>& events) {
    for (SceneEvent& event : events) {
      const TrackFindings* findings = event.track_id ? tracks.find(*event.track_id) : nullptr;
      if (findings) complete(event, *findings);
    }
    // A track's own event is its last.
    std::ranges::stable_partition(
        events, [](const SceneEvent& event) { return event.type != SceneEvent::Type::track; });
  }

  std::vector<EventMark> logs;  // Each with the end of what has been read.
  TrackTable<TrackFindings> tracks;
  double seconds = 0;
};

EventReader::EventReader() : state_(std::make_unique<State>()) {}
EventReader::EventReader(EventReader&&) noexcept = default;
EventReader& EventReader::operator=(EventReader&&) noexcept = default;
EventReader::~EventReader() = default;

std::vector<SceneEvent> EventReader::read(GstBuffer* buffer, Size picture) {
  std::vector<Object> objects = read_objects(buffer, picture);
  return read(objects, read_frame_results(buffer, picture));
}

std::vector<SceneEvent> EventReader::read(std::span<Object> objects, const FrameResults& results) {
  std::vector<SceneEvent> events;
  std::vector<EventMark>& logs = state_->logs;
  // An element that has stopped since leaves its last events behind.
  std::erase_if(logs, [&](const EventMark& known) {
    if (known.log.use_count() > 1) return false;
    known.log->copy(known.end, known.log->end(), events);
    return true;
  });
  for (const EventMark& mark : results.event_marks) {
    auto known = std::ranges::find(logs, mark.log, &EventMark::log);
    if (known == logs.end()) known = logs.insert(known, {.log = mark.log, .end = mark.begin});
    mark.log->copy(known->end, mark.end, events);
    known->end = std::max(known->end, mark.end);
  }

  state_->tracks.advance(state_->seconds += kFrameSeconds, results,
                         [&](uint64_t id, const TrackFindings& findings) {
                           for (SceneEvent& event : events) {
                             if (event.track_id == id) complete(event, findings);
                           }
                         });
  state_->note(objects);
  state_->complete_all(events);
  return events;
}

std::vector<SceneEvent> EventReader::finish() {
  std::vector<SceneEvent> events;
  for (EventMark& known : state_->logs) {
    const uint64_t end = known.log->end();
    known.log->copy(std::exchange(known.end, end), end, events);
  }
  state_->complete_all(events);
  return events;
}

std::vector<SceneEvent> EventReader::finish_now() {
  for (const EventMark& known : state_->logs) known.log->seal();
  return finish();
}

}  // namespace clnn::gst
