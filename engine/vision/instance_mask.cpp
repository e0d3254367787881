#include "engine/vision/instance_mask.h"

#include <algorithm>

#include "engine/vision/placement.h"

namespace clnn {
namespace {

// The two cells that a pixel lies between.
struct Taps {
  int before = 0;
  int after = 0;
  float weight = 0;
};

struct Axis {
  int first_pixel = 0;
  int first_cell = 0;
  int cells = 0;
  std::vector<Taps> taps;  // For each pixel, in cells from the first.
};

Axis axis_between(float start, float end, int pixels, int cells) {
  const auto pixel_at = [&](float edge) {
    return static_cast<int>(std::ceil(std::clamp(edge, 0.0F, static_cast<float>(pixels))));
  };
  const float scale = static_cast<float>(cells) / static_cast<float>(pixels);
  Axis axis{pixel_at(start)};
  for (int pixel = axis.first_pixel; pixel < pixel_at(end); ++pixel) {
    const float at = std::clamp((static_cast<float>(pixel) + 0.5F) * scale - 0.5F, 0.0F,
                                static_cast<float>(cells - 1));
    const auto before = static_cast<int>(at);
    if (axis.taps.empty()) axis.first_cell = before;
    const int after = std::min(before + 1, cells - 1) - axis.first_cell;
    axis.taps.push_back({before - axis.first_cell, after, at - static_cast<float>(before)});
    axis.cells = after + 1;
  }
  return axis;
}

float blend(float a, float b, float weight) { return a + (b - a) * weight; }

}  // namespace

std::optional<Mask> instance_mask(const Prototypes& prototypes, std::span<const float> weights,
                                  const Box& box) {
  const Size size = prototypes.size;
  const Axis across = axis_between(box.left, box.right, prototypes.input.width, size.width);
  const Axis down = axis_between(box.top, box.bottom, prototypes.input.height, size.height);
  if (across.taps.empty() || down.taps.empty()) return {};

  std::vector<float> sums(static_cast<size_t>(across.cells) * down.cells);
  for (size_t map = 0; map < weights.size(); ++map) {
    for (int y = 0; y < down.cells; ++y) {
      const float* from =
          &prototypes
               .values[(map * size.height + down.first_cell + y) * size.width + across.first_cell];
      float* to = &sums[y * across.cells];
      for (int x = 0; x < across.cells; ++x) to[x] += weights[map] * from[x];
    }
  }

  const Size pixels{static_cast<int>(across.taps.size()), static_cast<int>(down.taps.size())};
  std::vector<uint8_t> inside(across.taps.size() * down.taps.size());
  uint8_t* to = inside.data();
  std::vector<float> row(across.cells);
  for (const Taps& y : down.taps) {
    for (int x = 0; x < across.cells; ++x)
      row[x] = blend(sums[y.before * across.cells + x], sums[y.after * across.cells + x], y.weight);
    for (const Taps& x : across.taps) *to++ = blend(row[x.before], row[x.after], x.weight) > 0;
  }
  return Mask{to_box({across.first_pixel, down.first_pixel, pixels.width, pixels.height}), pixels,
              std::make_shared<const std::vector<uint8_t>>(std::move(inside))};
}

}  // namespace clnn
