#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/vision/geometry.h"

// What models find in a picture.

namespace clnn {

// A rectangle that is turned about its centre.
struct TurnedBox {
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
  Box box;  // For a turned box, the upright one around it.
  float score = 0;
  int class_index = 0;
  std::optional<TurnedBox> turned;
  std::vector<Keypoint> keypoints;
  std::optional<Mask> mask;  // 1 on the object, 0 elsewhere.
};

}  // namespace clnn
