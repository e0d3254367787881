// GCC 15 sees uninitialised reads where a sort moves an empty std::optional.
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"

#include "engine/vision/poses.h"

#include <algorithm>

namespace clnn {
namespace {

// The tree that the limb maps follow, as (parent, child), every parent first.
constexpr std::pair<int, int> kLimbs[] = {{0, 1},  {1, 3},  {0, 2},   {2, 4},   {0, 5}, {5, 7},
                                          {7, 9},  {5, 11}, {11, 13}, {13, 15}, {0, 6}, {6, 8},
                                          {8, 10}, {6, 12}, {12, 14}, {14, 16}};
constexpr int kLimbCount = std::size(kLimbs);
constexpr float kSureJoint = 0.5F;
constexpr float kSameJointPixels = 20;
constexpr size_t kMaxPeople = 50;

using Pose = std::vector<Keypoint>;

class Maps : public PoseMaps {
 public:
  explicit Maps(const PoseMaps& maps) : PoseMaps(maps) {}

  int cells() const { return size.width * size.height; }
  float score(int cell, int joint) const { return heat[cell * kBodyJoints + joint]; }

  Keypoint keypoint(int cell, int joint) const {
    const auto [y, x] = std::div(cell, size.width);
    return {shifted({static_cast<float>(x) * stride, static_cast<float>(y) * stride}, offsets, cell,
                    joint, kBodyJoints),
            score(cell, joint)};
  }

  // Of the cell and its eight neighbours.
  int best_around(int cell, int joint) const {
    const auto [row, column] = std::div(cell, size.width);
    for (int y = std::max(row - 1, 0); y <= std::min(row + 1, size.height - 1); ++y) {
      for (int x = std::max(column - 1, 0); x <= std::min(column + 1, size.width - 1); ++x) {
        if (score(y * size.width + x, joint) > score(cell, joint)) cell = y * size.width + x;
      }
    }
    return cell;
  }

  Keypoint follow(Point from, std::span<const float> limbs, int limb, int joint) const {
    const Point guess = shifted(from, limbs, cell_at(from), limb, kLimbCount);
    return keypoint(best_around(cell_at(keypoint(cell_at(guess), joint).at), joint), joint);
  }

 private:
  int cell_at(Point point) const {
    const auto along = [&](float at, int count) {
      return static_cast<int>(
          std::clamp(std::round(at / stride), 0.0F, static_cast<float>(count - 1)));
    };
    return along(point.y, size.height) * size.width + along(point.x, size.width);
  }

  static Point shifted(Point point, std::span<const float> map, int cell, int channel, int count) {
    const float* shifts = &map[2 * cell * count + channel];
    return {point.x + shifts[count], point.y + shifts[0]};
  }
};

Pose grow_from(const Maps& maps, int cell, int root) {
  Pose pose(kBodyJoints, {.confidence = -1});
  pose[root] = maps.keypoint(cell, root);
  const auto reach = [&](int from, int to, std::span<const float> limbs, int limb) {
    if (pose[from].confidence >= 0 && pose[to].confidence < 0)
      pose[to] = maps.follow(pose[from].at, limbs, limb, to);
  };
  for (int limb = kLimbCount - 1; limb >= 0; --limb)
    reach(kLimbs[limb].second, kLimbs[limb].first, maps.backward, limb);
  for (int limb = 0; limb < kLimbCount; ++limb)
    reach(kLimbs[limb].first, kLimbs[limb].second, maps.forward, limb);
  return pose;
}

bool is_taken(const std::vector<Detection>& people, int joint, Point at) {
  return std::any_of(people.begin(), people.end(), [&](const Detection& person) {
    const Point theirs = person.keypoints[joint].at;
    return std::hypot(theirs.x - at.x, theirs.y - at.y) < kSameJointPixels;
  });
}

// Joints that belong to others count for nothing. The box holds the surer joints, with a margin.
Detection person_of(Pose pose, const std::vector<Detection>& others, float margin) {
  const Keypoint best = *std::ranges::max_element(pose, {}, &Keypoint::confidence);
  Detection person{.box = {best.at.x, best.at.y, best.at.x, best.at.y}};
  for (int joint = 0; joint < kBodyJoints; ++joint) {
    const auto [at, confidence] = pose[joint];
    if (!is_taken(others, joint, at)) person.score += confidence / kBodyJoints;
    if (confidence < kSureJoint * best.confidence) continue;
    person.box =
        enclosing(person.box, {at.x - margin, at.y - margin, at.x + margin, at.y + margin});
  }
  person.keypoints = std::move(pose);
  return person;
}

std::vector<Detection> find_several(const Maps& maps, float threshold) {
  std::vector<std::pair<int, int>> peaks;
  for (int cell = 0; cell < maps.cells(); ++cell) {
    for (int joint = 0; joint < kBodyJoints; ++joint) {
      if (maps.score(cell, joint) >= kSureJoint && maps.best_around(cell, joint) == cell)
        peaks.emplace_back(cell, joint);
    }
  }
  std::ranges::stable_sort(peaks, std::greater(),
                           [&](const auto& peak) { return maps.score(peak.first, peak.second); });
  std::vector<Detection> people;
  for (const auto& [cell, joint] : peaks) {
    if (people.size() == kMaxPeople) break;
    if (is_taken(people, joint, maps.keypoint(cell, joint).at)) continue;
    Detection person = person_of(grow_from(maps, cell, joint), people, maps.stride);
    if (person.score >= threshold) people.push_back(std::move(person));
  }
  std::ranges::stable_sort(people, std::greater(), &Detection::score);
  return people;
}

}  // namespace

std::vector<Detection> find_poses(const PoseMaps& pose_maps, float threshold) {
  const Maps maps(pose_maps);
  if (!maps.forward.empty()) {
    std::vector<Detection> people = find_several(maps, threshold);
    if (people.size() != 1) return people;
  }
  // For one person, each joint's best cell is surer than the way along the limbs.
  Pose pose;
  for (int joint = 0; joint < kBodyJoints; ++joint) {
    int best = 0;
    for (int cell = 1; cell < maps.cells(); ++cell) {
      if (maps.score(cell, joint) > maps.score(best, joint)) best = cell;
    }
    pose.push_back(maps.keypoint(best, joint));
  }
  const Detection person = person_of(std::move(pose), {}, maps.stride);
  return person.score >= threshold ? std::vector{person} : std::vector<Detection>{};
}

}  // namespace clnn
