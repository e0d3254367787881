#pragma once

#include "engine/dispatch/families/gemm_cost.h"

// The host's side of kernels/nvidia/warpgroup_tiles.h, with gathered inputs or with a patch.

namespace clnn {

// One axis of the cells of kernels/nvidia/inputs_patch.h.
struct CellAxis {
  CellAxis(const op::Window& window, int64_t inputs, int64_t outputs);
  int64_t taps;
  int64_t cells;
};

struct CellGrid {
  explicit CellGrid(const Geometry& geometry)
      : y(geometry.y, geometry.in_height, geometry.height),
        x(geometry.x, geometry.in_width, geometry.width),
        pixels(geometry.y.stride * geometry.x.stride) {}
  int64_t taps() const { return y.taps * x.taps; }
  // How far the last tap is shifted.
  int64_t reach() const { return (y.taps - 1) * x.cells + x.taps - 1; }

  CellAxis y;
  CellAxis x;
  int64_t pixels;  // In a cell.
};

// A configuration, and what follows from it for one step.
struct WarpgroupTiles {
  WarpgroupTiles(const Problem& problem, const Parameters& parameters);

  int64_t steps() const { return blocks * block_steps; }
  int64_t sample_rows() const { return patch ? grid.y.cells * grid.x.cells : gemm.geometry.rows(); }
  int64_t tiles(int samples) const {
    return ceil_div(samples * sample_rows(), rows) * gemm.channel_tiles();
  }
  int lane_sums() const { return rows * gemm.tile_channels / warps / 32; }
  int64_t loaded_rows() const { return rows + (patch ? grid.reach() : 0); }
  // Rounded, so that pictures of several sizes share a binary.
  int64_t input_rows() const { return round_up(loaded_rows(), patch ? 32 : 1); }
  // The blocks that the steps in the ring may belong to.
  int64_t blocks_in_ring() const { return 1 + ceil_div(stages - 1, block_steps); }
  int64_t local_bytes(int64_t input_stages) const {
    return 2 * depth * (input_stages * input_rows() + stages * step_taps * gemm.tile_channels);
  }

  // All but how the tiles overlap and wait.
  GemmWork work(int batch) const;
  // All but the entry point, which is in `file`. A work-item that multiplies has so many
  // `registers`.
  KernelBuilder start_kernel(const Problem& problem, std::string file, int64_t input_stages,
                             int registers) const;

  Gemm gemm;
  CellGrid grid;
  bool patch;
  int rows;
  int warps;  // That share a tile.
  int depth;
  int step_taps;
  int stages;
  int64_t blocks;
  int64_t block_steps;
};

std::string_view reject_gathered_inputs(const Problem& problem);
std::string_view reject_patch_inputs(const Problem& problem);

// The numbers of channels in a tile that waste little.
std::vector<int> channel_tiles_for(const Geometry& geometry);
// The ways to cut a patch's depth and taps into steps.
std::vector<Parameters> patch_steps(const Problem& problem);

}  // namespace clnn
