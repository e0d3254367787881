#include "gst/overlay/background.h"

#include <pango/pango.h>

#include <algorithm>

#include "engine/base/error.h"

namespace clnn::gst {
namespace {

Color parse_color(const std::string& text) {
  // A shell takes # for the start of a comment.
  const std::string name = text.starts_with("0x") && text.size() == 8 ? "#" + text.substr(2) : text;
  PangoColor color{};
  require(pango_color_parse(&color, name.c_str()) != FALSE,
          "background must be blur, or a colour such as white, #00b140 or 0x00b140, but is: {}",
          text);
  const auto high_byte = [](guint16 level) { return static_cast<uint8_t>(level >> 8); };
  return {high_byte(color.red), high_byte(color.green), high_byte(color.blue)};
}

}  // namespace

void Background::choose(const std::string& style) {
  if (style == style_) return;
  color_ = style.empty() || style == "blur" ? std::nullopt : std::optional(parse_color(style));
  style_ = style;
}

void Background::draw(Scene& scene, std::vector<Mask> mattes, const Record* record, double seconds,
                      double hold_seconds) {
  has_source_ |= !mattes.empty() ||
                 (record != nullptr && std::ranges::any_of(record->stamps, &Stamp::gives_mattes));
  require(has_source_,
          "background is set, but nothing upstream gives a matte. Put clmap with a matting model "
          "before cloverlay.");
  if (!mattes.empty() || hold_seconds == 0 || seconds - seconds_ > hold_seconds) {
    mattes_ = std::move(mattes);
    seconds_ = seconds;
  }
  scene.behind(mattes_, color_);
}

}  // namespace clnn::gst
