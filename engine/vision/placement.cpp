#include "engine/vision/placement.h"

#include <cmath>
#include <utility>

namespace clnn {
namespace {

// The families were trained with sizes that are rounded in different ways, and each keeps its own.
Rect fit(double width, double height, const Recipe& recipe) {
  constexpr double kLargestSide = 1 << 24;
  const Size input = recipe.input;
  const auto whole = [&](double size) {
    return static_cast<int>(std::clamp(size + 1e-6, 1.0, kLargestSide));
  };
  const auto centred = [&](double scale) {
    const auto side = [&](double size) {
      return whole(recipe.truncates ? size : std::nearbyint(size));
    };
    const Size size{side(width * scale), side(height * scale)};
    // The shifts round down, also where a crop makes the margin negative.
    return Rect{(input.width - size.width) >> 1, (input.height - size.height) >> 1, size.width,
                size.height};
  };
  const auto top_left = [&](double scale) {
    return Rect{0, 0, whole(width * scale), whole(height * scale)};
  };
  const double across = input.width / width;
  const double down = input.height / height;
  switch (recipe.resize) {
    case ResizeMode::stretch: break;
    case ResizeMode::letterbox: return centred(std::min(across, down));
    case ResizeMode::letterbox_top_left: return top_left(std::min(across, down));
    case ResizeMode::crop: return centred(std::max(across, down) / recipe.crop_fraction);
    case ResizeMode::shrink: return top_left(std::min({across, down, 1.0}));
    case ResizeMode::shrink_to_multiple: {
      constexpr double kRoundedAway = kSideMultiple / 2.0;
      const double scale = std::min(
          {(input.width + kRoundedAway) / width, (input.height + kRoundedAway) / height, 1.0});
      const auto side = [&](double size, int limit) {
        return std::min(whole(std::nearbyint(size * scale / kSideMultiple)) * kSideMultiple, limit);
      };
      return {0, 0, side(width, input.width), side(height, input.height)};
    }
    case ResizeMode::height:
      return {0, 0, std::min(whole(std::ceil(width * down - 1e-6)), input.width), input.height};
  }
  return {0, 0, input.width, input.height};
}

// a x + b y + c, for a point (x, y) of the input.
using Linear = std::array<double, 3>;

Linear one_minus(const Linear& f) { return {-f[0], -f[1], 1 - f[2]}; }

// From 0 to 1 across the picture, and down it.
std::pair<Linear, Linear> fractions_of(const Rect& picture) {
  return {{1.0 / picture.width, 0, -1.0 * picture.x / picture.width},
          {0, 1.0 / picture.height, -1.0 * picture.y / picture.height}};
}

// The cells along one axis of a mask whose centres lie in the picture.
struct CellRun {
  int first = 0;
  int count = 0;
  float start = 0;  // In the input's pixels.
  float end = 0;
};

CellRun cells_inside(float start, float end, int cells, int picture_start, int picture_size) {
  const float cell = (end - start) / static_cast<float>(cells);
  const auto edge = [&](int pixel) {
    return std::clamp(static_cast<int>(std::lround((static_cast<float>(pixel) - start) / cell)), 0,
                      cells);
  };
  const int first = edge(picture_start);
  const int last = edge(picture_start + picture_size);
  return {first, last - first, start + static_cast<float>(first) * cell,
          start + static_cast<float>(last) * cell};
}

RotatedBox rotated_in_frame(const Placement& placement, const RotatedBox& in_input) {
  std::array<Point, 4> corners = in_input.corners();
  for (Point& corner : corners) corner = to_frame(placement, corner);
  const Point along{corners[1].x - corners[0].x, corners[1].y - corners[0].y};
  return {to_frame(placement, in_input.centre), std::hypot(along.x, along.y),
          std::hypot(corners[3].x - corners[0].x, corners[3].y - corners[0].y),
          std::atan2(along.y, along.x)};
}

template <typename Cell>
std::optional<CellGrid<Cell>> grid_in_frame(const Placement& placement,
                                            const CellGrid<Cell>& in_input) {
  const auto& [area, size, cells] = in_input;
  const Rect& picture = placement.picture;
  const CellRun columns = cells_inside(area.left, area.right, size.width, picture.x, picture.width);
  const CellRun rows = cells_inside(area.top, area.bottom, size.height, picture.y, picture.height);
  if (columns.count <= 0 || rows.count <= 0) return {};

  // For each step along an axis of the frame, how far into the source's cells it leads.
  const auto steps = [&](float from_x, float from_y) {
    const CellRun& run = from_x != 0 ? columns : rows;
    const int stride = from_x != 0 ? 1 : in_input.size.width;
    std::vector<int> offsets(run.count);
    for (int i = 0; i < run.count; ++i)
      offsets[i] = (run.first + (from_x + from_y > 0 ? i : run.count - 1 - i)) * stride;
    return offsets;
  };
  const std::vector<int> across = steps(placement.to_frame[0], placement.to_frame[1]);
  const std::vector<int> down = steps(placement.to_frame[3], placement.to_frame[4]);
  std::vector<Cell> moved(across.size() * down.size());
  Cell* to = moved.data();
  for (const int row : down) {
    for (const int column : across) *to++ = (*cells)[row + column];
  }
  return CellGrid<Cell>{to_frame(placement, Box{columns.start, rows.start, columns.end, rows.end}),
                        {static_cast<int>(across.size()), static_cast<int>(down.size())},
                        std::make_shared<const std::vector<Cell>>(std::move(moved))};
}

}  // namespace

Placement place(const Rect& region, Orientation orientation, double pixel_aspect,
                const Recipe& recipe) {
  const int turns = orientation.quarter_turns & 3;
  double width = region.width * pixel_aspect;
  double height = region.height;
  if (turns % 2 == 1) std::swap(width, height);
  const Rect picture = fit(width, height, recipe);

  // First in the upright picture, then in the stored one.
  auto [across, down] = fractions_of(picture);
  for (int turn = 0; turn < turns; ++turn) down = one_minus(std::exchange(across, down));
  if (orientation.mirrored) across = one_minus(across);

  Placement placement{region, picture};
  for (size_t i = 0; i < 3; ++i) {
    placement.to_frame[i] = static_cast<float>(across[i] * region.width + (i == 2 ? region.x : 0));
    placement.to_frame[3 + i] =
        static_cast<float>(down[i] * region.height + (i == 2 ? region.y : 0));
  }
  return placement;
}

Placement place_rotated(const RotatedBox& rotated, const Rect& region, bool mirrored,
                        const Recipe& recipe) {
  Placement placement{region, fit(rotated.width, rotated.height, recipe)};
  auto [across, down] = fractions_of(placement.picture);
  if (mirrored) down = one_minus(down);
  const auto [origin, right, opposite, below] = rotated.corners();
  for (size_t i = 0; i < 3; ++i) {
    placement.to_frame[i] =
        static_cast<float>(across[i] * (right.x - origin.x) + down[i] * (below.x - origin.x) +
                           (i == 2 ? origin.x : 0));
    placement.to_frame[3 + i] =
        static_cast<float>(across[i] * (right.y - origin.y) + down[i] * (below.y - origin.y) +
                           (i == 2 ? origin.y : 0));
  }
  return placement;
}

Placement relative_to(Placement placement, int x, int y) {
  placement.region.x -= x;
  placement.region.y -= y;
  placement.to_frame[2] -= static_cast<float>(x);
  placement.to_frame[5] -= static_cast<float>(y);
  return placement;
}

Point to_frame(const Placement& placement, Point in_input) {
  const auto& m = placement.to_frame;
  return {m[0] * in_input.x + m[1] * in_input.y + m[2],
          m[3] * in_input.x + m[4] * in_input.y + m[5]};
}

Box to_frame(const Placement& placement, const Box& in_input) {
  const Point a = to_frame(placement, Point{in_input.left, in_input.top});
  const Point b = to_frame(placement, Point{in_input.right, in_input.bottom});
  return intersection(
      {std::min(a.x, b.x), std::min(a.y, b.y), std::max(a.x, b.x), std::max(a.y, b.y)},
      to_box(placement.region));
}

std::optional<Mask> to_frame(const Placement& placement, const Mask& in_input) {
  return grid_in_frame(placement, in_input);
}

std::optional<ValueGrid> to_frame(const Placement& placement, const ValueGrid& in_input) {
  return grid_in_frame(placement, in_input);
}

Detection to_frame(const Placement& placement, Detection in_input) {
  Detection found = std::move(in_input);
  found.box = to_frame(placement, found.box);
  if (found.rotated) found.rotated = rotated_in_frame(placement, *found.rotated);
  if (found.mask) found.mask = to_frame(placement, *found.mask);
  for (Keypoint& keypoint : found.keypoints) keypoint.at = to_frame(placement, keypoint.at);
  return found;
}

Box bounds(const RotatedBox& rotated) {
  const auto [a, b, c, d] = rotated.corners();
  return {std::min({a.x, b.x, c.x, d.x}), std::min({a.y, b.y, c.y, d.y}),
          std::max({a.x, b.x, c.x, d.x}), std::max({a.y, b.y, c.y, d.y})};
}

}  // namespace clnn
