#include "engine/vision/text_lines.h"

#include <algorithm>
#include <limits>
#include <numbers>

#include "engine/vision/placement.h"
#include "engine/vision/suppression.h"

namespace clnn {
namespace {

constexpr float kInkThreshold = 0.3F;
constexpr float kThinnestBlob = 3;
constexpr float kGrowth = 1.5F;  // Each side moves out by this, times area over perimeter.

// Clears the blob that holds (x, y), and returns the ends of its horizontal runs.
std::vector<Point> take_blob(std::vector<uint8_t>& ink, Size size, int x, int y) {
  std::vector<Point> ends;
  std::vector<std::pair<int, int>> seeds{{x, y}};
  while (!seeds.empty()) {
    const auto [column, line] = seeds.back();
    seeds.pop_back();
    uint8_t* row = &ink[line * size.width];
    if (!row[column]) continue;
    int first = column;
    int last = column;
    while (first > 0 && row[first - 1]) --first;
    while (last + 1 < size.width && row[last + 1]) ++last;
    std::fill(row + first, row + last + 1, 0);
    for (const int end : {first, last})
      ends.push_back({static_cast<float>(end), static_cast<float>(line)});
    for (const int next : {line - 1, line + 1}) {
      if (next < 0 || next == size.height) continue;
      const uint8_t* beside = &ink[next * size.width];
      const int start = std::max(first - 1, 0);
      for (int at = start; at <= std::min(last + 1, size.width - 1); ++at) {
        if (beside[at] && (at == start || !beside[at - 1])) seeds.emplace_back(at, next);
      }
    }
  }
  return ends;
}

std::vector<Point> convex_hull(std::vector<Point> points) {
  std::sort(points.begin(), points.end(),
            [](Point a, Point b) { return std::pair(a.x, a.y) < std::pair(b.x, b.y); });
  std::vector<Point> hull;
  for (int half = 0; half < 2; ++half) {
    const size_t start = hull.size();
    for (const Point point : points) {
      for (; hull.size() >= start + 2; hull.pop_back()) {
        const Point a = hull[hull.size() - 2];
        const Point b = hull.back();
        if ((b.x - a.x) * (point.y - a.y) > (b.y - a.y) * (point.x - a.x)) break;
      }
      hull.push_back(point);
    }
    hull.pop_back();
    std::reverse(points.begin(), points.end());
  }
  return hull;
}

// Axes that are turned by an angle.
struct Axes {
  explicit Axes(float angle) : cosine(std::cos(angle)), sine(std::sin(angle)) {}
  Point of(Point point) const {
    return {point.x * cosine + point.y * sine, point.y * cosine - point.x * sine};
  }

  float cosine;
  float sine;
};

// One of its sides lies along an edge of the hull. Its width is the side nearer to level.
RotatedBox smallest_box(const std::vector<Point>& hull) {
  constexpr float kFar = std::numeric_limits<float>::infinity();
  RotatedBox best;
  float least_area = kFar;
  for (size_t i = 0; i < hull.size(); ++i) {
    const Point next = hull[(i + 1) % hull.size()];
    const float angle = std::remainder(std::atan2(next.y - hull[i].y, next.x - hull[i].x),
                                       std::numbers::pi_v<float> / 2);
    const Axes axes(angle);
    Box around{kFar, kFar, -kFar, -kFar};
    for (const Point corner : hull) {
      const Point at = axes.of(corner);
      around = enclosing(around, {at.x, at.y, at.x, at.y});
    }
    if (around.area() >= least_area) continue;
    least_area = around.area();
    best = {Axes(-angle).of({(around.left + around.right) / 2, (around.top + around.bottom) / 2}),
            around.right - around.left, around.bottom - around.top, angle};
  }
  return best;
}

float mean_inside(std::span<const float> map, Size size, const RotatedBox& box) {
  const Box around = intersection(bounds(box), to_box({0, 0, size.width - 1, size.height - 1}));
  const Axes axes(box.angle);
  double sum = 0;
  int count = 0;
  for (long y = std::lround(around.top); y <= std::lround(around.bottom); ++y) {
    for (long x = std::lround(around.left); x <= std::lround(around.right); ++x) {
      const Point at =
          axes.of({static_cast<float>(x) - box.centre.x, static_cast<float>(y) - box.centre.y});
      if (2 * std::abs(at.x) > box.width + 1 || 2 * std::abs(at.y) > box.height + 1) continue;
      sum += map[y * size.width + x];
      ++count;
    }
  }
  return static_cast<float>(sum / std::max(count, 1));
}

}  // namespace

std::vector<Detection> find_text_lines(std::span<const float> map, Size size, float threshold) {
  std::vector<uint8_t> ink(map.size());
  std::transform(map.begin(), map.end(), ink.begin(), [](float p) { return p > kInkThreshold; });
  std::vector<Detection> lines;
  for (auto at = std::find(ink.begin(), ink.end(), 1);
       at != ink.end() && lines.size() < kMaxObjects; at = std::find(at, ink.end(), 1)) {
    const auto [y, x] = std::div(static_cast<int>(at - ink.begin()), size.width);
    RotatedBox box = smallest_box(convex_hull(take_blob(ink, size, x, y)));
    if (std::min(box.width, box.height) < kThinnestBlob) continue;
    const float score = mean_inside(map, size, box);
    if (score < threshold) continue;
    const float both_sides = kGrowth * box.width * box.height / (box.width + box.height);
    box.width += both_sides;
    box.height += both_sides;
    lines.push_back({.box = bounds(box), .score = score, .rotated = box});
  }
  return lines;
}

}  // namespace clnn
