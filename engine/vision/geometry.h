#pragma once

#include <algorithm>

namespace clnn {

struct Size {
  int width = 0;
  int height = 0;
  bool operator==(const Size&) const = default;
};

struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
  bool operator==(const Rect&) const = default;
};

struct Point {
  float x = 0;
  float y = 0;
};

// Edges, in pixels: the picture's top-left corner is (0, 0).
struct Box {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;

  float width() const { return right - left; }
  float height() const { return bottom - top; }
  Point centre() const { return {(left + right) / 2, (top + bottom) / 2}; }
  float area() const { return std::max(width(), 0.0F) * std::max(height(), 0.0F); }
};

// Where an object was at some time.
struct TimedBox {
  double seconds = 0;
  Box box;
};

inline Box shifted(const Box& box, Point by) {
  return {box.left + by.x, box.top + by.y, box.right + by.x, box.bottom + by.y};
}

inline Box intersection(const Box& a, const Box& b) {
  return {std::max(a.left, b.left), std::max(a.top, b.top), std::min(a.right, b.right),
          std::min(a.bottom, b.bottom)};
}

// The smallest box that holds both.
inline Box enclosing(const Box& a, const Box& b) {
  return {std::min(a.left, b.left), std::min(a.top, b.top), std::max(a.right, b.right),
          std::max(a.bottom, b.bottom)};
}

inline float intersection_over_union(const Box& a, const Box& b) {
  const float common = intersection(a, b).area();
  return common > 0 ? common / (a.area() + b.area() - common) : 0;
}

// What must be done to the stored picture to show it upright: an optional left-right mirror, then
// clockwise quarter turns.
struct Orientation {
  bool mirrored = false;
  int quarter_turns = 0;
};

}  // namespace clnn
