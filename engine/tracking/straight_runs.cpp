#include "engine/tracking/straight_runs.h"

#include <cmath>

#include "engine/tracking/assignment.h"
#include "engine/tracking/track.h"

namespace clnn {
namespace {

// With more pairs than this, chance would put any box in a line with two others.
constexpr size_t kMostPairs = 40'000;
constexpr size_t kMostNeighbours = 8;
constexpr float kLongestStep = 0.4F;       // Of the picture's longer side.
constexpr float kFastestRun = 3.0F;        // The same, per second.
constexpr float kRunResize = 1.5F;         // From one box to the next.
constexpr float kSizeTolerance = 0.35F;    // Of the first box's place, in sizes of the box,
constexpr float kAlongTolerance = 0.3F;    // and in lengths of the step, along it
constexpr float kAcrossTolerance = 0.05F;  // and across it.

float ratio(float a, float b) { return std::max(a, b) / std::min(a, b); }

float resize_between(const Box& a, const Box& b) {
  return std::max(ratio(a.width(), b.width()), ratio(a.height(), b.height()));
}

// The last two boxes of a possible run.
struct Step {
  int second;
  int third;
  Box from;
  Point velocity;
  float length;
};

std::vector<Step> possible_steps(std::span<const TimedBox> earlier, double time,
                                 std::span<const Box> seen, Size picture) {
  const auto side = static_cast<float>(std::max(picture.width, picture.height));
  std::vector<Step> all;
  std::vector<Step> steps;
  for (int third = 0; third < std::ssize(seen); ++third) {
    steps.clear();
    for (int second = 0; second < std::ssize(earlier); ++second) {
      const auto seconds = static_cast<float>(time - earlier[second].seconds);
      const Box from = completed(earlier[second].box, seen[third], picture);
      const Box to = completed(seen[third], from, picture);
      const Point way{to.centre().x - from.centre().x, to.centre().y - from.centre().y};
      const float length = std::sqrt(way.x * way.x + way.y * way.y);
      if (length < side * std::min(kLongestStep, kFastestRun * seconds) &&
          resize_between(from, to) <= kRunResize) {
        steps.push_back({second, third, from, {way.x / seconds, way.y / seconds}, length});
      }
    }
    std::ranges::sort(steps, {}, &Step::length);
    all.insert(all.end(), steps.begin(),
               steps.begin() + static_cast<int>(std::min(steps.size(), kMostNeighbours)));
  }
  return all;
}

// Below 1 if the step continues from `first`, which was seen so many seconds before its start.
float misfit(const Step& step, const Box& first, float seconds) {
  const Point way{step.velocity.x * seconds, step.velocity.y * seconds};
  const float length = std::hypot(way.x, way.y);
  const Point heading = length > 0 ? Point{way.x / length, way.y / length} : Point{1, 0};
  const Point error{first.centre().x + way.x - step.from.centre().x,
                    first.centre().y + way.y - step.from.centre().y};
  const float slack = kSizeTolerance * std::sqrt(step.from.area());
  return std::hypot(
      (error.x * heading.x + error.y * heading.y) / (slack + kAlongTolerance * length),
      (error.x * heading.y - error.y * heading.x) / (slack + kAcrossTolerance * length));
}

}  // namespace

std::vector<StraightRun> find_straight_runs(std::span<const TimedBox> earlier, double time,
                                            std::span<const Box> seen, Size picture) {
  if (earlier.size() < 2 || earlier.size() * seen.size() > kMostPairs) return {};
  const std::vector<Step> steps = possible_steps(earlier, time, seen, picture);
  double oldest = time;
  std::vector<Box> firsts;
  for (const auto& [seconds, box] : earlier) {
    oldest = std::min(oldest, seconds);
    firsts.push_back(box);
  }
  std::vector<Box> ways_back;
  for (const Step& step : steps) {
    const auto seconds = static_cast<float>(oldest - earlier[step.second].seconds);
    ways_back.push_back(enclosing(
        step.from, shifted(step.from, {step.velocity.x * seconds * (1 + kAlongTolerance),
                                       step.velocity.y * seconds * (1 + kAlongTolerance)})));
  }

  std::vector<std::pair<float, StraightRun>> runs;
  for (const auto& [index, first] : overlapping_pairs(ways_back, firsts)) {
    const Step& step = steps[index];
    const auto seconds = static_cast<float>(earlier[step.second].seconds - earlier[first].seconds);
    const Box box = completed(firsts[first], step.from, picture);
    if (seconds <= 0 || resize_between(box, step.from) > kRunResize) continue;
    const float error = misfit(step, box, seconds);
    // Objects that follow each other also form runs with longer steps, so short ones go first.
    const float cost = error + step.length / std::sqrt(step.from.area());
    if (error < 1) runs.push_back({cost, {first, step.second, step.third}});
  }
  std::ranges::stable_sort(runs, {}, &std::pair<float, StraightRun>::first);

  std::vector<StraightRun> chosen;
  std::vector<bool> used_earlier(earlier.size());
  std::vector<bool> used_seen(seen.size());
  for (const auto& [cost, run] : runs) {
    if (used_earlier[run.first] || used_earlier[run.second] || used_seen[run.third]) continue;
    used_earlier[run.first] = used_earlier[run.second] = used_seen[run.third] = true;
    chosen.push_back(run);
  }
  return chosen;
}

}  // namespace clnn
