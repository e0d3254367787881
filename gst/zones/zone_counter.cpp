#include "gst/zones/zone_counter.h"

#include <cmath>
#include <limits>

namespace clnn::gst {
namespace {

// As long as cltrack can keep the id of a hidden object.
constexpr double kTrackMemorySeconds = 60;

// Positive to the right of someone who walks from `a` to `b` on the screen.
double side_of(Point a, Point b, Point p) {
  return double{b.x - a.x} * (p.y - a.y) - double{b.y - a.y} * (p.x - a.x);
}

double distance_to_edge(Point a, Point b, Point p) {
  const double x = b.x - a.x;
  const double y = b.y - a.y;
  const double length_squared = x * x + y * y;
  const double along =
      length_squared > 0
          ? std::clamp(((p.x - a.x) * x + (p.y - a.y) * y) / length_squared, 0.0, 1.0)
          : 0;
  return std::hypot(a.x + along * x - p.x, a.y + along * y - p.y);
}

double distance_to_outline(std::span<const Point> corners, Point p) {
  double least = std::numeric_limits<double>::infinity();
  Point from = corners.back();
  for (const Point to : corners) {
    least = std::min(least, distance_to_edge(std::exchange(from, to), to, p));
  }
  return least;
}

// The outline belongs to the zone, so that one drawn to the picture's edge holds a cut-off box.
bool contains(const Zone& zone, Point p) {
  if (const auto& circle = zone.circle) {
    return std::hypot(p.x - circle->centre.x, p.y - circle->centre.y) <= circle->radius;
  }
  bool inside = false;
  Point a = zone.state.points.back();
  for (const Point b : zone.state.points) {
    const double side = side_of(a, b, p);
    if (side == 0 && distance_to_edge(a, b, p) < 1e-3) return true;
    if ((a.y > p.y) != (b.y > p.y) && (side > 0) == (b.y > a.y)) inside = !inside;
    a = b;
  }
  return inside;
}

bool applies_to(const Zone& zone, const Object& object) {
  return zone.labels.empty() || std::ranges::count(zone.labels, object.label) > 0;
}

}  // namespace

void ZoneCounter::stretch(size_t index, Point factors) {
  Zone& zone = zones_.at(index);
  for (Point& point : zone.state.points) point = {point.x * factors.x, point.y * factors.y};
  if (!zone.circle || factors.x != factors.y) return zone.circle.reset();  // Its polygon will do.
  const auto [centre, radius] = *zone.circle;
  zone.circle = {{centre.x * factors.x, centre.y * factors.y}, radius * factors.x};
}

void ZoneCounter::update(const Moment& now, std::span<Object> objects) {
  if (!now.skipped) {
    ++frame_;
    for (Zone& zone : zones_) zone.state.inside = 0;
  }
  has_seen_tracks_ = has_seen_tracks_ || std::ranges::any_of(objects, [](const Object& object) {
                       return object.track_id.has_value();
                     });
  for (Object& object : objects) {
    Track* track = object.track_id ? &tracks_[*object.track_id] : nullptr;
    if (track && track->seen_in_frame + 1 < frame_) {
      for (auto& [index, stay] : track->stays) stay.away = true;
    }
    for (size_t index = 0; index < zones_.size(); ++index) {
      if (!applies_to(zones_[index], object)) continue;
      if (zones_[index].state.kind == ZoneState::Kind::zone) {
        visit(index, object, track, now);
      } else if (track && !object.predicted) {  // A prediction may overshoot.
        cross(index, object, *track);
      }
    }
    if (!track) continue;
    track->seen_at = now.seconds;
    track->seen_in_frame = frame_;
  }
  if (!now.skipped) forget_old_tracks(now.seconds);
}

Point ZoneCounter::point_of(const Box& box) const {
  const Point centre{(box.left + box.right) / 2, (box.top + box.bottom) / 2};
  if (options_.point == EvaluationPoint::center) return centre;
  const auto [mirrored, turns] = orientation_;
  if (turns % 2 == 0) return {centre.x, turns == 0 ? box.bottom : box.top};
  return {(turns == 1) == mirrored ? box.left : box.right, centre.y};
}

// A crossing counts as soon as the object is a little over the line. The way back counts only when
// it has been clear of the line, on either side, so a box that trembles there counts once.
void ZoneCounter::cross(size_t index, Object& object, Track& track) {
  ZoneState& wire = zones_[index].state;
  const Point a = wire.points[0];
  const Point b = wire.points[1];
  const Point at = point_of(object.box);
  const double offset = side_of(a, b, at);
  if (offset == 0) return;
  const int side = offset > 0 ? 1 : -1;
  // The box's extent across the line. Like `offset`, it is scaled by the line's length.
  const double extent = std::abs(b.y - a.y) * (object.box.right - object.box.left) +
                        std::abs(b.x - a.x) * (object.box.bottom - object.box.top);
  const bool clear = std::abs(offset) > options_.hysteresis * extent;
  const bool over = std::abs(offset) > options_.hysteresis * extent / 4;

  Passage& passage = track.passages.try_emplace(index, Passage{.side = side}).first->second;
  if (passage.last_side == -side) {
    passage.between_ends = side_of(passage.last, at, a) * side_of(passage.last, at, b) <= 0;
  }
  passage.last = at;
  passage.last_side = side;
  if (side == passage.side) {
    passage.clear = passage.clear || clear;
  } else if ((passage.clear && over) || clear) {
    passage.side = side;
    passage.clear = clear;
    if (!passage.between_ends) return;
    ++(side > 0 ? wire.forward : wire.backward);
    object.crossings.push_back({wire.id, side});
  }
}

void ZoneCounter::visit(size_t index, Object& object, Track* track, const Moment& now) {
  Zone& zone = zones_[index];
  const Point at = point_of(object.box);
  const bool inside = contains(zone, at);
  if (inside) {
    object.zones.push_back({zone.state.id});
    // Behind a tracker, an object with no id may be noise, or a second label on another's box.
    if (!now.skipped && (track || !has_seen_tracks_)) ++zone.state.inside;
  }
  if (!track) return;

  auto found = track->stays.find(index);
  if (found == track->stays.end()) {
    if (!inside || object.predicted) return;
    found = track->stays.emplace(index, Stay{.since = now}).first;
    ++zone.state.entered;
  }
  Stay& stay = found->second;
  if (!inside) {
    if (object.predicted) return;
    stay.away = true;
    stay.left = stay.left || distance_to_outline(zone.state.points, at) >
                                 options_.hysteresis * std::sqrt(object.box.area());
    return;
  }
  if (stay.away && now.seconds - stay.last_inside > zone.retention_seconds) {
    if (object.predicted) return;
    stay.since = now;
    if (stay.left) ++zone.state.entered;
  }
  stay = {.since = stay.since, .last_inside = now.seconds};
  if (zone.track_dwell_time) {
    object.zones.back().dwell = {now.seconds - stay.since.seconds, stay.since.stream_seconds};
  }
}

void ZoneCounter::forget_old_tracks(double seconds) {
  if (seconds - swept_at_ < kTrackMemorySeconds / 10) return;
  swept_at_ = seconds;
  double memory = kTrackMemorySeconds;
  for (const Zone& zone : zones_) memory = std::max(memory, zone.retention_seconds);
  std::erase_if(tracks_,
                [&](const auto& entry) { return seconds - entry.second.seen_at > memory; });
}

}  // namespace clnn::gst
