#include "gst/zones/passage.h"

#include <cmath>

#include "gst/meta/remap.h"
#include "gst/zones/shapes.h"

namespace clnn::gst {
namespace {

// Over a longer gap, nothing says that the path was straight.
constexpr double kStraightSeconds = 0.7;
constexpr int kStepsBetweenSamples = 32;
// How far a track must go against a zone's direction, in sizes of its box.
constexpr float kWrongWaySizes = 0.75F;
// One that crosses the zone sideways may drift back by this share of its way.
constexpr float kSidewaysDrift = 0.6F;

float size_of(const Sample& sample) { return std::sqrt(sample.size.x * sample.size.y); }

}  // namespace

std::optional<Passage::Crossed> Passage::advance(const Zone& wire, const Sample& sample,
                                                 float hysteresis) {
  const Point a = wire.state.points[0];
  const Point b = wire.state.points[1];
  const double offset = side_of(a, b, sample.at);
  if (offset == 0) return {};
  const int side = offset > 0 ? 1 : -1;
  // The box's extent across the line. Like `offset`, it is scaled by the line's length.
  const double extent = std::abs(b.y - a.y) * sample.size.x + std::abs(b.x - a.x) * sample.size.y;
  const bool clear = std::abs(offset) > hysteresis * extent;
  const bool over = std::abs(offset) > hysteresis * extent / 4;

  if (side_ == 0) side_ = side;
  if (last_side_ == -side) {
    crossed_at_.reset();
    if (side_of(last_.at, sample.at, a) * side_of(last_.at, sample.at, b) <= 0) {
      const double share_past = offset / (offset - side_of(a, b, last_.at));
      crossed_at_ = sample.when.after(-share_past * (sample.when.seconds - last_.when.seconds));
    }
  }
  last_ = sample;
  last_side_ = side;
  if (side == side_) {
    clear_ = clear_ || clear;
  } else if ((clear_ && over) || clear) {
    side_ = side;
    clear_ = clear;
    if (crossed_at_) return Crossed{side, *crossed_at_};
  }
  return {};
}

void Passage::stretch(Point factors) { last_.at = stretched(last_.at, factors); }

bool Visit::stay(const Zone& zone, const Sample& sample) {
  last_inside = sample.when;
  away = left = false;
  if (!zone.heading || went_wrong_way) return false;
  const Point way{sample.at.x - furthest.x, sample.at.y - furthest.y};
  const float length = std::hypot(zone.heading->x, zone.heading->y);
  const float back = -(way.x * zone.heading->x + way.y * zone.heading->y) / length;
  const float sideways = std::abs(way.x * zone.heading->y - way.y * zone.heading->x) / length;
  const float enough = kWrongWaySizes * size_of(sample);
  if (back <= 0 || (sideways > enough && back < kSidewaysDrift * sideways)) furthest = sample.at;
  went_wrong_way = back > enough && back >= kSidewaysDrift * sideways;
  return went_wrong_way;
}

void Visit::step_out(const Zone& zone, const Sample& sample, float hysteresis) {
  away = true;
  left = left || distance_to_outline(zone.state.points, sample.at) > hysteresis * size_of(sample);
}

bool Visit::is_over(const Zone& zone, double seconds) const {
  return left && seconds - last_inside.seconds > zone.retention_seconds;
}

bool contains(const Zone& zone, Point point) {
  return zone.circle ? distance(point, zone.circle->centre) <= zone.circle->radius
                     : polygon_contains(zone.state.points, point);
}

std::optional<std::pair<Sample, Sample>> passed_through(const Zone& zone, const Sample& from,
                                                        const Sample& to) {
  const double interval = to.when.seconds - from.when.seconds;
  if (interval > kStraightSeconds || distance(from.at, to.at) < size_of(to) / 4) return {};
  const Box common = intersection(box_around(zone.state.points), box_around({{from.at, to.at}}));
  if (common.width() < 0 || common.height() < 0) return {};
  std::optional<std::pair<Sample, Sample>> inside;
  for (int step = 1; step < kStepsBetweenSamples; ++step) {
    const double share = static_cast<double>(step) / kStepsBetweenSamples;
    const Sample sample{from.when.after(share * interval), between(from.at, to.at, share), to.size};
    if (contains(zone, sample.at)) inside = {inside ? inside->first : sample, sample};
  }
  return inside;
}

}  // namespace clnn::gst
