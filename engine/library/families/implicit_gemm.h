#pragma once

#include "engine/library/rows.h"

// The host's side of kernels/nvidia/implicit_gemm.h.

namespace clnn {

std::string_view reject_implicit_gemm(const Problem& problem);

// The product's depth: every tap's channels, padded to whole chunks of 8.
inline int64_t gemm_depth(const Geometry& geometry) {
  return geometry.taps() * round_up(geometry.depth(), kChannelAlignment);
}

// The VALUE width for a warp that holds so many channels.
inline int warp_vector_width(int warp_channels) { return warp_channels % 32 == 0 ? 8 : 4; }

struct GemmTiling {
  int tile_channels = 0;
  int step_depth = 0;
};

// All of the kernel's arguments but `channel_tiles`' use in the grid: tensors, windows, `steps`,
// the chunk table, and the weights as fragments of mma.m16n8k16.
void add_implicit_gemm(KernelBuilder& kernel, const Step& step, const GemmTiling& tiling);

}  // namespace clnn
