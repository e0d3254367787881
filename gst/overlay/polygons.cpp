#include "gst/overlay/polygons.h"

#include <cairo.h>

#include <algorithm>
#include <cmath>

#include "engine/base/shape.h"
#include "gst/meta/remap.h"
#include "gst/support/ref.h"

namespace clnn::gst {
namespace {

constexpr double kFarthestCorner = 4e6;  // Cairo's coordinates have 24 bits.

// A stroke of 0 fills it.
void paint_polygon(Scene& scene, std::span<const Point> corners, float stroke, Paint paint) {
  const auto is_finite = [](Point corner) { return std::isfinite(corner.x + corner.y); };
  if (corners.size() < 2 || !std::ranges::all_of(corners, is_finite)) return;
  const Box around = box_around(corners);
  const float reach = stroke / 2 + 1;
  const Box shown = intersection(
      {around.left - reach, around.top - reach, around.right + reach, around.bottom + reach},
      box_of(scene.picture()));
  if (!(shown.area() > 0)) return;

  const auto x = static_cast<int>(shown.left);
  const auto y = static_cast<int>(shown.top);
  // Cairo's rows are whole words.
  Stencil stencil{{static_cast<int>(round_up(static_cast<int>(shown.right) + 1 - x, 4)),
                   static_cast<int>(shown.bottom) + 1 - y}};
  stencil.coverage.resize(static_cast<size_t>(stencil.size.width) * stencil.size.height);
  const Owned<cairo_surface_t, cairo_surface_destroy> surface(cairo_image_surface_create_for_data(
      stencil.coverage.data(), CAIRO_FORMAT_A8, stencil.size.width, stencil.size.height,
      stencil.size.width));
  const Owned<cairo_t, cairo_destroy> pen(cairo_create(surface.get()));
  const auto limited = [](double at) { return std::clamp(at, -kFarthestCorner, kFarthestCorner); };
  for (const Point& corner : corners)
    cairo_line_to(pen.get(), limited(double{corner.x} - x), limited(double{corner.y} - y));
  cairo_close_path(pen.get());
  if (stroke > 0) {
    cairo_set_line_width(pen.get(), stroke);
    cairo_set_line_join(pen.get(), CAIRO_LINE_JOIN_ROUND);
    cairo_stroke(pen.get());
  } else {
    cairo_set_fill_rule(pen.get(), CAIRO_FILL_RULE_EVEN_ODD);
    cairo_fill(pen.get());
  }
  cairo_surface_flush(surface.get());
  scene.large_stencil(stencil, x, y, paint);
}

}  // namespace

void fill_polygon(Scene& scene, std::span<const Point> corners, Paint paint) {
  paint_polygon(scene, corners, 0, paint);
}

void outline_polygon(Scene& scene, std::span<const Point> corners, float stroke, Paint paint) {
  if (stroke > 0) paint_polygon(scene, corners, stroke, paint);
}

}  // namespace clnn::gst
