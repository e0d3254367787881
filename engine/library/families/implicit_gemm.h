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
int warp_vector_width(const Problem& problem, int warp_channels);

// What one group computes, and how.
struct GemmTiling {
  int tile_rows = 0;
  int tile_channels = 0;
  int step_depth = 0;
  int warps = 0;
  // Whether each lane of a quad holds one whole chunk of every 32 of the depth, where mma.m16n8k16
  // would give it 2 of each 8.
  bool chunk_per_lane = false;
};

// What a kernel's time is made of, in microseconds. The values are fitted to the tuner's
// measurements of some 150 layers on an H200.
struct GemmCosts {
  // Throughput, for each group that a multiprocessor runs.
  double multiply_add;
  double loaded_element;
  double warp_step;
  double output_element;
  // Latency, for each wave of groups that run together.
  double step;
  double warp_multiply_add;
  double warp_output_element;
  double launch;
};

// `tiling.step_depth` is the depth between two waits for memory.
double estimate_microseconds(const Problem& problem, const GemmTiling& tiling, int shared_bytes,
                             const GemmCosts& costs);

// Adds the tensors, the windows, `steps`, the chunk table and the weights as fragments.
Dispatch finish_implicit_gemm(KernelBuilder& kernel, const Step& step, const GemmTiling& tiling);

}  // namespace clnn
