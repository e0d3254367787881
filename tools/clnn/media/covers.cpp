#include "tools/clnn/media/covers.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/tracking/assignment.h"

namespace clnn::tool {
namespace {

using Reason = Moment::Reason;

// A time-lapse has few frames in any number of seconds.
constexpr size_t kLeastHoldFrames = 2;
// Most paths of only weak sightings are noise, so they get this part of the hold.
constexpr double kHoldOfUnsure = 0.15;
// A speed is trusted for so many times as long as the object was seen.
constexpr double kSpeedLifetime = 3;
constexpr size_t kSightingsForVelocity = 8;
// A box that shrinks for so many sightings has lost a part of its object.
constexpr size_t kSightingsOfOneSize = 3;
// How far from where it is expected an object may be found again, in its own sizes.
constexpr float kReach = 0.25F;
constexpr float kReachAtUnknownSpeed = 1.5F;
constexpr float kLargestSizeRatio = 2;
// The margin of an object that is out of sight grows by so much each second.
constexpr float kMarginASecond = 0.25F;
constexpr size_t kWeakSightingsWorthChecking = 3;
constexpr double kGapWorthChecking = 0.5;

float width_of(const Box& box) { return box.right - box.left; }
float height_of(const Box& box) { return box.bottom - box.top; }
float side_of(const Box& box) { return std::max({width_of(box), height_of(box), 1.0F}); }

struct Offset {
  float x = 0;
  float y = 0;
};

Offset between(const Box& from, const Box& to) {
  return {(to.left + to.right - from.left - from.right) / 2,
          (to.top + to.bottom - from.top - from.bottom) / 2};
}

Box moved(const Box& box, Offset by) {
  return {box.left + by.x, box.top + by.y, box.right + by.x, box.bottom + by.y};
}

Box padded(const Box& box, float pixels) {
  return {box.left - pixels, box.top - pixels, box.right + pixels, box.bottom + pixels};
}

struct Step {
  size_t frame = 0;
  double seconds = 0;
  Box box;
};

// The sightings of one object.
struct Path {
  std::vector<Step> steps;
  bool is_sure = false;

  double hold_seconds(const CoverSettings& settings) const {
    return settings.hold_seconds * (is_sure ? 1 : kHoldOfUnsure);
  }

  // Where it is at a time before its first step or after its last, if it keeps its speed.
  Box extrapolated(double seconds) const {
    const size_t span = std::min(steps.size() - 1, kSightingsForVelocity);
    const bool before = seconds < steps.front().seconds;
    const Step& end = before ? steps.front() : steps.back();
    const Step& inner = steps[before ? span : steps.size() - 1 - span];
    if (span == 0) return end.box;
    const Offset way = between(inner.box, end.box);
    const double longest = kSpeedLifetime * (steps.back().seconds - steps.front().seconds);
    const double elapsed = std::clamp(seconds - end.seconds, -longest, longest);
    const auto times = static_cast<float>(elapsed / (end.seconds - inner.seconds));
    return moved(end.box, {way.x * times, way.y * times});
  }
};

bool is_within(const Step& step, size_t frame, double seconds, double hold_seconds) {
  return std::max(frame, step.frame) - std::min(frame, step.frame) <= kLeastHoldFrames ||
         std::abs(seconds - step.seconds) <= hold_seconds + 1e-6;
}

// Rows are `open` paths, and columns are the frame's sightings.
std::vector<Pairing> pair_up(std::span<const Path> open, size_t number, const SeenFrame& frame) {
  std::vector<Box> expected;
  std::vector<Box> reaches;
  for (const Path& path : open) {
    const Step& last = path.steps.back();
    const bool is_new =
        path.is_sure && path.steps.size() == 1 && number - last.frame <= kLeastHoldFrames;
    expected.push_back(path.extrapolated(frame.seconds));
    reaches.push_back(padded(enclosing(last.box, expected.back()),
                             side_of(last.box) * (is_new ? kReachAtUnknownSpeed : kReach)));
  }
  std::vector<Box> boxes;
  for (const Sighting& sighting : frame.sightings) boxes.push_back(sighting.box);
  std::vector<Pairing> candidates;
  for (const auto& [row, column] : overlapping_pairs(reaches, boxes)) {
    const float ratio = side_of(boxes[column]) / side_of(expected[row]);
    if (std::max(ratio, 1 / ratio) > kLargestSizeRatio) continue;
    const Offset miss = between(expected[row], boxes[column]);
    const float distance = std::hypot(miss.x, miss.y) / side_of(expected[row]);
    const auto unseen = static_cast<float>(frame.seconds - open[row].steps.back().seconds);
    candidates.push_back({row, column, 1 / ((1 + 4 * distance * distance) * (1 + unseen))});
  }
  return best_assignment(std::move(candidates));
}

std::vector<Path> link_paths(std::span<const SeenFrame> frames, const CoverSettings& settings) {
  std::vector<Path> paths;
  size_t closed = 0;  // The paths before this one can get no more steps.
  for (size_t number = 0; number < frames.size(); ++number) {
    const SeenFrame& frame = frames[number];
    const auto is_closed = [&](const Path& path) {
      return !is_within(path.steps.back(), number, frame.seconds, 2 * path.hold_seconds(settings));
    };
    const auto recent = std::span(paths).subspan(closed);
    closed += std::partition(recent.begin(), recent.end(), is_closed) - recent.begin();
    std::map<size_t, size_t> path_of;
    for (const Pairing& pair : pair_up(std::span(paths).subspan(closed), number, frame))
      path_of[pair.column] = closed + pair.row;
    for (size_t i = 0; i < frame.sightings.size(); ++i) {
      Path& path = path_of.contains(i) ? paths[path_of[i]] : paths.emplace_back();
      path.steps.push_back({number, frame.seconds, frame.sightings[i].box});
      path.is_sure |= frame.sightings[i].is_sure;
    }
  }
  return paths;
}

// Each box grows to the size of its neighbours in time.
std::vector<Step> without_shrinking(const std::vector<Step>& steps) {
  std::vector<Step> grown = steps;
  for (size_t i = 0; i < steps.size(); ++i) {
    const size_t end = std::min(i + kSightingsOfOneSize + 1, steps.size());
    for (size_t near = i - std::min(i, kSightingsOfOneSize); near < end; ++near) {
      const Box& other = steps[near].box;
      grown[i].box = enclosing(grown[i].box, moved(other, between(other, steps[i].box)));
    }
  }
  return grown;
}

class Planner {
 public:
  Planner(std::span<const SeenFrame> frames, Size picture, const CoverSettings& settings)
      : frames_(frames), picture_(picture), settings_(settings) {
    plan_.covers.resize(frames.size());
  }

  void add(Path path) {
    path.steps = without_shrinking(path.steps);
    for (size_t i = 0; i < path.steps.size(); ++i) {
      const Step& step = path.steps[i];
      cover(step.frame, step.box, step, 0);
      if (i > 0) bridge(path.steps[i - 1], step, path.is_sure);
    }
    hold(path, path.steps.front(), -1, Reason::appears);
    hold(path, path.steps.back(), 1, Reason::vanishes);
    if (!path.is_sure && path.steps.size() >= std::min(kWeakSightingsWorthChecking, frames_.size()))
      plan_.moments.push_back({path.steps.front().frame, path.steps.back().frame, Reason::unsure});
  }

  CoverPlan finish() {
    // A small blur keeps finer detail, so it must not be painted over a large one.
    for (std::vector<Box>& covers : plan_.covers) std::ranges::sort(covers, {}, &Box::area);
    std::vector<Moment> all = std::exchange(plan_.moments, {});
    std::ranges::sort(all, {},
                      [](const Moment& each) { return std::pair(each.first, each.reason); });
    std::map<Reason, size_t> latest;
    for (const Moment& moment : all) {
      Moment* same =
          latest.contains(moment.reason) ? &plan_.moments[latest[moment.reason]] : nullptr;
      if (same &&
          frames_[moment.first].seconds <= frames_[same->last].seconds + kGapWorthChecking) {
        same->last = std::max(same->last, moment.last);
      } else {
        latest[moment.reason] = plan_.moments.size();
        plan_.moments.push_back(moment);
      }
    }
    return std::move(plan_);
  }

 private:
  void cover(size_t frame, const Box& area, const Step& seen, double unseen_seconds) {
    const float margin =
        settings_.margin + kMarginASecond * std::min(static_cast<float>(unseen_seconds), 1.0F);
    plan_.covers[frame].push_back(padded(area, margin * side_of(seen.box)));
  }

  // Its speed in between is unknown, so the whole way is covered.
  void bridge(const Step& from, const Step& to, bool is_sure) {
    for (size_t frame = from.frame + 1; frame < to.frame; ++frame) {
      const double now = frames_[frame].seconds;
      cover(frame, enclosing(from.box, to.box), from,
            std::min(now - from.seconds, to.seconds - now));
    }
    if (is_sure && to.frame > from.frame + 1 && to.seconds - from.seconds > kGapWorthChecking)
      plan_.moments.push_back({from.frame + 1, to.frame - 1, Reason::missed});
  }

  // It may keep its speed, or stop anywhere on the way.
  void hold(const Path& path, const Step& end, int direction, Reason reason) {
    const double seconds = path.hold_seconds(settings_);
    size_t frame = end.frame + direction;  // Before the first, it wraps past the last.
    for (; frame < frames_.size() && is_within(end, frame, frames_[frame].seconds, seconds);
         frame += direction) {
      const double now = frames_[frame].seconds;
      cover(frame, enclosing(end.box, path.extrapolated(now)), end, std::abs(now - end.seconds));
    }
    // `frame` is the nearest one without a cover.
    if (path.is_sure && frame < frames_.size() && !is_at_edge(end.box))
      plan_.moments.push_back({std::min(frame, end.frame), std::max(frame, end.frame), reason});
  }

  bool is_at_edge(const Box& box) const {
    const Box near = padded(box, kReach * side_of(box));
    return near.left < 0 || near.top < 0 || near.right > static_cast<float>(picture_.width) ||
           near.bottom > static_cast<float>(picture_.height);
  }

  std::span<const SeenFrame> frames_;
  Size picture_;
  CoverSettings settings_;
  CoverPlan plan_;
};

}  // namespace

CoverPlan plan_covers(std::span<const SeenFrame> frames, Size picture,
                      const CoverSettings& settings) {
  Planner planner(frames, picture, settings);
  std::vector<Path> paths = link_paths(frames, settings);
  for (Path& path : paths) planner.add(std::move(path));
  CoverPlan plan = planner.finish();
  if (paths.empty() && !frames.empty())
    plan.moments.push_back({0, frames.size() - 1, Reason::nothing_found});
  return plan;
}

}  // namespace clnn::tool
