#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "engine/runtime/frame.h"
#include "gst/meta/results.h"
#include "gst/video/mapped_frame.h"

namespace clnn::gst {

// How much of each pixel a shape covers, from 0 to 255, row by row.
struct Stencil {
  Size size;
  std::vector<uint8_t> coverage;
};

// Draws on a frame in the frame's own format, and touches no other pixels than those drawn.
// Coordinates are relative to `picture`, and everything is clipped to it.
class Canvas {
 public:
  Canvas(const MappedFrame& frame, const Rect& picture);

  // The pixels that share one chroma sample. Shapes on this grid have no colour fringes.
  Size grid() const;

  void fill(const Rect& rect, Color color);
  void blend(const Stencil& mask, int x, int y, Color color);

 private:
  // The stored value of each component, alpha last.
  std::array<int, 4> encode(Color color) const;
  // Calls `paint(old value, new value, the pixels it stands for)` for each sample under `rect`, and
  // stores what it returns.
  template <typename Paint>
  void paint_samples(const Rect& rect, Color color, Paint paint);

  const MappedFrame& frame_;
  Rect picture_;
  PixelFormat format_;
};

}  // namespace clnn::gst
