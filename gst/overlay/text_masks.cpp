#include "gst/overlay/text_masks.h"

#include <pango/pangocairo.h>

#include <algorithm>

#include "engine/base/error.h"

namespace clnn::gst {
namespace {

// Track ids never repeat, so the cache must forget.
constexpr size_t kCacheLimitBytes = size_t{4} << 20;

}  // namespace

TextMasks::TextMasks(int font_size_pixels, int max_width)
    : font_size_pixels_(font_size_pixels), max_width_(max_width) {
  // The default font map belongs to one thread, and streaming threads change.
  const auto fonts = adopt(pango_cairo_font_map_new());
  const auto context = adopt(pango_font_map_create_context(fonts.get()));
  const Owned<cairo_font_options_t, cairo_font_options_destroy> options(
      cairo_font_options_create());
  cairo_font_options_set_antialias(options.get(), CAIRO_ANTIALIAS_GRAY);
  cairo_font_options_set_hint_style(options.get(), CAIRO_HINT_STYLE_SLIGHT);
  pango_cairo_context_set_font_options(context.get(), options.get());

  const Owned<PangoFontDescription, pango_font_description_free> font(
      pango_font_description_from_string("Sans Bold"));
  pango_font_description_set_absolute_size(font.get(), font_size_pixels * PANGO_SCALE);
  layout_ = adopt(pango_layout_new(context.get()));
  pango_layout_set_font_description(layout_.get(), font.get());
  pango_layout_set_single_paragraph_mode(layout_.get(), TRUE);
  pango_layout_set_width(layout_.get(), max_width * PANGO_SCALE);
  pango_layout_set_ellipsize(layout_.get(), PANGO_ELLIPSIZE_END);
}

bool TextMasks::has_font() const {
  pango_layout_set_text(layout_.get(), "a", -1);
  return pango_layout_get_unknown_glyphs_count(layout_.get()) == 0;
}

const Stencil& TextMasks::mask(const std::string& text) {
  if (const auto found = cache_.find(text); found != cache_.end()) return found->second;
  if (cached_bytes_ > kCacheLimitBytes) {
    cache_.clear();
    cached_bytes_ = 0;
  }
  const Stencil& rendered = cache_[text] = render(text);
  cached_bytes_ += text.size() + rendered.coverage.size();
  return rendered;
}

Stencil TextMasks::render(const std::string& text) const {
  pango_layout_set_text(layout_.get(), text.c_str(), -1);
  PangoRectangle line;
  pango_layout_get_pixel_extents(layout_.get(), nullptr, &line);

  const Owned<cairo_surface_t, cairo_surface_destroy> surface(
      cairo_image_surface_create(CAIRO_FORMAT_A8, line.width, line.height));
  const Owned<cairo_t, cairo_destroy> painter(cairo_create(surface.get()));
  cairo_move_to(painter.get(), -line.x, -line.y);  // Right-to-left text starts at the far edge.
  pango_cairo_show_layout(painter.get(), layout_.get());
  cairo_surface_flush(surface.get());
  const cairo_status_t status = cairo_status(painter.get());
  require(status == CAIRO_STATUS_SUCCESS, "The label \"{}\" cannot be drawn: {}", text,
          cairo_status_to_string(status));

  Stencil mask{{line.width, line.height}};
  const unsigned char* row = cairo_image_surface_get_data(surface.get());
  for (int y = 0; y < line.height; ++y, row += cairo_image_surface_get_stride(surface.get())) {
    mask.coverage.insert(mask.coverage.end(), row, row + line.width);
  }
  return mask;
}

}  // namespace clnn::gst
