// The two families of kernels/nvidia/conv_wgmma.cl: with gathered inputs, and with a patch.

#include <algorithm>

#include "engine/dispatch/families/warpgroup_tiles.h"

namespace clnn {
namespace {

struct Plan : WarpgroupTiles {
  using WarpgroupTiles::WarpgroupTiles;

  int64_t input_stages() const { return std::min(blocks, blocks_in_ring()); }
  // A ring must be long to hold a step whose products still run, besides those that load.
  int overlap() const { return stages >= 4 || stages >= steps() ? 1 : 0; }
  int ahead() const { return stages >= steps() ? stages : stages - 1 - overlap(); }
  int resident() const {
    return resident_groups({}, warps, rows * gemm.tile_channels / warps,
                           static_cast<int>(local_bytes(input_stages())));
  }
};

// Adds the configuration with each tile, and each number of stages, that fit the device.
void add_tiles(const Problem& problem, Parameters parameters, std::vector<Parameters>& all) {
  constexpr std::pair<int, int> kRowsAndWarps[] = {{64, 4},  {128, 4}, {128, 8}, {192, 12},
                                                   {256, 4}, {256, 8}, {512, 8}, {1024, 16}};
  for (const int channels : channel_tiles_for(geometry_of(problem.step))) {
    for (const auto& [rows, warps] : kRowsAndWarps) {
      const int sums = rows * channels / warps / 32;
      if (sums > std::min(1152 / warps, 128) ||
          (rows / warps > 32 && channels > (rows == 512 ? 64 : 32)))
        continue;
      parameters["tile_rows"] = rows;
      parameters["tile_channels"] = channels;
      parameters["warps"] = warps;
      for (const int stages : {1, 2, 3, 4, 6}) {
        parameters["stages"] = stages;
        const Plan plan(problem, parameters);
        const int64_t least =
            std::min<int64_t>(plan.steps(), plan.steps() > 4 && plan.step_taps == 1 ? 3 : 2);
        if (stages >= least && stages <= plan.steps() &&
            plan.local_bytes(plan.input_stages()) <= static_cast<int>(problem.target.staging_bytes))
          all.push_back(parameters);
      }
    }
  }
}

std::vector<Parameters> gathered_tiles(const Problem& problem) {
  std::vector<Parameters> all;
  add_tiles(problem, {}, all);
  return all;
}

std::vector<Parameters> patch_tiles(const Problem& problem) {
  std::vector<Parameters> all;
  for (const Parameters& steps : patch_steps(problem)) add_tiles(problem, steps, all);
  return all;
}

std::string_view reject_patch(const Problem& problem) {
  const std::string_view reason = reject_patch_inputs(problem);
  return reason.empty() && patch_tiles(problem).empty() ? "has no room for lines this long"
                                                        : reason;
}

GemmWork work_of(const Problem& problem, const Parameters& parameters) {
  const Plan plan(problem, parameters);
  GemmWork work = plan.work(problem.batch);
  work.resident = plan.resident();
  work.steps *= 2 - plan.overlap();
  work.waits = ceil_div(plan.steps(), plan.ahead());
  return work;
}

constexpr GemmCostModel kGatheredCosts{work_of,
                                       {.multiply_add = 9.6e-9,
                                        .operand = 1.7e-5,
                                        .warp_step = 0.0002,
                                        .output = 1.6e-5,
                                        .warp = 0.046,
                                        .load = 1.9e-6,
                                        .wave = 0.58,
                                        .step = 0.022,
                                        .wait = 0.18,
                                        .warp_multiply_add = 8.8e-7,
                                        .warp_output = 0.00027,
                                        .byte = 1.9e-7,
                                        .launch = 3.6}};

constexpr GemmCostModel kPatchCosts{work_of,
                                    {.multiply_add = 1.4e-7,
                                     .operand = 8.1e-6,
                                     .warp_step = 7e-5,
                                     .output = 6.5e-6,
                                     .warp = 0.024,
                                     .load = 2.2e-5,
                                     .wave = 1.4,
                                     .step = 0.028,
                                     .wait = 0.061,
                                     .warp_multiply_add = 7.9e-7,
                                     .warp_output = 0.00011,
                                     .byte = 2.7e-7,
                                     .launch = 3.5}};

Dispatch dispatch(const Problem& problem, const Parameters& parameters) {
  const Plan plan(problem, parameters);
  KernelBuilder kernel =
      plan.start_kernel(problem, "nvidia/conv_wgmma.cl", plan.input_stages(),
                        std::min(2048 / (plan.warps * plan.resident()), 255) - 16);
  kernel.define("AHEAD", plan.ahead());
  kernel.define("OVERLAP", plan.overlap());
  kernel.define("RESIDENT_GROUPS", plan.resident());
  return over_tiles(kernel, plan.gemm, plan.warps, plan.rows, plan.sample_rows());
}

}  // namespace

const KernelFamily kConvWgmma{.name = "conv_wgmma",
                              .implements = is<op::Conv, op::Dense>,
                              .rejection = reject_gathered_inputs,
                              .configurations = gathered_tiles,
                              .cost = estimate_with<kGatheredCosts>,
                              .dispatch = dispatch,
                              .cost_model = &kGatheredCosts,
                              .shares_launches = true};
const KernelFamily kConvWgmmaPatch{.name = "conv_wgmma_patch",
                                   .implements = is<op::Conv>,
                                   .rejection = reject_patch,
                                   .configurations = patch_tiles,
                                   .cost = estimate_with<kPatchCosts>,
                                   .dispatch = dispatch,
                                   .cost_model = &kPatchCosts};

}  // namespace clnn
