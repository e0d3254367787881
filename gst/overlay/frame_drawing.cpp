#include "gst/overlay/frame_drawing.h"

#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "gst/meta/remap.h"
#include "gst/overlay/polygons.h"

namespace clnn::gst {
namespace {

constexpr size_t kClasses = 256;
constexpr float kZoneOpacity = 0.18F;
// The key leaves out classes with less of the mask.
constexpr size_t kKeyFraction = 500;

std::string class_name(const Segmentation& found, size_t index) {
  return found.labels && index < found.labels->size() ? (*found.labels)[index] : "";
}

// Class 0 may well be a thing, such as a road.
bool starts_with_background(const Segmentation& found) {
  const OwnedString lower(g_ascii_strdown(class_name(found, 0).c_str(), -1));
  const std::string_view name = lower.get();
  return name.empty() || name == "0" || name.find("background") != std::string_view::npos;
}

// The palette, then a deeper and a paler round of it.
Color class_color(size_t index) {
  const Color base = palette_color(index);
  const size_t round = index / 10 % 3;
  const auto shade = [&](int level) {
    return static_cast<uint8_t>(round == 0   ? level
                                : round == 1 ? level * level / 255
                                             : 128 + level / 2);
  };
  return {shade(base.red), shade(base.green), shade(base.blue)};
}

Color zone_color(const ZoneState& zone) {
  if (zone.crowded.value_or(false)) return {255, 110, 110};
  return zone.color.value_or(zone.kind == ZoneState::Kind::zone ? Color{70, 200, 255}
                                                                : Color{255, 225, 60});
}

bool can_draw(const ZoneState& zone) { return zone.drawn && zone.points.size() >= 2; }

// A unit vector towards the side that a crossing in direction 1 ends on.
Point forward_of(const ZoneState& tripwire) {
  const float x = tripwire.points[1].x - tripwire.points[0].x;
  const float y = tripwire.points[1].y - tripwire.points[0].y;
  const float length = std::max(std::hypot(x, y), 1e-6F);
  return {-y / length, x / length};
}

void draw_arrow(Scene& scene, const ZoneState& tripwire, float width, Paint paint) {
  const Point way = forward_of(tripwire);
  const Affine place{{way.x * width, way.y * width},
                     {-way.y * width, way.x * width},
                     {(tripwire.points[0].x + tripwire.points[1].x) / 2,
                      (tripwire.points[0].y + tripwire.points[1].y) / 2}};
  scene.line(place({0, 0}), place({5, 0}), width, paint);
  fill_polygon(scene, std::array{place({9, 0}), place({4.5F, 2.5F}), place({4.5F, -2.5F})}, paint);
}

std::string tripwire_counts(const ZoneState& tripwire, const UprightView& view) {
  constexpr std::array kArrows{"→", "↓", "←", "↑"};
  const Point way = view.shown_direction(forward_of(tripwire));
  const auto quarter = std::lround(std::atan2(way.y, way.x) / (std::numbers::pi / 2));
  return fmt::format("{}  {} {}  {} {}", tripwire.id, kArrows[quarter & 3], tripwire.forward,
                     kArrows[(quarter + 2) & 3], tripwire.backward);
}

}  // namespace

void draw_segmentations(Scene& scene, const Findings& findings, const Style& style) {
  if (style.mask_opacity == 0) return;
  for (const Segmentation& found : findings.segmentations) {
    std::array<Paint, kClasses> paints;
    for (size_t index = 0; index < kClasses; ++index) {
      paints[index] = {class_color(index), style.mask_opacity};
    }
    if (starts_with_background(found)) paints[0].opacity = 0;
    scene.cells(found.classes, found.classes.area, paints, static_cast<float>(style.line_width));
  }
}

void caption_frame(Captions& captions, const Findings& findings, const Style& style) {
  for (const Attribute& attribute : findings.attributes) {
    if (attribute.label.empty()) continue;
    captions.add_to_corner(
        with_confidence(attribute.label, style.confidence ? attribute.confidence : std::nullopt),
        {kDark, 0.75F});
  }
  for (const Segmentation& found : findings.segmentations) {
    if (style.mask_opacity == 0 || !found.classes.cells) continue;
    std::array<size_t, kClasses> counts{};
    for (const uint8_t cell : *found.classes.cells) ++counts[cell];
    for (size_t index = starts_with_background(found) ? 1 : 0; index < kClasses; ++index) {
      if (counts[index] * kKeyFraction <= found.classes.cells->size()) continue;
      captions.add_to_corner(class_name(found, index), {class_color(index)});
    }
  }
}

void draw_zones(Scene& scene, std::span<const ZoneState> zones, const Style& style) {
  for (const ZoneState& zone : zones) {
    if (!can_draw(zone)) continue;
    const Paint paint{zone_color(zone)};
    const auto width = static_cast<float>(zone.thickness.value_or(style.line_width));
    if (zone.kind == ZoneState::Kind::tripwire) {
      const float bold = zone.thickness ? width : 1.5F * width;
      scene.line(zone.points[0], zone.points[1], bold, paint);
      draw_arrow(scene, zone, bold, paint);
      continue;
    }
    fill_polygon(scene, zone.points, {paint.color, kZoneOpacity});
    outline_polygon(scene, zone.points, width, paint);
  }
}

void caption_zones(Captions& captions, std::span<const ZoneState> zones) {
  const UprightView& view = captions.view();
  const Box picture = box_of(view.picture());
  for (const ZoneState& zone : zones) {
    if (!can_draw(zone)) continue;
    const Point top = view.shown(*std::ranges::min_element(
        zone.points, {}, [&](Point point) { return view.shown(point).y; }));
    const float x = std::clamp(top.x, 0.0F, picture.right);
    const float y = std::clamp(top.y, 0.0F, picture.bottom);
    captions.add_beside(
        {x, y, x, y},
        zone.kind == ZoneState::Kind::tripwire
            ? tripwire_counts(zone, view)
            : fmt::format("{}  {} inside · {} entered{}", zone.id, zone.inside, zone.entered,
                          zone.crowded.value_or(false) ? " · crowded" : ""),
        zone_color(zone));
  }
}

}  // namespace clnn::gst
