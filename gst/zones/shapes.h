#pragma once

#include <span>

#include "clnn/results.hpp"

namespace clnn::gst {

// Twice the area of the triangle. It is positive if `p` is to the right of someone who walks from
// `a` to `b` on the screen.
double side_of(Point a, Point b, Point p);
float distance(Point a, Point b);
double distance_to_outline(std::span<const Point> corners, Point p);
// The outline belongs to the polygon, so that one drawn to the picture's edge holds a cut-off box.
bool polygon_contains(std::span<const Point> corners, Point p);
// `share` of the way from `a` to `b`.
Point between(Point a, Point b, double share);

inline Point stretched(Point point, Point factors) {
  return {point.x * factors.x, point.y * factors.y};
}

}  // namespace clnn::gst
