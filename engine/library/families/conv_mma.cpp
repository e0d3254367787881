// The two families of kernels/nvidia/conv_mma.cl: with gathered inputs, and with a depthwise
// convolution on their way.

#include <algorithm>

#include "engine/library/expression_code.h"
#include "engine/library/families/gemm_cost.h"

namespace clnn {
namespace {

struct Tile {
  int rows;
  int channels;
  int warps;
  int warps_across;
  int depth = 0;
  int stages = 0;

  static Tile of(const Parameters& parameters) {
    return {parameters.at("tile_rows"),    parameters.at("tile_channels"), parameters.at("warps"),
            parameters.at("warps_across"), parameters.at("tile_depth"),    parameters.at("stages")};
  }
  Parameters parameters() const {
    return {{"tile_rows", rows},   {"tile_channels", channels},
            {"warps", warps},      {"warps_across", warps_across},
            {"tile_depth", depth}, {"stages", stages}};
  }
  int local_bytes() const { return stages * (rows + channels) * depth * 2; }
  int width(const Problem& problem) const {
    return warp_vector_width(problem, channels / warps_across);
  }
  // With a depthwise convolution: the pixels of each work-item.
  int run(const Problem& problem) const { return rows * depth / width(problem) / (32 * warps); }
};

GemmWork work_of(const Problem& problem, const Tile& tile, int64_t sample_rows) {
  const Gemm gemm(problem.step, tile.channels);
  const int64_t steps = ceil_div(gemm.depth(), tile.depth);
  const int64_t depth = steps * tile.depth;
  const int outputs = tile.rows * tile.channels;
  return {.groups = ceil_div(problem.batch * sample_rows, tile.rows) * gemm.channel_tiles(),
          .warps = tile.warps,
          .resident = resident_groups(tile.warps, outputs / tile.warps, tile.local_bytes()),
          .steps = steps,
          .waits = steps <= tile.stages ? 1 : ceil_div(steps, tile.stages - 1),
          .multiply_adds = depth * outputs,
          .loaded = depth * (tile.rows + tile.channels),
          .operands = depth * (tile.rows * tile.warps_across +
                               tile.channels * tile.warps / tile.warps_across),
          .outputs = outputs};
}

KernelBuilder start_kernel(const Problem& problem, const Tile& tile, const Gemm& gemm) {
  const int64_t steps = ceil_div(gemm.depth(), tile.depth);
  KernelBuilder kernel(problem.device, "nvidia/conv_mma.cl", tile.width(problem));
  add_implicit_gemm(kernel, problem.step, gemm, tile.rows, steps);
  add_weight_fragments(kernel, problem.step, gemm, steps * tile.depth, DepthOrder::as_instruction);
  kernel.include("nvidia/staged.h");
  kernel.define("TILE_DEPTH", tile.depth);
  kernel.define("WARPS_ACROSS", tile.warps_across);
  kernel.define("STAGES", tile.stages);
  kernel.define("AHEAD", steps <= tile.stages && tile.stages <= 2 ? tile.stages : tile.stages - 1);
  return kernel;
}

std::vector<Parameters> gathered_tiles(const Problem& problem) {
  constexpr Tile kTiles[] = {
      {128, 16, 4, 1}, {256, 16, 4, 1}, {64, 32, 4, 1},   {128, 32, 4, 1},  {256, 32, 4, 1},
      {32, 32, 4, 2},  {32, 64, 4, 2},  {64, 64, 4, 2},   {128, 64, 4, 2},  {256, 64, 4, 1},
      {128, 80, 4, 1}, {64, 128, 4, 2}, {128, 128, 4, 2}, {128, 128, 8, 4}, {128, 256, 8, 4},
  };
  std::vector<Parameters> all;
  for (Tile tile : kTiles) {
    const Gemm gemm(problem.step, tile.channels);
    if (tile.channels >= 2 * round_up(gemm.geometry.channels, 16)) continue;
    for (const int depth : {16, 32, 64}) {
      const int64_t steps = ceil_div(gemm.depth(), depth);
      const bool wasteful = depth > 16 && depth >= 2 * gemm.depth();
      if (wasteful || (depth == 16 && steps > 9) || tile.rows * depth / 8 < 32 * tile.warps)
        continue;
      tile.depth = depth;
      tile.stages = static_cast<int>(std::min<int64_t>(steps, depth == 64 ? 3 : 4));
      if (tile.local_bytes() <= local_memory_limit(problem.device))
        all.push_back(tile.parameters());
    }
  }
  return all;
}

double gathered_cost(const Problem& problem, const Parameters& parameters) {
  constexpr GemmCosts kCosts{4.3e-7, 2.2e-7, 7.6e-3, 1.8e-6, 0.03,   2.8e-5, 9.4e-3,
                             0.22,   2.2e-3, 6.8e-8, 1.1e-3, 2.6e-7, 3.6};
  return estimate_microseconds(
      problem, work_of(problem, Tile::of(parameters), geometry_of(problem.step).rows()), kCosts);
}

Dispatch dispatch_gathered(const Problem& problem, const Parameters& parameters) {
  const Tile tile = Tile::of(parameters);
  const Gemm gemm(problem.step, tile.channels);
  KernelBuilder kernel = start_kernel(problem, tile, gemm);
  kernel.include("nvidia/inputs_gathered.h");
  return over_tiles(kernel, gemm, tile.warps, tile.rows, gemm.geometry.rows());
}

std::vector<Parameters> separable_tiles(const Problem& problem) {
  constexpr Tile kTiles[] = {
      {64, 16, 4, 1},  {128, 16, 4, 1}, {32, 32, 2, 1},  {64, 32, 4, 1},  {128, 32, 4, 1},
      {256, 32, 4, 1}, {16, 64, 2, 2},  {32, 64, 4, 2},  {64, 64, 4, 2},  {128, 64, 4, 1},
      {16, 128, 4, 4}, {32, 128, 4, 4}, {64, 128, 4, 2}, {16, 256, 8, 8}, {32, 256, 8, 8},
      {32, 128, 8, 4}, {64, 256, 8, 4},
  };
  const Geometry geometry = geometry_of(problem.step);
  std::vector<Parameters> all;
  for (Tile tile : kTiles) {
    // Each further tile of channels repeats the depthwise work.
    if (tile.channels >= 2 * round_up(geometry.channels, 16) ||
        2 * tile.channels < std::min<int64_t>(geometry.channels, 256))
      continue;
    for (const int depth : {16, 32, 64}) {
      const int64_t steps = ceil_div(geometry.depth(), depth);
      tile.depth = depth;
      tile.stages = steps > 1 ? 2 : 1;
      const int run = tile.run(problem);
      const bool wasteful = depth > 16 && depth >= 2 * geometry.depth();
      const bool piecemeal = depth < 64 && steps > 3;
      if (!wasteful && !piecemeal && run >= 1 && run * tile.width(problem) <= 32)
        all.push_back(tile.parameters());
    }
  }
  return all;
}

int64_t sample_runs(const Geometry& geometry, int run) {
  return geometry.images * ceil_div(geometry.height, run) * geometry.width;
}

double separable_cost(const Problem& problem, const Parameters& parameters) {
  constexpr GemmCosts kCosts{7.7e-7, 8.9e-6, 0.029,  1.2e-5, 4.4e-3, 8.2e-5, 0.02,
                             1.4,    8.1e-4, 7.3e-7, 5.3e-4, 1.3e-7, 3.5};
  const Tile tile = Tile::of(parameters);
  const Geometry geometry = geometry_of(problem.step);
  const int run = tile.run(problem);
  GemmWork work = work_of(problem, tile, sample_runs(geometry, run) * run);
  // Here the depthwise half counts: its loads and products, and a work-item's share of them.
  const int64_t run_reads = ((run - 1) * geometry.y.stride + geometry.y.size) * geometry.x.size +
                            (1 + run) * geometry.taps();
  work.operands = work.steps * tile.depth * tile.rows / run * run_reads;
  work.waits = work.operands / (32 * tile.warps);
  work.resident = resident_groups(
      tile.warps, tile.rows * tile.channels / tile.warps + 64 * run * tile.width(problem),
      tile.local_bytes());
  return estimate_microseconds(problem, work, kCosts);
}

Dispatch dispatch_separable(const Problem& problem, const Parameters& parameters) {
  const auto& separable = std::get<op::SeparableConv>(problem.step.op);
  const Geometry geometry = geometry_of(problem.step);
  const Tile tile = Tile::of(parameters);
  const Gemm gemm(problem.step, tile.channels);
  const int run = tile.run(problem);
  KernelBuilder kernel = start_kernel(problem, tile, gemm);
  add_depthwise(kernel, geometry, {*separable.filter, *separable.filter_bias, DataType::f32}, run,
                1);
  add_expression(kernel, separable.depthwise.epilogue, {Numeric::real}, "activate");
  kernel.include("nvidia/inputs_depthwise.h");
  kernel.define("RAGGED_DEPTH", geometry.depth() % kernel.width() != 0);
  kernel.integer("sample_runs", sample_runs(geometry, run));
  return over_tiles(kernel, gemm, tile.warps, tile.rows, sample_runs(geometry, run) * run);
}

}  // namespace

const KernelFamily kConvMma{"conv_mma",     is<op::Conv, op::Dense>, reject_implicit_gemm,
                            gathered_tiles, gathered_cost,           dispatch_gathered};
const KernelFamily kSeparableMma{"separable_mma", is<op::SeparableConv>, reject_implicit_gemm,
                                 separable_tiles, separable_cost,        dispatch_separable};

}  // namespace clnn
