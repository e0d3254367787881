#include "gst/memory/route_trial.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace clnn::gst {

bool RouteTrial::is_due(Route route, const Frame& frame) {
  if (route != Route::va_sharing && route != Route::dma_buf_khr && route != Route::dma_buf_arm &&
      route != Route::egl_image)
    return false;
  if (const Subject subject{route, frame.size, frame.format}; subject != subject_) {
    subject_ = subject;
    frames_ = 0;
    is_proven_ = false;
  }
  return !is_proven_ && std::has_single_bit(++frames_);
}

bool RouteTrial::agree(const Frame& imported, const Frame& copy) {
  // Odd sides, so that the samples do not follow a pattern of tiles.
  constexpr Size kSize{127, 73};
  constexpr float kRounding = 1.5F;
  constexpr float kLeastContrast = 16;
  Thumbnails thumbnails(engine_, kSize, ColorOrder::rgb);
  const Rect whole{0, 0, imported.size.width, imported.size.height};
  const std::vector<float> expected = thumbnails.of(copy, whole);
  const bool same =
      std::ranges::equal(thumbnails.of(imported, whole), expected,
                         [](float a, float b) { return std::abs(a - b) <= kRounding; });
  const auto [least, most] = std::ranges::minmax(std::span(expected).first(expected.size() / 3));
  is_proven_ = same && most - least >= kLeastContrast;
  return same;
}

}  // namespace clnn::gst
