#include "engine/vision/suppression.h"

#include <algorithm>
#include <numeric>

namespace clnn {
namespace {

// The covariance of points that fill a rotated box evenly.
struct Spread {
  explicit Spread(const RotatedBox& box) {
    const double along = box.width * box.width / 12.0;
    const double across = box.height * box.height / 12.0;
    const double cosine = std::cos(box.angle);
    const double sine = std::sin(box.angle);
    xx = along * cosine * cosine + across * sine * sine;
    yy = along * sine * sine + across * cosine * cosine;
    xy = (along - across) * cosine * sine;
  }
  double determinant() const { return xx * yy - xy * xy; }

  double xx;
  double yy;
  double xy;
};

// One less the Hellinger distance of the boxes as Gaussians, which is what detectors of turned
// boxes are trained on, and what their thresholds are meant for.
float gaussian_overlap(const RotatedBox& a, const RotatedBox& b) {
  const Spread first(a);
  const Spread second(b);
  Spread sum = first;
  sum.xx += second.xx;
  sum.yy += second.yy;
  sum.xy += second.xy;
  const double x = a.centre.x - b.centre.x;
  const double y = a.centre.y - b.centre.y;
  const double apart = (sum.yy * x * x - 2 * sum.xy * x * y + sum.xx * y * y) / sum.determinant();
  const double alike =
      std::sqrt(4 * std::sqrt(first.determinant() * second.determinant()) / sum.determinant());
  return static_cast<float>(1 - std::sqrt(std::fmax(1 - alike * std::exp(-apart / 4), 0.0)));
}

float overlap(const Detection& a, const Detection& b) {
  const float upright = intersection_over_union(a.box, b.box);
  return upright > 0 && a.rotated && b.rotated ? gaussian_overlap(*a.rotated, *b.rotated) : upright;
}

}  // namespace

std::vector<size_t> suppress_overlaps(std::span<const Detection> candidates, Overlap allowed) {
  std::vector<size_t> order(candidates.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return candidates[a].score > candidates[b].score; });
  std::vector<size_t> kept;
  std::vector<size_t> rivals;
  for (const size_t at : order) {
    if (kept.size() == kMaxObjects) break;
    const auto covers = [&](size_t better) {
      return (allowed.across_classes ||
              candidates[better].class_index == candidates[at].class_index) &&
             overlap(candidates[better], candidates[at]) > allowed.iou_threshold;
    };
    const bool keep = std::ranges::none_of(rivals, covers);
    if (keep) kept.push_back(at);
    // As in Ultralytics, whose thresholds count on it, a rotated box that is dropped still
    // suppresses.
    if (keep || candidates[at].rotated) rivals.push_back(at);
  }
  return kept;
}

}  // namespace clnn
