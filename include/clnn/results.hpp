#pragma once

// What models find in a picture. Coordinates are pixels, and text is UTF-8.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "clnn/tensor.hpp"

#pragma GCC visibility push(default)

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

// A rectangle that is turned about its centre.
struct RotatedBox {
  Point centre;
  float width = 0;
  float height = 0;
  float angle = 0;  // In radians, clockwise on the screen.

  // Clockwise, from the one that is top left at angle 0.
  std::array<Point, 4> corners() const {
    const auto at = [&](float across, float down) {
      const float x = across * width / 2;
      const float y = down * height / 2;
      return Point{centre.x + x * std::cos(angle) - y * std::sin(angle),
                   centre.y + x * std::sin(angle) + y * std::cos(angle)};
    };
    return {at(-1, -1), at(1, -1), at(1, 1), at(-1, 1)};
  }
};

struct Keypoint {
  Point at;
  float confidence = 1;
};

// What a model's keypoints are. It may be empty.
struct Skeleton {
  std::vector<std::string> names;
  std::vector<std::pair<int, int>> edges;
};

// One value for each cell of a grid that is stretched over `area`.
template <typename Cell>
struct CellGrid {
  Box area;
  Size size;
  std::shared_ptr<const std::vector<Cell>> cells;  // Row by row, with no padding.
};

using Mask = CellGrid<uint8_t>;
using ValueGrid = CellGrid<float>;

// What the values of a grid mean.
enum class MapKind {
  depth,  // Relative inverse depth: larger is nearer.
  matte,  // Alpha, from 0 on the background to 1 on the subject.
};

constexpr const char* name_of(MapKind kind) { return kind == MapKind::depth ? "depth" : "matte"; }

struct Detection {
  Box box;  // For a rotated box, the upright one around it.
  float score = 0;
  int class_index = 0;
  std::optional<RotatedBox> rotated;
  std::vector<Keypoint> keypoints;
  std::optional<Mask> mask;  // 1 on the object, 0 elsewhere.
};

// What a second model says about an object or a frame: a class, a text, a value or an embedding.
struct Attribute {
  std::string name;   // Its key in the JSON. One object has each name once.
  std::string model;  // The model's file name, without the extension.
  std::string label;  // The class or the text; empty for an embedding.
  std::optional<int> label_id;
  std::optional<float> confidence;
  std::vector<float> embedding;  // L2-normalised, if there is one.
  std::optional<float> value;    // Such as an age. `label` then holds it as text.
  std::string settled;  // The vote of a track's readings so far. An EventReader fills it in.
};

// A class for each pixel of a frame or a region.
struct Segmentation {
  std::string model;
  Mask classes;
  std::shared_ptr<const std::vector<std::string>> labels;  // One for each class.
};

// A value for each pixel of a frame or a region.
struct ValueMap {
  std::string model;
  MapKind kind = MapKind::depth;
  ValueGrid values;
};

// One output of a model, as the model gave it.
struct RawTensor {
  std::string model;
  std::string name;
  std::string id;  // Upstream's tensor id, such as yolo-v8-out; else the name.
  std::shared_ptr<const HostTensor> value;
};

// What models say about a frame as a whole, or about one object.
struct Findings {
  std::vector<Attribute> attributes;
  std::vector<Segmentation> segmentations;
  std::vector<RawTensor> tensors;
  std::vector<ValueMap> maps;
};

}  // namespace clnn

#pragma GCC visibility pop
