#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "engine/device/device.h"
#include "engine/vision/color.h"
#include "engine/vision/geometry.h"

namespace clnn {

// One plane's bytes, from its first sample to its last: on the device if `memory` is set, else on
// the host. Memory that is an image needs no offset or stride; then all planes must be images.
struct Plane {
  std::span<const std::byte> host;
  std::shared_ptr<Memory> memory;
  size_t offset_bytes = 0;  // Into `memory`.
  int stride_bytes = 0;
};

// Where the samples of one colour component lie. This describes planar, semi-planar and packed
// formats alike.
struct Component {
  int plane = 0;
  int offset_bytes = 0;  // Of the first sample, in its plane.
  int step_bytes = 1;    // From one sample to the next in a row.
  int x_shift = 0;       // log2 of the subsampling.
  int y_shift = 0;
};

struct PixelFormat {
  // R, G, B or Y, U, V. Grey uses the first alone.
  std::array<Component, 3> components;
  int depth_bits = 8;  // Above 8, a sample is a little-endian 16-bit word,
  int shift_bits = 0;  // whose value starts at this bit.
  ColorModel color_model = ColorModel::rgb;
  bool full_range = true;
  // Whether subsampled chroma lies on the first luma sample that it covers, not between them.
  bool chroma_cosited_x = false;
  bool chroma_cosited_y = false;
};

// A picture as a decoder left it.
struct Frame {
  Size size;
  PixelFormat format;
  std::vector<Plane> planes;
  Orientation orientation;
  double pixel_aspect = 1;  // A pixel's width over its height.
  // The pixels may be read once this is done.
  Event ready;
  // Keeps the planes valid. It is dropped on an engine thread as soon as the device has finished
  // with them, and before the job's event is set.
  std::shared_ptr<void> owner;
};

}  // namespace clnn
