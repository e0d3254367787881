#include "engine/tracking/track.h"

#include <cmath>
#include <limits>
#include <utility>

#include "engine/tracking/appearance.h"

namespace clnn {
namespace {

// A box this near to the picture's edge, in pixels, is truncated by it.
constexpr float kEdgeMargin = 2.0F;
constexpr size_t kLongestHistory = 64;
constexpr float kSteadyLabelSeconds = 1.0F;
constexpr float kParkedAfterSeconds = 1.2F;
// How far an edge of a resting box may wander, in sizes of the box.
constexpr float kRestTolerance = 0.15F;
// A second sighting that surprises the filter this much sets the speed by itself.
constexpr float kLaunchSurprise = 4.0F;

// How much less the filter believes a box that overlaps another track's.
constexpr float kDoubtPerCrowding = 3;
// How a track may differ from a lost one that it continues: in height, and in place, as sizes of
// the box. Objects mostly move sideways, so a vertical distance counts for more.
constexpr float kLinkResize = 1.3F;
constexpr float kLinkReach = 0.5F;
constexpr float kLinkReachPerSecond = 0.6F;
constexpr float kLinkRise = 0.4F;

void complete_axis(float& low, float& high, float size, int extent) {
  const bool cut_low = low <= kEdgeMargin;
  const bool cut_high = high >= static_cast<float>(extent) - kEdgeMargin;
  if (cut_low && !cut_high) low = std::min(low, high - size);
  if (cut_high && !cut_low) high = std::max(high, low + size);
}

}  // namespace

bool is_truncated(const Box& box, Size picture) {
  return std::min({box.left, box.top, static_cast<float>(picture.width) - box.right,
                   static_cast<float>(picture.height) - box.bottom}) <= kEdgeMargin;
}

Box completed(const Box& box, const Box& whole, Size picture) {
  Box result = box;
  complete_axis(result.left, result.right, whole.width(), picture.width);
  complete_axis(result.top, result.bottom, whole.height(), picture.height);
  return result;
}

Track::Track(double time, const Sighting& first)
    : filter(first.box), born_at(time), resting_place{time, first.box}, rested_until(time) {
  note(time, first);
}

Box Track::expected(const Box& seen, Size picture) const {
  Box box = filter.box();
  const Box grown = completed(last.box, seen, picture);
  if (grown.left < last.box.left) box.left = std::min(box.left, box.right - seen.width());
  if (grown.right > last.box.right) box.right = std::max(box.right, box.left + seen.width());
  if (grown.top < last.box.top) box.top = std::min(box.top, box.bottom - seen.height());
  if (grown.bottom > last.box.bottom) box.bottom = std::max(box.bottom, box.top + seen.height());
  return box;
}

void Track::observe(double time, const Sighting& sighting, Size picture, float crowding) {
  filter.move_to(expected(sighting.box, picture));
  const Box whole = completed(sighting.box, filter.box(), picture);
  if (sightings == 1 && time > last.seconds && filter.surprise(whole) > kLaunchSurprise) {
    launch({last.seconds, completed(last.box, whole, picture)}, {time, whole});
  } else {
    filter.correct(whole, 1 + kDoubtPerCrowding * crowding);
  }
  note_rest(time, sighting.box);
  note(time, sighting);
}

float Track::continuity_with(const Track& lost) const {
  if (lost.last.seconds >= born_at || !lost.labels.has(labels.winner())) return 0;
  const Box now = filter.box();
  const Box predicted = lost.filter.box();
  const float resize =
      std::abs(std::log(now.height() / predicted.height())) / std::log(kLinkResize);
  const auto seconds = static_cast<float>(last.seconds - lost.last.seconds);
  const float reach = std::sqrt(predicted.area()) * (kLinkReach + kLinkReachPerSecond * seconds);
  // It may have gone on, or have slowed down while it was hidden.
  float least = std::numeric_limits<float>::infinity();
  for (const float share : {0.0F, 0.5F, 1.0F}) {
    const Point from = lost.last.box.centre();
    const Point to = predicted.centre();
    least = std::min(least,
                     std::hypot(from.x + share * (to.x - from.x) - now.centre().x,
                                (from.y + share * (to.y - from.y) - now.centre().y) / kLinkRise));
  }
  return 1 - std::hypot(resize, least / reach);
}

void Track::inherit(Track& lost) {
  id = std::exchange(lost.id, kNoTrackId);
  lost.unseen_time = std::numeric_limits<double>::infinity();
  lost.labels.add(latest_label, evidence);
  labels = lost.labels;
  steady_label = lost.steady_label;
  history.clear();
}

void Track::launch(const TimedBox& from, const TimedBox& to) {
  const auto seconds = static_cast<float>(to.seconds - from.seconds);
  filter = BoxFilter(to.box, {(to.box.centre().x - from.box.centre().x) / seconds,
                              (to.box.centre().y - from.box.centre().y) / seconds});
}

void Track::note(double time, const Sighting& sighting) {
  ++sightings;
  misses = 0;
  unseen_time = 0;
  last = {time, sighting.box};
  if (!has_id()) {
    // The first stays, as it tells which side of a line the object came from.
    if (history.size() == kLongestHistory) history.erase(history.begin() + 1);
    history.push_back(last);
  }
  blend_embedding(embedding, sighting.embedding);

  const bool follows_votes = steady_label == labels.winner();
  labels.add(sighting.label, sighting.confidence);
  if (sighting.label != latest_label) {
    latest_label = sighting.label;
    latest_label_since = time;
  }
  if (follows_votes) steady_label = labels.winner();
  if (time - latest_label_since >= kSteadyLabelSeconds) steady_label = latest_label;
}

void Track::note_rest(double time, const Box& seen) {
  const Box& rest = resting_place.box;
  const std::array inwards{
      (seen.left - rest.left) / rest.width(), (rest.right - seen.right) / rest.width(),
      (seen.top - rest.top) / rest.height(), (rest.bottom - seen.bottom) / rest.height()};
  const auto edges_in_place =
      std::ranges::count_if(inwards, [](float each) { return std::abs(each) <= kRestTolerance; });
  // Whatever passes in front moves one edge inwards.
  const bool is_partly_hidden = edges_in_place == 3 && std::ranges::min(inwards) >= -kRestTolerance;
  if (is_partly_hidden && is_parked()) return;
  if (edges_in_place < 4) resting_place = {time, seen};
  rested_until = time;
}

bool Track::is_parked() const {
  const bool has_moved = resting_place.seconds > born_at;
  return has_id() &&
         rested_until - resting_place.seconds >= kParkedAfterSeconds / (has_moved ? 1 : 2);
}

void Track::shift(Point by) {
  filter.move_to(shifted(filter.box(), by));
  resting_place.box = shifted(resting_place.box, by);
}

void Track::scale(double across, double down) {
  const auto stretch = [x = static_cast<float>(across), y = static_cast<float>(down)](Box& box) {
    box = {box.left * x, box.top * y, box.right * x, box.bottom * y};
  };
  filter.scale(across, down);
  stretch(last.box);
  stretch(resting_place.box);
  for (TimedBox& past : history) stretch(past.box);
}

}  // namespace clnn
