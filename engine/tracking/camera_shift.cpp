#include "engine/tracking/camera_shift.h"

#include <cmath>
#include <vector>

namespace clnn {
namespace {

constexpr size_t kMostVoters = 16;
constexpr size_t kMostOffsets = 10;     // For each voter.
constexpr float kLargestShift = 0.25F;  // Of the picture's longer side.
constexpr float kLargestResize = 1.3F;
// A box agrees with a shift that puts it within this share of its size from a detection.
constexpr float kAgreement = 0.45F;
// A shift must explain this many more boxes than a camera that stands still.
constexpr float kLeastAdvantage = 1.5F;
// The camera's share of a small common shift. The rest is the detector's noise.
constexpr float kSmallShiftShare = 0.2F;
constexpr size_t kLeastSmallShiftVoters = 4;

float squared_length(Point offset) { return offset.x * offset.x + offset.y * offset.y; }

// A predicted box, and the shifts that would put it on a detection of its size.
struct Voter {
  Voter(const Box& box, std::span<const Box> seen, float reach)
      : tolerance{kAgreement * box.width(), kAgreement * box.height()} {
    for (const Box& other : seen) {
      const Point offset{other.centre().x - box.centre().x, other.centre().y - box.centre().y};
      if (squared_length(offset) <= reach * reach &&
          std::max(other.height(), box.height()) <=
              kLargestResize * std::min(other.height(), box.height())) {
        offsets.push_back(offset);
      }
    }
    if (offsets.size() <= kMostOffsets) return;
    std::ranges::nth_element(offsets, offsets.begin() + kMostOffsets, {}, squared_length);
    offsets.resize(kMostOffsets);
  }

  // From 0 to 1, and the offset that gave it.
  std::pair<float, Point> agreement(Point shift) const {
    std::pair<float, Point> best{};
    for (const Point offset : offsets) {
      const float closeness = 1 - squared_length({(offset.x - shift.x) / tolerance.x,
                                                  (offset.y - shift.y) / tolerance.y});
      if (closeness > best.first) best = {closeness, offset};
    }
    return best;
  }

  Point tolerance;
  std::vector<Point> offsets;
};

float support_for(Point shift, std::span<const Voter> voters) {
  float sum = 0;
  for (const Voter& voter : voters) sum += voter.agreement(shift).first;
  return sum;
}

float median(std::vector<float>& values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

std::optional<Point> camera_shift(std::span<const Box> predicted, std::span<const Box> seen,
                                  Size picture) {
  const float reach = kLargestShift * static_cast<float>(std::max(picture.width, picture.height));
  std::vector<Voter> voters;
  const size_t count = std::min(predicted.size(), kMostVoters);
  for (size_t i = 0; i < count; ++i) {
    voters.emplace_back(predicted[i * predicted.size() / count], seen, reach);
  }

  Point best;
  bool has_jumped = false;
  float to_beat = support_for(best, voters) + kLeastAdvantage;
  for (const Voter& voter : voters) {
    if (to_beat >= static_cast<float>(count)) break;
    for (const Point offset : voter.offsets) {
      const float support = support_for(offset, voters);
      if (support <= to_beat) continue;
      best = offset;
      to_beat = support;
      has_jumped = true;
    }
  }

  std::vector<float> across;
  std::vector<float> down;
  for (const Voter& voter : voters) {
    const auto [closeness, offset] = voter.agreement(best);
    if (closeness == 0) continue;
    across.push_back(offset.x);
    down.push_back(offset.y);
  }
  if (across.size() < 2 || 2 * across.size() <= count) return {};
  if (has_jumped) return Point{median(across), median(down)};
  if (across.size() < kLeastSmallShiftVoters) return {};
  return Point{kSmallShiftShare * median(across), kSmallShiftShare * median(down)};
}

}  // namespace clnn
