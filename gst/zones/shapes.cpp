#include "gst/zones/shapes.h"

#include <cmath>
#include <limits>
#include <utility>

namespace clnn::gst {
namespace {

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

}  // namespace

double side_of(Point a, Point b, Point p) {
  return double{b.x - a.x} * (p.y - a.y) - double{b.y - a.y} * (p.x - a.x);
}

float distance(Point a, Point b) { return std::hypot(b.x - a.x, b.y - a.y); }

double distance_to_outline(std::span<const Point> corners, Point p) {
  double least = std::numeric_limits<double>::infinity();
  Point from = corners.back();
  for (const Point to : corners) {
    least = std::min(least, distance_to_edge(std::exchange(from, to), to, p));
  }
  return least;
}

bool polygon_contains(std::span<const Point> corners, Point p) {
  bool inside = false;
  Point a = corners.back();
  for (const Point b : corners) {
    const double side = side_of(a, b, p);
    if (side == 0 && distance_to_edge(a, b, p) < 1e-3) return true;
    if ((a.y > p.y) != (b.y > p.y) && (side > 0) == (b.y > a.y)) inside = !inside;
    a = b;
  }
  return inside;
}

Point between(Point a, Point b, double share) {
  return {static_cast<float>(a.x + share * (b.x - a.x)),
          static_cast<float>(a.y + share * (b.y - a.y))};
}

}  // namespace clnn::gst
