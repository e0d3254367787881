// The two families of kernels/nvidia/conv_wgmma.cl: with gathered inputs, and with a patch.

#include <algorithm>

#include "engine/dispatch/families/gemm_cost.h"

namespace clnn {
namespace {

// One axis of the cells of kernels/nvidia/inputs_patch.h.
struct CellAxis {
  CellAxis(const op::Window& window, int64_t inputs, int64_t outputs)
      : taps(ceil_div(window.size, window.stride)), cells(outputs + taps - 1) {
    // Cells of padding at the end of a line can be those at the start of the next.
    const int64_t trailing = cells - ceil_div(inputs + window.pad_before, window.stride);
    cells -=
        std::clamp<int64_t>(std::min(window.pad_before / window.stride, trailing), 0, taps - 1);
  }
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
struct Plan {
  Plan(const Problem& problem, const Parameters& parameters)
      : gemm(problem.step, parameters.at("tile_channels")),
        grid(gemm.geometry),
        patch(parameters.contains("step_taps")),
        rows(parameters.at("tile_rows")),
        warps(parameters.at("warps")),
        depth(patch ? parameters.at("tile_depth") : 64),
        step_taps(patch ? parameters.at("step_taps") : 1),
        stages(parameters.at("stages")),
        blocks(ceil_div(patch ? grid.pixels * gemm.tap_depth() : gemm.depth(), depth)),
        block_steps(patch ? grid.taps() / step_taps : 1) {}

  int64_t steps() const { return blocks * block_steps; }
  int64_t sample_rows() const { return patch ? grid.y.cells * grid.x.cells : gemm.geometry.rows(); }
  int64_t loaded_rows() const { return rows + (patch ? grid.reach() : 0); }
  // Rounded, so that pictures of several sizes share a binary.
  int64_t input_rows() const { return round_up(loaded_rows(), patch ? 32 : 1); }
  int64_t input_stages() const { return std::min(blocks, 1 + ceil_div(stages - 1, block_steps)); }
  // A ring must be long to hold a step whose products still run, besides those that load.
  int overlap() const { return stages >= 4 || stages >= steps() ? 1 : 0; }
  int ahead() const { return stages >= steps() ? stages : stages - 1 - overlap(); }
  int64_t local_bytes() const {
    return 2 * depth * (input_stages() * input_rows() + stages * step_taps * gemm.tile_channels);
  }
  int resident() const {
    return resident_groups({}, warps, rows * gemm.tile_channels / warps,
                           static_cast<int>(local_bytes()));
  }

  Gemm gemm;
  CellGrid grid;
  bool patch;
  int rows;
  int warps;
  int depth;
  int step_taps;
  int stages;
  int64_t blocks;
  int64_t block_steps;
};

// Those that waste little. The uneven ones are only for layers that they cut into one or two.
std::vector<int> channel_tiles(const Geometry& geometry) {
  const int64_t channels = round_up(geometry.channels, 16);
  std::vector<int> all;
  for (const int tile : {16, 32, 48, 64, 80, 96, 128, 144, 160, 192, 256}) {
    const bool fits = tile % 64 == 0 ? 4 * round_up(channels, tile) <= 5 * channels
                      : tile == 32   ? channels >= tile
                                     : channels == tile || (tile > 32 && channels == 2 * tile);
    if (fits) all.push_back(tile);
  }
  return all;
}

// Adds the configuration with each tile, and each number of stages, that fit the device.
void add_tiles(const Problem& problem, Parameters parameters, std::vector<Parameters>& all) {
  constexpr std::pair<int, int> kRowsAndWarps[] = {{64, 4},  {128, 4}, {128, 8}, {192, 12},
                                                   {256, 4}, {256, 8}, {512, 8}, {1024, 16}};
  for (const int channels : channel_tiles(geometry_of(problem.step))) {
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
            plan.local_bytes() <= static_cast<int>(problem.target.staging_bytes))
          all.push_back(parameters);
      }
    }
  }
}

std::string_view reject_gathered(const Problem& problem) {
  return problem.target.has(MatrixUnit::Instruction::wgmma) ? reject_implicit_gemm(problem)
                                                            : "needs Hopper's wgmma";
}

std::vector<Parameters> gathered_tiles(const Problem& problem) {
  std::vector<Parameters> all;
  add_tiles(problem, {}, all);
  return all;
}

std::vector<Parameters> patch_tiles(const Problem& problem) {
  const Gemm gemm(problem.step, 16);
  const CellGrid grid(gemm.geometry);
  const int64_t cell_depth = grid.pixels * gemm.tap_depth();
  int depth = 64;
  while (depth > 16 && 4 * round_up(cell_depth, depth) > 5 * cell_depth) depth /= 2;
  std::vector<Parameters> all;
  int64_t tried = 0;
  for (const int64_t taps : {int64_t{1}, grid.x.taps, grid.taps()}) {
    // A step must be long enough to pay for its barrier, and short enough to unroll.
    const bool too_short = taps * depth < 64 && taps < grid.taps();
    if (taps == tried || too_short || taps * depth > 576) continue;
    tried = taps;
    add_tiles(problem, {{"tile_depth", depth}, {"step_taps", taps}}, all);
  }
  return all;
}

std::string_view reject_patch(const Problem& problem) {
  const std::string_view reason = reject_gathered(problem);
  if (!reason.empty()) return reason;
  const Geometry geometry = geometry_of(problem.step);
  const CellGrid grid(geometry);
  if (grid.taps() == 1 || geometry.y.dilation * geometry.x.dilation > 1 || grid.pixels > 4)
    return "is for overlapping, undilated windows with strides up to 2";
  if (geometry.images > 1) return "takes one picture in a sample";
  if (grid.y.cells * grid.x.cells * problem.batch > kMaxElements / 2 ||
      patch_tiles(problem).empty())
    return "has no room for lines this long";
  return {};
}

GemmWork work_of(const Problem& problem, const Plan& plan) {
  const int channels = plan.gemm.tile_channels;
  const int64_t depth = plan.steps() * plan.step_taps * plan.depth;
  return {
      .groups = ceil_div(problem.batch * plan.sample_rows(), plan.rows) * plan.gemm.channel_tiles(),
      .warps = plan.warps,
      .resident = plan.resident(),
      .steps = plan.steps() * (2 - plan.overlap()),
      .waits = ceil_div(plan.steps(), plan.ahead()),
      .multiply_adds = depth * plan.rows * channels,
      .loaded = depth * channels + plan.blocks * plan.depth * plan.loaded_rows(),
      .operands = depth * plan.rows / 64 * (64 + channels),
      .outputs = int64_t{plan.rows} * channels};
}

GemmWork gathered_work(const Problem& problem, const Parameters& parameters) {
  return work_of(problem, {problem, parameters});
}

constexpr GemmCostModel kGatheredCosts{gathered_work,
                                       {.multiply_add = 3.3e-10,
                                        .operand = 1.9e-5,
                                        .warp_step = 1.5e-3,
                                        .output = 2.8e-5,
                                        .warp = 0.041,
                                        .load = 1.3e-6,
                                        .wave = 0.015,
                                        .step = 0.035,
                                        .wait = 0.4,
                                        .warp_multiply_add = 2.8e-9,
                                        .warp_output = 8.2e-4,
                                        .byte = 2.1e-7,
                                        .launch = 3.7}};

GemmWork patch_work(const Problem& problem, const Parameters& parameters) {
  return work_of(problem, {problem, parameters});
}

constexpr GemmCostModel kPatchCosts{patch_work,
                                    {.multiply_add = 5.2e-8,
                                     .operand = 1.2e-5,
                                     .warp_step = 8.1e-5,
                                     .output = 1.3e-5,
                                     .warp = 0.042,
                                     .load = 2.2e-5,
                                     .wave = 0.74,
                                     .step = 0.08,
                                     .wait = 0.18,
                                     .warp_multiply_add = 6.7e-8,
                                     .warp_output = 7.8e-4,
                                     .byte = 3.6e-7,
                                     .launch = 3.7}};

void add_swizzled_weights(KernelBuilder& kernel, const Step& step, const Plan& plan) {
  const Gemm& gemm = plan.gemm;
  const Geometry& geometry = gemm.geometry;
  const GemmWeights weights(step, gemm, kernel.width());
  const int chunks = plan.depth / 8;
  const Shape shape{gemm.channel_tiles(), plan.blocks, plan.block_steps * plan.step_taps,
                    int64_t{gemm.tile_channels} * plan.depth};
  ConstantArgument packed(2 * element_count(shape));
  std::byte* tile = packed.data();
  for_each_index(with_extent(shape, 3, 1), [&](const Shape& at) {
    for (int chunk = 0; chunk < chunks; ++chunk) {
      const int64_t k = at[1] * plan.depth + 8 * chunk;
      int64_t tap = k / gemm.tap_depth();
      if (plan.patch) {  // Then that is the pixel in the cell.
        const int64_t y = at[2] / plan.grid.x.taps * geometry.y.stride + tap / geometry.x.stride;
        const int64_t x = at[2] % plan.grid.x.taps * geometry.x.stride + tap % geometry.x.stride;
        if (tap >= plan.grid.pixels || x >= geometry.x.size) continue;
        tap = y * geometry.x.size + x;
      }
      for (int column = 0; column < gemm.tile_channels; ++column) {
        const int slot = column * chunks + (chunk ^ (column * chunks / 8 % chunks));
        weights.read(at[0], column, tap, k % gemm.tap_depth(), 8, tile + 16 * slot);
      }
    }
    tile += 2 * shape[3];
  });
  weights.add_to(kernel, std::move(packed));
}

Dispatch dispatch(const Problem& problem, const Parameters& parameters) {
  const Plan plan(problem, parameters);
  const Gemm& gemm = plan.gemm;
  KernelBuilder kernel(problem.target, "nvidia/conv_wgmma.cl",
                       warp_vector_width(problem, gemm.tile_channels));
  add_implicit_gemm(kernel, problem.step, gemm, plan.rows, plan.steps());
  add_swizzled_weights(kernel, problem.step, plan);
  const bool bytes = multiplies_integers(problem.step);
  define_warpgroup_product(kernel, gemm.tile_channels,
                           bytes ? FirstOperand::local_bytes : FirstOperand::local_memory);
  kernel.include("nvidia/ptx_warpgroup.h");
  kernel.include("nvidia/staged.h");
  kernel.include(plan.patch ? "nvidia/inputs_patch.h" : "nvidia/inputs_gathered.h");
  kernel.define("TILE_DEPTH", plan.depth);
  kernel.define("STEP_TAPS", plan.step_taps);
  kernel.define("STAGES", plan.stages);
  kernel.define("INPUT_STAGES", plan.input_stages());
  kernel.define("INPUT_ROWS", plan.input_rows());
  kernel.define("AHEAD", plan.ahead());
  kernel.define("OVERLAP", plan.overlap());
  kernel.define("RESIDENT_GROUPS", plan.resident());
  if (plan.patch) {
    kernel.divisor("block_steps", plan.block_steps);
    kernel.divisor("grid_width", plan.grid.x.cells);
    kernel.divisor("grid_height", plan.grid.y.cells);
    kernel.divisor("cell_width", gemm.geometry.x.stride);
    kernel.divisor("cell_taps_across", plan.grid.x.taps);
    kernel.integer("patch_cells", plan.loaded_rows());
    kernel.integer("src_sample_stride", problem.step.inputs[0].sample_stride / (bytes ? 2 : 1));
  }
  return over_tiles(kernel, gemm, plan.warps, plan.rows, plan.sample_rows());
}

}  // namespace

const KernelFamily kConvWgmma{.name = "conv_wgmma",
                              .implements = is<op::Conv, op::Dense>,
                              .rejection = reject_gathered,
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
