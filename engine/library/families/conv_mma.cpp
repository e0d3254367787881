#include <algorithm>

#include "engine/library/families/all.h"
#include "engine/library/families/implicit_gemm.h"

namespace clnn {
namespace {

struct Tile {
  int rows;
  int channels;
  int warps;
  int warps_across;
};

constexpr Tile kTiles[] = {
    {128, 16, 4, 1}, {256, 16, 4, 1}, {64, 32, 4, 1},   {128, 32, 4, 1},  {256, 32, 4, 1},
    {32, 32, 4, 2},  {32, 64, 4, 2},  {64, 64, 4, 2},   {128, 64, 4, 2},  {256, 64, 4, 1},
    {128, 80, 4, 1}, {64, 128, 4, 2}, {128, 128, 4, 2}, {128, 128, 8, 4}, {128, 256, 8, 4},
};

int shared_bytes(const Tile& tile, int depth, int stages) {
  return stages * (tile.rows + tile.channels) * depth * 2;
}

std::vector<Parameters> configurations(const Problem& problem) {
  const Geometry geometry = geometry_of(problem.step);
  // The driver reports 48 KB, but takes static arrays up to the chip's limit: 99 KB on all of them.
  const int limit = problem.device.ptx_architecture == 90 ? 200 << 10 : 96 << 10;
  std::vector<Parameters> all;
  for (const Tile& tile : kTiles) {
    if (tile.channels >= 2 * round_up(geometry.channels, 16)) continue;
    for (const int depth : {16, 32, 64}) {
      const int64_t steps = ceil_div(gemm_depth(geometry), depth);
      const bool wasteful = depth > 16 && depth >= 2 * gemm_depth(geometry);
      if (wasteful || (depth == 16 && steps > 9) || tile.rows * depth / 8 < 32 * tile.warps)
        continue;
      const int stages = static_cast<int>(std::min<int64_t>(steps, depth == 64 ? 3 : 4));
      if (shared_bytes(tile, depth, stages) > limit) continue;
      all.push_back({{"tile_rows", tile.rows},
                     {"tile_channels", tile.channels},
                     {"tile_depth", depth},
                     {"warps", tile.warps},
                     {"warps_across", tile.warps_across},
                     {"stages", stages}});
    }
  }
  return all;
}

GemmTiling tiling_of(const Parameters& parameters) {
  return {parameters.at("tile_rows"), parameters.at("tile_channels"), parameters.at("tile_depth"),
          parameters.at("warps")};
}

double cost(const Problem& problem, const Parameters& parameters) {
  constexpr GemmCosts kCosts{4.2e-7, 1.9e-5, 5.3e-3, 8.7e-5, 0.11, 1.2e-6, 7e-5, 4.2};
  const GemmTiling tiling = tiling_of(parameters);
  const int bytes = shared_bytes({tiling.tile_rows, tiling.tile_channels}, tiling.step_depth,
                                 parameters.at("stages"));
  return estimate_microseconds(problem, tiling, bytes, kCosts);
}

Dispatch dispatch(const Problem& problem, const Parameters& parameters) {
  const GemmTiling tiling = tiling_of(parameters);
  KernelBuilder kernel(
      problem.device, "nvidia/conv_mma.cl",
      warp_vector_width(problem, tiling.tile_channels / parameters.at("warps_across")));
  kernel.define("TILE_ROWS", tiling.tile_rows);
  kernel.define("TILE_DEPTH", parameters.at("tile_depth"));
  kernel.define("WARPS_ACROSS", parameters.at("warps_across"));
  kernel.define("STAGES", parameters.at("stages"));
  return finish_implicit_gemm(kernel, problem.step, tiling);
}

}  // namespace

const KernelFamily kConvMma{
    "conv_mma", is<op::Conv, op::Dense>, reject_implicit_gemm, configurations, cost, dispatch};

}  // namespace clnn
