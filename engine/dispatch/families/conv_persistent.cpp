// The two families of kernels/nvidia/conv_persistent.cl: with gathered inputs, and with a patch.

#include <algorithm>
#include <utility>

#include "engine/dispatch/families/warpgroup_tiles.h"

namespace clnn {
namespace {

constexpr int kLoaders = 128;
constexpr int kMbarrierBytes = 256;

struct Plan : WarpgroupTiles {
  Plan(const Problem& problem, const Parameters& parameters)
      : WarpgroupTiles(problem, parameters), teams(parameters.at("teams")) {}

  int multiplying_warpgroups() const { return teams * warps / 4; }
  // For each work-item. All start with the same number, and the loaders then hand some over.
  int first_registers() const { return 512 / (multiplying_warpgroups() + 1) / 8 * 8; }
  int loader_registers() const {
    if (patch) return 56;
    // A loader keeps the window of each row that it gathers.
    return (gemm.geometry.is_pointwise() ? 24 : 40) + rows / 8 + (rows > 128 ? 16 : 0);
  }
  int team_registers() const {
    const int spare = first_registers() - loader_registers();
    return first_registers() + spare / multiplying_warpgroups() / 8 * 8;
  }
  // ptxas wants one product to fit the first number too.
  bool holds_sums() const {
    constexpr int kOtherRegisters = 32;
    return lane_sums() + kOtherRegisters <= team_registers() &&
           gemm.tile_channels / 2 + kOtherRegisters <= first_registers() &&
           lane_sums() <= (multiplying_warpgroups() > 2 ? 96 : 192);
  }
  bool can_keep_weights() const { return stages % steps() == 0; }

  int teams;
};

// A residual is fetched into L2 as the loaders reach its tile, and must still be there when used.
int most_stages(const Step& step, int64_t steps) {
  constexpr int kMost = 8;
  return has_residual(step) ? static_cast<int>(std::clamp<int64_t>(2 * steps, 3, kMost)) : kMost;
}

// Adds the configuration with the longest ring that fits, and the longest that keeps its weights.
void add_rings(const Problem& problem, Parameters parameters, std::vector<Parameters>& all) {
  parameters["stages"] = 1;
  Plan plan(problem, parameters);
  if (!plan.holds_sums()) return;
  plan.stages = most_stages(problem.step, plan.steps());
  while (std::cmp_greater(plan.local_bytes(plan.blocks_in_ring()) + kMbarrierBytes,
                          problem.target.staging_bytes)) {
    if (--plan.stages < 2) return;
  }
  parameters["stages"] = plan.stages;
  all.push_back(parameters);
  parameters["stages"] -= static_cast<int>(plan.stages % plan.steps());
  if (!plan.can_keep_weights() && parameters["stages"] >= 3) all.push_back(parameters);
}

void add_tiles(const Problem& problem, Parameters parameters, std::vector<Parameters>& all) {
  constexpr struct {
    int teams;
    int warps;
    int rows;
  } kTeams[] = {{1, 8, 128}, {1, 8, 256}, {1, 12, 192}, {2, 4, 64}, {2, 4, 128},
                {2, 4, 256}, {2, 8, 128}, {2, 8, 256},  {3, 4, 64}};
  const Geometry geometry = geometry_of(problem.step);
  std::vector<int> widths = channel_tiles_for(geometry);
  // With one group on each multiprocessor, the number of tiles matters more than a little waste.
  for (const int width : {96, 160}) {
    if (geometry.channels > 2 * width &&
        10 * round_up(geometry.channels, width) <= 11 * geometry.channels)
      widths.push_back(width);
  }
  for (const int channels : widths) {
    for (const auto& [teams, warps, rows] : kTeams) {
      if (channels < std::min<int64_t>(geometry.channels, 64) * 3 / 4) continue;
      parameters["teams"] = teams;
      parameters["warps"] = warps;
      parameters["tile_rows"] = rows;
      parameters["tile_channels"] = channels;
      add_rings(problem, parameters, all);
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

// A layer of one step only moves bytes, and many small groups keep more of them on their way.
std::string_view reject_gathered(const Problem& problem) {
  if (const std::string_view reason = reject_gathered_inputs(problem); !reason.empty())
    return reason;
  if (Gemm(problem.step, 16).depth() <= 64) return "is for layers deeper than 64";
  return gathered_tiles(problem).empty() ? "has no tile for these channels" : "";
}

std::string_view reject_patch(const Problem& problem) {
  if (const std::string_view reason = reject_patch_inputs(problem); !reason.empty()) return reason;
  return patch_tiles(problem).empty() ? "has no room for lines this long" : "";
}

GemmWork work_of(const Problem& problem, const Parameters& parameters) {
  const Plan plan(problem, parameters);
  GemmWork work = plan.work(problem.batch);
  // An input takes the loaders twice as long as the copy engine takes for a weight.
  const int64_t weights = work.multiply_adds / plan.rows;
  const int64_t reuses =
      plan.can_keep_weights() ? ceil_div(work.groups, problem.target.compute_units) : 1;
  work.loaded = 2 * (work.loaded - weights) + weights / reuses;
  work.resident = plan.teams;
  work.waits = ceil_div(plan.steps(), plan.stages - 1);
  return work;
}

constexpr GemmCostModel kGatheredCosts{work_of,
                                       {.multiply_add = 1.4e-7,
                                        .operand = 4.6e-6,
                                        .warp_step = 0.0079,
                                        .output = 3.5e-5,
                                        .warp = 0.012,
                                        .load = 1.3e-5,
                                        .wave = 0.66,
                                        .step = 0.079,
                                        .wait = 0.097,
                                        .warp_multiply_add = 6e-8,
                                        .warp_output = 1.9e-5,
                                        .byte = 1.8e-7,
                                        .launch = 4.4}};

constexpr GemmCostModel kPatchCosts{work_of,
                                    {.multiply_add = 1.2e-7,
                                     .operand = 7e-6,
                                     .warp_step = 0.00098,
                                     .output = 2.9e-5,
                                     .warp = 0.02,
                                     .load = 1.6e-5,
                                     .wave = 0.033,
                                     .step = 0.061,
                                     .wait = 0.91,
                                     .warp_multiply_add = 9.8e-9,
                                     .warp_output = 5.1e-5,
                                     .byte = 2.8e-7,
                                     .launch = 4.1}};

// Each group stays with one tile of channels, if that adds little to the longest share.
int64_t group_count(int64_t tiles, int64_t channel_tiles, int64_t units, bool can_keep_weights) {
  const int64_t even = units / channel_tiles * channel_tiles;
  const int64_t share = ceil_div(tiles, units);
  const bool stays =
      even > 0 && ceil_div(tiles, even) <= share + (can_keep_weights ? share / 16 : 0);
  return std::min(tiles, stays ? even : units);
}

Dispatch dispatch(const Problem& problem, const Parameters& parameters) {
  const Plan plan(problem, parameters);
  KernelBuilder kernel = plan.start_kernel(problem, "nvidia/conv_persistent.cl",
                                           plan.blocks_in_ring(), plan.team_registers());
  kernel.include("nvidia/ptx_pipeline.h");
  kernel.define("LOADERS", kLoaders);
  kernel.define("TEAMS", plan.teams);
  kernel.define("TEAM_WARPS", plan.warps);
  kernel.define("LOADER_REGISTERS", plan.loader_registers());
  kernel.define("TEAM_REGISTERS", plan.team_registers());
  kernel.integer("sample_rows", plan.sample_rows());
  kernel.integer("steps_divide_stages", plan.can_keep_weights());
  return kernel.finish(kLoaders + 32 * plan.teams * plan.warps,
                       [plan, units = problem.target.compute_units](int samples) {
                         return group_count(plan.tiles(samples), plan.gemm.channel_tiles(), units,
                                            plan.can_keep_weights());
                       });
}

}  // namespace

const KernelFamily kConvPersistent{.name = "conv_persistent",
                                   .implements = is<op::Conv, op::Dense>,
                                   .rejection = reject_gathered,
                                   .configurations = gathered_tiles,
                                   .cost = estimate_with<kGatheredCosts>,
                                   .dispatch = dispatch,
                                   .cost_model = &kGatheredCosts};
const KernelFamily kConvPersistentPatch{.name = "conv_persistent_patch",
                                        .implements = is<op::Conv>,
                                        .rejection = reject_patch,
                                        .configurations = patch_tiles,
                                        .cost = estimate_with<kPatchCosts>,
                                        .dispatch = dispatch,
                                        .cost_model = &kPatchCosts};

}  // namespace clnn
