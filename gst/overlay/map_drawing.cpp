#include "gst/overlay/map_drawing.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace clnn::gst {
namespace {

constexpr int kTopLevel = 255;

// Evenly spaced, and each lighter than the last, so that the order survives in grey.
constexpr auto kDepthStops = std::to_array<Color>(
    {{8, 10, 60}, {84, 28, 150}, {190, 50, 130}, {245, 115, 60}, {252, 195, 70}, {255, 250, 200}});

Color depth_color(int level) {
  const int position = level * static_cast<int>(kDepthStops.size() - 1);
  const size_t stop = std::min<size_t>(position / kTopLevel, kDepthStops.size() - 2);
  const int part = position - static_cast<int>(stop) * kTopLevel;
  const auto mixed = [&](uint8_t Color::* channel) {
    return static_cast<uint8_t>(
        (kDepthStops[stop].*channel * (kTopLevel - part) + kDepthStops[stop + 1].*channel * part) /
        kTopLevel);
  };
  return {mixed(&Color::red), mixed(&Color::green), mixed(&Color::blue)};
}

bool has_values(const ValueMap& map) { return map.values.cells && !map.values.cells->empty(); }

Mask levels_of(const ValueMap& map) {
  const std::vector<float>& values = *map.values.cells;
  const auto [least, most] = map.kind == MapKind::depth ? std::ranges::minmax(values)
                                                        : std::ranges::minmax_result<float>{0, 1};
  const float scale = most > least ? kTopLevel / (most - least) : 0;
  std::vector<uint8_t> levels(values.size());
  std::ranges::transform(values, levels.begin(), [scale, least = least](float value) {
    const float level = (value - least) * scale + 0.5F;
    return static_cast<uint8_t>(level > 0 ? std::min(level, float{kTopLevel}) : 0);  // Also NaN.
  });
  return {map.values.area, map.values.size,
          std::make_shared<const std::vector<uint8_t>>(std::move(levels))};
}

}  // namespace

void draw_maps(Scene& scene, const Findings& findings, const Style& style, bool with_mattes) {
  if (style.mask_opacity == 0) return;
  for (const ValueMap& map : findings.maps) {
    if (!has_values(map) || (map.kind == MapKind::matte && !with_mattes)) continue;
    std::array<Paint, kTopLevel + 1> paints;
    for (int level = 0; level <= kTopLevel; ++level) {
      paints[level] =
          map.kind == MapKind::depth
              ? Paint{depth_color(level), style.mask_opacity}
              : Paint{palette_color(0), style.mask_opacity * static_cast<float>(level) / kTopLevel};
    }
    scene.levels(levels_of(map), paints);
  }
}

std::vector<Mask> mattes_of(const Findings& frame, std::span<const Object> objects) {
  std::vector<Mask> mattes;
  const auto add = [&](const Findings& findings) {
    for (const ValueMap& map : findings.maps) {
      if (map.kind == MapKind::matte && has_values(map)) mattes.push_back(levels_of(map));
    }
  };
  add(frame);
  for (const Object& object : objects) add(object.findings);
  return mattes;
}

}  // namespace clnn::gst
