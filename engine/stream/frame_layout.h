#pragma once

#include <cstdint>

#include "clnn/frame.hpp"

// Where the pre-processing kernel finds a frame's samples.

namespace clnn {

// Sample (x, y) of a component is at offset + y * stride + x * step. In an image, that is the
// texel's place as the prelude's load_texel takes it, and `offset` is the channel instead.
struct SampleGrid {
  int plane = 0;
  int64_t offset = 0;
  int stride = 0;
  int step = 0;
};

// Component 0, 1 or 2. Grey has one for all three.
const Component& component_of(const PixelFormat& format, size_t number);
bool has_wide_samples(const Frame& frame);
bool is_in_images(const Frame& frame);

// Throws Error unless every sample that the frame claims lies inside its planes.
void check_layout(const Frame& frame);
SampleGrid sample_grid(const Frame& frame, size_t number);

}  // namespace clnn
