// The two families of kernels/nvidia/conv_mma.cl: with gathered inputs, and with a depthwise
// convolution on their way.

#include <algorithm>

#include "engine/dispatch/expression_code.h"
#include "engine/dispatch/families/gemm_cost.h"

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
          .resident = resident_groups(problem.target.multiprocessor, tile.warps,
                                      outputs / tile.warps, tile.local_bytes()),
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
  KernelBuilder kernel(problem.target, "nvidia/conv_mma.cl", tile.width(problem));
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
      // A longer ring serves only copies that run on by themselves.
      const int stages = !problem.target.multiprocessor.copies_asynchronously ? 2
                         : depth == 64                                        ? 3
                                                                              : 4;
      tile.stages = static_cast<int>(std::min<int64_t>(steps, stages));
      if (tile.local_bytes() <= static_cast<int>(problem.target.staging_bytes))
        all.push_back(tile.parameters());
    }
  }
  return all;
}

GemmWork gathered_work(const Problem& problem, const Parameters& parameters) {
  return work_of(problem, Tile::of(parameters), geometry_of(problem.step).rows());
}

constexpr GemmCostModel kGatheredCosts{gathered_work,
                                       {.multiply_add = 7.1e-7,
                                        .operand = 2.2e-7,
                                        .warp_step = 0.0052,
                                        .output = 1.8e-6,
                                        .warp = 0.02,
                                        .load = 2.1e-5,
                                        .wave = 0.0094,
                                        .step = 0.2,
                                        .wait = 0.0022,
                                        .warp_multiply_add = 6.8e-8,
                                        .warp_output = 0.00055,
                                        .byte = 2.1e-7,
                                        .launch = 3.7}};

Dispatch dispatch_gathered(const Problem& problem, const Parameters& parameters) {
  const Tile tile = Tile::of(parameters);
  const Gemm gemm(problem.step, tile.channels);
  KernelBuilder kernel = start_kernel(problem, tile, gemm);
  kernel.include("nvidia/inputs_gathered.h");
  return over_tiles(kernel, gemm, tile.warps, tile.rows, gemm.geometry.rows());
}

// What ptxas assembles with no spill. On Hopper, larger tiles were measured to be faster even so.
bool holds_in_registers(const Problem& problem, const Tile& tile) {
  const int values = tile.run(problem) * tile.width(problem);
  const int accumulators = tile.rows * tile.channels / (32 * tile.warps);
  return geometry_of(problem.step).taps() <= 9 ? values <= 16 : values <= 8 && accumulators <= 32;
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
  std::vector<Parameters> unspilled;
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
      const bool fits = tile.local_bytes() <= static_cast<int>(problem.target.staging_bytes);
      if (!fits || wasteful || run < 1) continue;
      if (!piecemeal && run * tile.width(problem) <= 32) all.push_back(tile.parameters());
      if (holds_in_registers(problem, tile)) unspilled.push_back(tile.parameters());
    }
  }
  return problem.target.has(MatrixUnit::Instruction::wgmma) || unspilled.empty() ? all : unspilled;
}

int64_t sample_runs(const Geometry& geometry, int run) {
  return geometry.images * ceil_div(geometry.height, run) * geometry.width;
}

GemmWork separable_work(const Problem& problem, const Parameters& parameters) {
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
      problem.target.multiprocessor, tile.warps,
      tile.rows * tile.channels / tile.warps + 64 * run * tile.width(problem), tile.local_bytes());
  return work;
}

constexpr GemmCostModel kSeparableCosts{separable_work,
                                        {.multiply_add = 7.7e-7,
                                         .operand = 8.9e-6,
                                         .warp_step = 0.029,
                                         .output = 1.2e-5,
                                         .warp = 4.4e-3,
                                         .load = 8.2e-5,
                                         .wave = 0.02,
                                         .step = 1.4,
                                         .wait = 8.1e-4,
                                         .warp_multiply_add = 7.3e-7,
                                         .warp_output = 5.3e-4,
                                         .byte = 1.3e-7,
                                         .launch = 3.5}};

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

const KernelFamily kConvMma{.name = "conv_mma",
                            .implements = is<op::Conv, op::Dense>,
                            .rejection = reject_implicit_gemm,
                            .configurations = gathered_tiles,
                            .cost = estimate_with<kGatheredCosts>,
                            .dispatch = dispatch_gathered,
                            .cost_model = &kGatheredCosts,
                            .shares_launches = true};
const KernelFamily kSeparableMma{.name = "separable_mma",
                                 .implements = is<op::SeparableConv>,
                                 .rejection = reject_implicit_gemm,
                                 .configurations = separable_tiles,
                                 .cost = estimate_with<kSeparableCosts>,
                                 .dispatch = dispatch_separable,
                                 .cost_model = &kSeparableCosts,
                                 .shares_launches = true};

}  // namespace clnn
