#pragma once

#include "engine/dispatch/layer_geometry.h"

// The host's side of kernels/cpu/blocked.h.

namespace clnn::blocked {

constexpr int kWidth = 16;
// With 8-float registers, 6 x 16 sums take 12 of the 16, and leave just enough for the operands.
constexpr int kTileRows = 6;

std::string_view rejection(const Problem& problem);

struct Product {
  std::string file;
  std::string_view input_space;  // OpenCL's name for where the kernel keeps the inputs.
  int tile_vectors = 1;
  const HostTensor& weights;  // [channel][input channel][taps...]
};

// With add_rows, `weights`, `bias`, `depth` and the number of `blocks`.
KernelBuilder start_kernel(const Problem& problem, const Product& product);

}  // namespace clnn::blocked
