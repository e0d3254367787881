#include "gst/overlay/covers.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace clnn::gst {
namespace {

// A sighting takes the place of a cover only if it overlaps the expected box by this much.
constexpr float kSameObject = 0.3F;
// How fast a cover grows while its object is unseen, in sizes of the object a second. A walker's
// face moves at about the first rate, which holds until a second sighting gives a speed.
constexpr float kGrowthAtUnknownSpeed = 8;
constexpr float kGrowthAtKnownSpeed = 0.5F;
constexpr float kDoubtOfPath =
    0.25F;                        // And by this part of the way that it is thought to have gone,
constexpr float kMostGrowth = 1;  // up to so many sizes on each side.
constexpr float kVelocitySeconds = 0.2F;
// A new object lends its speed from a missed one that is no more than so many sizes away.
constexpr float kFarthestJump = 4;

Point centre_of(const Box& box) { return turn(box).centre; }

Box moved(const Box& box, Point way) {
  return {box.left + way.x, box.top + way.y, box.right + way.x, box.bottom + way.y};
}

Box grown(const Box& box, float x, float y) {
  return {box.left - x, box.top - y, box.right + x, box.bottom + y};
}

RotatedBox with_margin(RotatedBox box, float margin) {
  box.width *= 1 + 2 * margin;
  box.height *= 1 + 2 * margin;
  return box;
}

Box whole_box(const Object& object) {
  return enclosing(object.box, object.detected.value_or(object.box));
}

}  // namespace

Box Covers::Cover::expected(double now) const {
  const auto age = static_cast<float>(now - seconds);
  const Point speed = velocity.value_or(Point{});
  return moved(seen.box, {speed.x * age, speed.y * age});
}

// The object may have stopped, gone on, or turned aside.
Box Covers::Cover::area(double now) const {
  const auto age = static_cast<float>(now - seconds);
  const float size = std::min(extent.x, extent.y);
  const float rate =
      velocity ? kGrowthAtKnownSpeed * size + kDoubtOfPath * std::hypot(velocity->x, velocity->y)
               : kGrowthAtUnknownSpeed * size;
  const float growth = std::min(rate * age, kMostGrowth * size);
  const RotatedBox last = turn(seen.box);
  return grown(enclosing(seen.box, expected(now)), growth + (extent.x - last.width) / 2,
               growth + (extent.y - last.height) / 2);
}

void Covers::update(std::span<const Object> objects, double seconds, bool skipped,
                    const Options& options) {
  areas_.clear();
  carried_.clear();
  const bool has_sightings = !std::ranges::all_of(objects, &Object::predicted);
  if (!skipped || has_sightings) look(objects, seconds, options);

  for (const Object& object : objects) {
    if (object.predicted)
      areas_.push_back(
          with_margin(object.rotated.value_or(turn(whole_box(object))), options.margin));
  }
  for (const Cover& cover : covers_) {
    const bool is_seen = cover.seconds == seconds;
    if (is_seen && cover.seen.rotated) {
      areas_.push_back(with_margin(*cover.seen.rotated, options.margin));
      continue;
    }
    Box area = grown(cover.area(seconds), options.margin * cover.extent.x,
                     options.margin * cover.extent.y);
    if (is_seen && cover.seen.detected) area = enclosing(area, *cover.seen.detected);
    areas_.push_back(turn(area));
    const bool is_predicted =
        cover.seen.track_id && std::ranges::count(objects, cover.seen.track_id, &Object::track_id);
    if (!is_seen && !cover.missed_since && !is_predicted) {
      Box box = cover.expected(seconds);
      carried_.push_back({.box = clip(box, options.picture) ? box : cover.seen.box,
                          .label = cover.seen.label,
                          .label_id = cover.seen.label_id,
                          .confidence = cover.seen.confidence,
                          .predicted = true});
    }
  }
}

void Covers::look(std::span<const Object> objects, double seconds, const Options& options) {
  std::vector<Cover> sightings;
  for (const Object& object : objects) {
    if (object.predicted) continue;
    const Box box = object.detected.value_or(object.box);
    // `detected` holds the other box here, which the cover must take in too.
    sightings.push_back({.seen = {.box = box,
                                  .label = object.label,
                                  .label_id = object.label_id,
                                  .confidence = object.confidence,
                                  .track_id = object.track_id,
                                  .rotated = object.rotated,
                                  .detected = object.box},
                         .extent = {box.right - box.left, box.bottom - box.top},
                         .seconds = seconds});
  }
  const std::vector<std::optional<size_t>> matches = match(sightings);
  std::vector<const Cover*> earlier(sightings.size());
  std::vector<Cover> replaced;
  replaced.reserve(sightings.size());
  std::vector<bool> is_replaced(covers_.size());
  for (size_t i = 0; i < sightings.size(); ++i) {
    if (const std::optional<size_t> index = matches[i]) {
      earlier[i] = &replaced.emplace_back(covers_[*index]);
      is_replaced[*index] = true;
    }
  }
  size_t next = 0;
  std::erase_if(covers_, [&](const Cover&) { return is_replaced[next++]; });

  for (size_t i = 0; i < sightings.size(); ++i) {
    Cover& now = sightings[i];
    const Cover* before = earlier[i] ? earlier[i] : nearest_missed(now);
    if (!before || before->seconds >= seconds) continue;
    const auto age = static_cast<float>(seconds - before->seconds);
    const Point from = centre_of(before->seen.box);
    const Point to = centre_of(now.seen.box);
    const Point step{(to.x - from.x) / age, (to.y - from.y) / age};
    const Point old = earlier[i] ? before->velocity.value_or(step) : step;
    const float weight = 1 - std::exp(-age / kVelocitySeconds);
    now.velocity = {std::lerp(old.x, step.x, weight), std::lerp(old.y, step.y, weight)};
    if (!earlier[i] || options.hold_seconds == 0) continue;
    const float left = std::exp2(-age / static_cast<float>(options.hold_seconds));
    now.extent = {std::max(now.extent.x, before->extent.x * left),
                  std::max(now.extent.y, before->extent.y * left)};
  }
  for (Cover& cover : covers_) cover.missed_since = cover.missed_since.value_or(seconds);
  std::erase_if(covers_, [&](const Cover& cover) {
    return seconds - cover.missed_since.value_or(seconds) >= options.hold_seconds;
  });
  covers_.insert(covers_.end(), sightings.begin(), sightings.end());
}

// For each sighting, the cover that it continues. The best overlaps choose first.
std::vector<std::optional<size_t>> Covers::match(const std::vector<Cover>& sightings) const {
  std::vector<std::tuple<float, size_t, size_t>> pairs;
  for (size_t old = 0; old < covers_.size() && !sightings.empty(); ++old) {
    const Cover& cover = covers_[old];
    const Box expected = cover.expected(sightings[0].seconds);
    for (size_t i = 0; i < sightings.size(); ++i) {
      const Object& seen = sightings[i].seen;
      const float overlap = std::max(intersection_over_union(expected, seen.box),
                                     intersection_over_union(cover.seen.box, seen.box));
      if (overlap >= kSameObject && seen.label == cover.seen.label)
        pairs.emplace_back(-overlap, i, old);
    }
  }
  std::ranges::sort(pairs);
  std::vector<std::optional<size_t>> matches(sightings.size());
  std::vector<bool> is_taken(covers_.size());
  for (const auto& [unused, sighting, cover] : pairs) {
    if (matches[sighting] || is_taken[cover]) continue;
    matches[sighting] = cover;
    is_taken[cover] = true;
  }
  return matches;
}

// A fast object's boxes do not overlap. Its old cover stays, in case it was another's.
const Covers::Cover* Covers::nearest_missed(const Cover& sighting) const {
  const Point at = centre_of(sighting.seen.box);
  float least = kFarthestJump * std::max(sighting.extent.x, sighting.extent.y);
  const Cover* nearest = nullptr;
  for (const Cover& cover : covers_) {
    if (cover.missed_since || cover.seen.label != sighting.seen.label) continue;
    const Point from = centre_of(cover.expected(sighting.seconds));
    if (const float distance = std::hypot(at.x - from.x, at.y - from.y); distance < least) {
      least = distance;
      nearest = &cover;
    }
  }
  return nearest;
}

void Covers::keep_only(const std::function<bool(const std::string&)>& is_blurred) {
  std::erase_if(covers_, [&](const Cover& cover) { return !is_blurred(cover.seen.label); });
}

void Covers::remap(const Affine& map) {
  const Affine stretch{map.across, map.down};
  for (Cover& cover : covers_) {
    gst::remap(cover.seen, map);
    cover.extent = stretch(cover.extent);
    if (cover.velocity) cover.velocity = stretch(*cover.velocity);
  }
}

}  // namespace clnn::gst
