#include "gst/zones/zone_counter.h"

#include <cmath>
#include <limits>

#include "engine/tracking/track.h"
#include "gst/zones/shapes.h"

namespace clnn::gst {
namespace {

using Type = SceneEvent::Type;

constexpr double kLongestHoldSeconds = 2;
constexpr float kSureLead = 5;
// A crowd must last this long to begin, and be gone for twice that to end.
constexpr double kCrowdSeconds = 1;
// A track that the detector has missed for this long is still a part of it.
constexpr double kCrowdMemorySeconds = 0.5;
// A shorter visit reports the speed of the moment, which has more positions behind it.
constexpr double kMeanSpeedSeconds = 1;

bool is_zone(const Zone& zone) { return zone.state.kind == ZoneState::Kind::zone; }

bool applies_to(const Zone& zone, const std::string& label) {
  return zone.labels.empty() || std::ranges::count(zone.labels, label) > 0;
}

// `sign` is 1, or -1 to take them back.
void add(Zone& zone, const std::string& label, const ClassCounts& counts, int sign) {
  const auto is_empty = [](const ClassCounts& each) {
    return each.inside + each.entered + each.forward + each.backward == 0;
  };
  if (is_empty(counts) || !applies_to(zone, label)) return;
  const auto add_to = [&](auto& sums) {
    sums.inside += sign * counts.inside;
    sums.entered += sign * counts.entered;
    sums.forward += sign * counts.forward;
    sums.backward += sign * counts.backward;
  };
  add_to(zone.state);
  add_to(zone.state.classes[label]);
  if (is_empty(zone.state.classes[label])) zone.state.classes.erase(label);
}

Point factors_between(Size from, Size to) {
  return {static_cast<float>(to.width) / static_cast<float>(from.width),
          static_cast<float>(to.height) / static_cast<float>(from.height)};
}

void fit(std::vector<Zone>& zones, std::optional<GroundPlane>& ground, Size first_picture) {
  for (Zone& zone : zones)
    stretch(zone, first_scale(zone.state.points, first_picture, name_of(zone)));
  if (ground) ground = ground->stretched(first_scale(ground->corners(), first_picture, "ground"));
}

void stretch(std::vector<Zone>& zones, std::optional<GroundPlane>& ground, Point factors) {
  for (Zone& zone : zones) stretch(zone, factors);
  if (ground) ground = ground->stretched(factors);
}

}  // namespace

ZoneCounter::ZoneCounter(ZoneList layout, const Options& options,
                         std::function<void(SceneEvent)> report)
    : zones_(std::move(layout.zones)),
      ground_(layout.ground),
      ground_definition_(std::move(layout.ground_definition)),
      options_(options),
      report_(std::move(report)),
      crowds_(zones_.size()) {}

bool ZoneCounter::needs_tracks() const {
  return ground_ || std::ranges::any_of(zones_, [](const Zone& zone) {
           return !is_zone(zone) || zone.track_dwell_time || zone.heading;
         });
}

void ZoneCounter::set_picture(Size picture) {
  const Size before = std::exchange(picture_, picture);
  if (before == Size{}) return fit(zones_, ground_, first_picture_ = picture);
  const Point factors = factors_between(before, picture);
  stretch(zones_, ground_, factors);
  tracks_.for_each([&](uint64_t /*id*/, Track& track) {
    track.path.stretch(factors);
    if (track.last) track.last->at = stretched(track.last->at, factors);
    for (Relation& relation : track.relations) {
      relation.passage.stretch(factors);
      if (relation.visit) relation.visit->furthest = stretched(relation.visit->furthest, factors);
    }
  });
}

void ZoneCounter::replace(ZoneList layout) {
  if (picture_ != Size{}) {
    fit(layout.zones, layout.ground, first_picture_);
    stretch(layout.zones, layout.ground, factors_between(first_picture_, picture_));
  }
  std::vector<std::optional<size_t>> new_index(zones_.size());  // Of those that are unchanged.
  std::vector<Crowd> crowds(layout.zones.size());
  for (size_t index = 0; index < zones_.size(); ++index) {
    const Zone& old = zones_[index];
    const auto heir = std::ranges::find_if(layout.zones, [&](const Zone& each) {
      return each.state.kind == old.state.kind && each.state.id == old.state.id;
    });
    if (heir != layout.zones.end() && heir->definition == old.definition) {
      *heir = old;
      crowds[new_index[index].emplace(heir - layout.zones.begin())] = crowds_[index];
      continue;
    }
    end_crowd(index);
    if (heir == layout.zones.end()) continue;
    ZoneState& state = heir->state;
    std::tie(state.inside, state.entered, state.forward, state.backward, state.classes) =
        std::tie(old.state.inside, old.state.entered, old.state.forward, old.state.backward,
                 old.state.classes);
  }
  const bool has_new_ground =
      std::exchange(ground_definition_, layout.ground_definition) != layout.ground_definition;
  tracks_.for_each([&](uint64_t /*id*/, Track& track) {
    std::vector<Relation> relations(layout.zones.size());
    for (size_t index = 0; index < zones_.size(); ++index) {
      if (!new_index[index]) end_visit(track, index);
      if (new_index[index]) relations[*new_index[index]] = std::move(track.relations[index]);
    }
    release(track, std::numeric_limits<double>::infinity());
    track.relations = std::move(relations);
    if (!has_new_ground) return;
    track.speedometer = {};
    for (Relation& relation : track.relations) {
      if (relation.visit) relation.visit->first_reading = relation.visit->last_reading = {};
    }
  });
  zones_ = std::move(layout.zones);
  ground_ = layout.ground;
  crowds_ = std::move(crowds);
}

void ZoneCounter::update(Moment now, const FrameResults& frame, std::span<Object> objects) {
  seconds_ = now.seconds;
  tracks_.advance(now.seconds, frame, [&](uint64_t /*id*/, Track& track) { end(track); });
  has_seen_tracks_ = has_seen_tracks_ || std::ranges::any_of(objects, [](const Object& object) {
                       return object.track_id.has_value();
                     });
  for (size_t index = 0; index < zones_.size() && !frame.skipped; ++index) {
    Zone& zone = zones_[index];
    for (const auto& [label, counts] : std::map(zone.state.classes)) {
      add(zone, label, {.inside = counts.inside}, -1);
    }
    crowds_[index].present = 0;
  }
  for (Object& object : objects) {
    Track* track = object.track_id ? &tracks_.see(*object.track_id) : nullptr;
    if (track) follow(*track, object, now);
    // Behind a tracker, an object with no id may be noise, or a second label on another's box.
    describe(object, track, now, !frame.skipped && (track || !has_seen_tracks_));
  }
  if (frame.skipped) return;
  tracks_.for_each([&](uint64_t /*id*/, Track& track) { tend(track, now); });
  for (size_t index = 0; index < zones_.size(); ++index) watch_crowd(index, now);
}

void ZoneCounter::end_tracks() {
  tracks_.for_each([&](uint64_t /*id*/, Track& track) { end(track); });
  tracks_.clear();
  for (size_t index = 0; index < zones_.size(); ++index) end_crowd(index);
}

Point ZoneCounter::point_of(const Box& box, EvaluationPoint point) const {
  const Point centre = box.centre();
  if (point == EvaluationPoint::center) return centre;
  const auto [mirrored, turns] = orientation_;
  if (turns % 2 == 0) return {centre.x, turns == 0 ? box.bottom : box.top};
  return {(turns == 1) == mirrored ? box.left : box.right, centre.y};
}

void ZoneCounter::follow(Track& track, Object& object, Moment now) {
  track.id = object.track_id.value_or(0);
  track.relations.resize(zones_.size());
  if (object.predicted && track.last) return;  // A prediction may overshoot.
  settle_label(track, object);
  if (object.predicted) return;

  certain_.clear();
  const auto add_box = [&](Moment when, const Box& box) {
    track.path.add({when, point_of(box, options_.point), {box.width(), box.height()}}, certain_);
    if (ground_) measure(track, box, when.seconds);
  };
  if (!track.last) {
    for (const auto& [seconds, box] : object.track.earlier) add_box(now.after(seconds), box);
  }
  // The tracker's smoothing would spread a jump over several frames.
  add_box(now, object.detected.value_or(object.box));
  for (const Sample& sample : certain_) {
    for (size_t index = 0; index < zones_.size(); ++index) {
      if (is_zone(zones_[index])) {
        visit(track, index, sample);
      } else {
        cross(track, index, sample, object);
      }
    }
    track.last = sample;
  }
}

void ZoneCounter::settle_label(Track& track, const Object& object) {
  const bool is_settled = !object.track.settled_label.empty();
  if (!is_settled) track.votes.add(object.label, object.confidence.value_or(1));
  track.steady_label = !options_.settle_classes ? object.label
                       : is_settled             ? object.track.steady_label
                                                : track.votes.winner();
  track.is_label_sure = !options_.settle_classes ||
                        (is_settled ? object.track.is_label_sure : track.votes.lead() >= kSureLead);
  const std::string& label =
      options_.settle_classes && is_settled ? object.track.settled_label : track.steady_label;
  if (label == track.label) return;
  for (size_t index = 0; index < zones_.size(); ++index) {
    Zone& zone = zones_[index];
    Relation& relation = track.relations[index];
    if (options_.settle_classes) {
      add(zone, track.label, relation.counted, -1);
      add(zone, label, relation.counted, 1);
    } else if (relation.visit && applies_to(zone, label) != applies_to(zone, track.label)) {
      end_visit(track, index);
    }
  }
  if (!options_.settle_classes) release(track, std::numeric_limits<double>::infinity());
  track.label = label;
}

void ZoneCounter::measure(Track& track, const Box& box, double seconds) {
  const Point foot = point_of(box, EvaluationPoint::bottom_center);
  // The picture's edge moves the foot of a box that it truncates, unless it takes only the head.
  const Point centre = box.centre();
  const Box lowered = shifted(box, {(foot.x - centre.x) / 2, (foot.y - centre.y) / 2});
  if (is_truncated(intersection(box, lowered), picture_)) return;
  const auto metres = ground_->metres_at(foot);
  if (!metres) return;
  // A small step in each direction, as a whole box may reach over the horizon.
  constexpr float kStep = 0.01F;
  const auto reach = [&](float x, float y) {
    return distance(*metres, ground_->metres_at({foot.x + x, foot.y + y}).value_or(*metres));
  };
  const float blur = std::max(reach(kStep * box.width(), 0), reach(0, kStep * box.height()));
  track.speedometer.add(seconds, *metres, blur / kStep / 2);
}

void ZoneCounter::cross(Track& track, size_t index, const Sample& sample, Object& object) {
  const Zone& wire = zones_[index];
  const auto crossed = track.relations[index].passage.advance(wire, sample, options_.hysteresis);
  if (!crossed) return;
  const auto [direction, when] = *crossed;
  count(track, index, direction > 0 ? &ClassCounts::forward : &ClassCounts::backward);
  if (applies_to(wire, track.label)) object.crossings.push_back({wire.state.id, direction});
  hold(track, index, {.type = Type::crossing, .direction = direction}, when, when);
  if (wire.allowed_direction == -direction) {
    hold(track, index, {.type = Type::wrong_way, .direction = direction}, when, when);
  }
}

void ZoneCounter::visit(Track& track, size_t index, const Sample& sample) {
  const Zone& zone = zones_[index];
  std::optional<Visit>& visit = track.relations[index].visit;
  if (visit && visit->is_over(zone, sample.when.seconds)) end_visit(track, index);
  if (contains(zone, sample.at)) return stay(track, index, sample);
  if (!visit && track.last) {
    if (const auto passed = passed_through(zone, *track.last, sample)) {
      stay(track, index, passed->first);
      stay(track, index, passed->second);
    }
  }
  if (visit) visit->step_out(zone, sample, options_.hysteresis);
}

void ZoneCounter::stay(Track& track, size_t index, const Sample& sample) {
  const Zone& zone = zones_[index];
  std::optional<Visit>& visit = track.relations[index].visit;
  if (!visit) {
    // A fast object's way in tells its direction, as it may be seen inside only once.
    const bool just_came = track.last && sample.when.seconds - track.last->when.seconds < 1;
    visit = {.since = sample.when, .furthest = just_came ? track.last->at : sample.at};
    count(track, index, &ClassCounts::entered);
  }
  visit->last_reading = track.speedometer.odometer();
  if (!visit->first_reading) visit->first_reading = visit->last_reading;
  if (visit->stay(zone, sample)) {
    hold(track, index, {.type = Type::wrong_way}, sample.when, sample.when);
  }
  if (zone.max_dwell_seconds && !visit->has_loitered &&
      sample.when.seconds - visit->since.seconds > *zone.max_dwell_seconds) {
    visit->has_loitered = true;
    hold(track, index, {.type = Type::loitering}, visit->since, sample.when);
  }
}

void ZoneCounter::end_visit(Track& track, size_t index) {
  const std::optional<Visit> visit = std::exchange(track.relations[index].visit, {});
  if (!visit) return;
  SceneEvent event{.type = Type::visit};
  const auto first = visit->first_reading.value_or(Speedometer::Reading{});
  const auto last = visit->last_reading.value_or(first);
  if (last.seconds - first.seconds >= kMeanSpeedSeconds) {
    event.speed_mps = (last.metres - first.metres) / (last.seconds - first.seconds);
  }
  hold(track, index, std::move(event), visit->since, visit->last_inside);
}

void ZoneCounter::describe(Object& object, Track* track, Moment now, bool counts) {
  const Box box = object.detected.value_or(object.box);
  const std::string& label = track ? track->steady_label : object.label;
  const Point at = point_of(box, options_.point);
  for (size_t index = 0; index < zones_.size(); ++index) {
    Zone& zone = zones_[index];
    if (!is_zone(zone) || !applies_to(zone, label)) continue;
    const std::optional<Visit> visit = track ? track->relations[index].visit : std::nullopt;
    const bool is_inside = contains(zone, at);
    if (counts && (track ? visit && !visit->away : is_inside)) {
      add(zone, label, {.inside = 1}, 1);
      if (!track) ++crowds_[index].present;
    }
    if (!is_inside) continue;
    ZoneVisit& entry = object.zones.emplace_back(ZoneVisit{zone.state.id});
    const bool goes_on = visit && !visit->is_over(zone, now.seconds);
    if (goes_on) entry.visit_seconds = now.seconds - visit->since.seconds;
    if (zone.track_dwell_time && track && (goes_on || !object.predicted)) {
      entry.dwell = {entry.visit_seconds.value_or(0),
                     (goes_on ? visit->since : now).stream_seconds};
    }
  }
  if (!ground_) return;
  if (const auto metres = ground_->metres_at(point_of(box, EvaluationPoint::bottom_center))) {
    object.ground = {*metres};
    if (track)
      object.ground = {*metres, track->speedometer.speed(), track->speedometer.mean_speed()};
  }
}

// What happens to a track as time passes, whether it is seen or not.
void ZoneCounter::tend(Track& track, Moment now) {
  for (size_t index = 0; index < zones_.size(); ++index) {
    const std::optional<Visit>& visit = track.relations[index].visit;
    if (!visit) continue;
    // A sample that the jump filter holds back may yet continue the visit.
    if (visit->is_over(zones_[index], track.path.waiting_since().value_or(now.seconds))) {
      end_visit(track, index);
    } else if (!visit->away && applies_to(zones_[index], track.steady_label) &&
               now.seconds - visit->last_inside.seconds <= kCrowdMemorySeconds) {
      ++crowds_[index].present;
    }
  }
  const bool is_known = track.is_label_sure && (!ground_ || track.speedometer.speed());
  release(track, is_known ? now.seconds : now.seconds - kLongestHoldSeconds);
}

void ZoneCounter::end(Track& track) {
  for (size_t index = 0; index < zones_.size(); ++index) end_visit(track, index);
  release(track, std::numeric_limits<double>::infinity());
}

void ZoneCounter::count(Track& track, size_t index, uint64_t ClassCounts::* counter) {
  ClassCounts one;
  one.*counter = 1;
  add(zones_[index], track.label, one, 1);
  ++(track.relations[index].counted.*counter);
}

void ZoneCounter::hold(Track& track, size_t index, SceneEvent event, Moment start, Moment end) {
  (is_zone(zones_[index]) ? event.zone : event.tripwire) = zones_[index].state.id;
  event.track_id = track.id;
  if (!event.speed_mps) event.speed_mps = track.speedometer.speed();
  track.held.push_back({timed(std::move(event), start, end), index, seconds_});
}

void ZoneCounter::release(Track& track, double held_before) {
  std::erase_if(track.held, [&](HeldEvent& held) {
    if (held.since > held_before) return false;
    held.event.label = track.label;
    if (!held.event.speed_mps) held.event.speed_mps = track.speedometer.speed();
    if (applies_to(zones_[held.zone], track.label)) report_(std::move(held.event));
    return true;
  });
}

void ZoneCounter::watch_crowd(size_t index, Moment now) {
  Zone& zone = zones_[index];
  Crowd& crowd = crowds_[index];
  if (!zone.max_objects) return;
  const bool is_crowded = zone.state.crowded.value_or(false);
  if (crowd.present <= *zone.max_objects) {
    if (!is_crowded || now.seconds - crowd.last_over.seconds > 2 * kCrowdSeconds) end_crowd(index);
    return;
  }
  crowd.since = crowd.since.value_or(now);
  crowd.last_over = now;
  crowd.most = std::max(crowd.most, crowd.present);
  if (is_crowded || now.seconds - crowd.since->seconds < kCrowdSeconds) return;
  zone.state.crowded = true;
  report_(timed({.type = Type::crowding, .zone = zone.state.id, .objects = crowd.most},
                *crowd.since, now));
}

void ZoneCounter::end_crowd(size_t index) {
  Zone& zone = zones_[index];
  const Crowd crowd = std::exchange(crowds_[index], {});
  if (!zone.max_objects) return;
  if (!std::exchange(zone.state.crowded, false).value_or(false) || !crowd.since) return;
  report_(timed({.type = Type::crowding_end, .zone = zone.state.id, .objects = crowd.most},
                *crowd.since, crowd.last_over));
}

}  // namespace clnn::gst
