#pragma once

#include <string>
#include <unordered_map>

#include "gst/overlay/scene.h"
#include "gst/support/ref.h"

using PangoLayout = struct _PangoLayout;  // NOLINT(bugprone-reserved-identifier): Pango's name.

namespace clnn::gst {

// Renders lines of plain text in one size, and remembers them. Use it from one thread at a time.
class TextMasks {
 public:
  // Text that is wider than `max_width` pixels ends in an ellipsis.
  TextMasks(int font_size_pixels, int max_width);

  int font_size_pixels() const { return font_size_pixels_; }
  int max_width() const { return max_width_; }
  bool has_font() const;  // Without one, Pango draws every letter as an empty box.
  // Valid until the next call.
  const Stencil& mask(const std::string& text);

 private:
  Stencil render(const std::string& text) const;

  int font_size_pixels_;
  int max_width_;
  Ref<PangoLayout> layout_;
  std::unordered_map<std::string, Stencil> cache_;
  size_t cached_bytes_ = 0;
};

}  // namespace clnn::gst
