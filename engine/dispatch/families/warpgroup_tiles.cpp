#include "engine/dispatch/families/warpgroup_tiles.h"

#include <algorithm>

namespace clnn {
namespace {

void add_swizzled_weights(KernelBuilder& kernel, const Step& step, const WarpgroupTiles& tiles) {
  const Gemm& gemm = tiles.gemm;
  const Geometry& geometry = gemm.geometry;
  const GemmWeights weights(step, gemm, kernel.width());
  const int chunks = tiles.depth / 8;
  const Shape shape{gemm.channel_tiles(), tiles.blocks, tiles.block_steps * tiles.step_taps,
                    int64_t{gemm.tile_channels} * tiles.depth};
  ConstantArgument packed(2 * element_count(shape));
  std::byte* tile = packed.data();
  for_each_index(with_extent(shape, 3, 1), [&](const Shape& at) {
    for (int chunk = 0; chunk < chunks; ++chunk) {
      const int64_t k = at[1] * tiles.depth + 8 * chunk;
      int64_t tap = k / gemm.tap_depth();
      if (tiles.patch) {  // Then that is the pixel in the cell.
        const int64_t y = at[2] / tiles.grid.x.taps * geometry.y.stride + tap / geometry.x.stride;
        const int64_t x = at[2] % tiles.grid.x.taps * geometry.x.stride + tap % geometry.x.stride;
        if (tap >= tiles.grid.pixels || x >= geometry.x.size) continue;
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

}  // namespace

CellAxis::CellAxis(const op::Window& window, int64_t inputs, int64_t outputs)
    : taps(ceil_div(window.size, window.stride)), cells(outputs + taps - 1) {
  // Cells of padding at the end of a line can be those at the start of the next.
  const int64_t trailing = cells - ceil_div(inputs + window.pad_before, window.stride);
  cells -= std::clamp<int64_t>(std::min(window.pad_before / window.stride, trailing), 0, taps - 1);
}

WarpgroupTiles::WarpgroupTiles(const Problem& problem, const Parameters& parameters)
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

GemmWork WarpgroupTiles::work(int batch) const {
  const int channels = gemm.tile_channels;
  const int64_t whole_depth = steps() * step_taps * depth;
  return {.groups = tiles(batch),
          .warps = warps,
          .steps = steps(),
          .multiply_adds = whole_depth * rows * channels,
          .loaded = whole_depth * channels + blocks * depth * loaded_rows(),
          .operands = whole_depth * rows / 64 * (64 + channels),
          .outputs = int64_t{rows} * channels};
}

KernelBuilder WarpgroupTiles::start_kernel(const Problem& problem, std::string file,
                                           int64_t input_stages, int registers) const {
  KernelBuilder kernel(problem.target, std::move(file),
                       warp_vector_width(problem, gemm.tile_channels));
  add_implicit_gemm(kernel, problem.step, gemm, rows, steps());
  add_swizzled_weights(kernel, problem.step, *this);
  const bool bytes = multiplies_integers(problem.step);
  define_warpgroup_product(kernel, gemm.tile_channels,
                           bytes ? FirstOperand::local_bytes : FirstOperand::local_memory);
  kernel.include("nvidia/ptx_warpgroup.h");
  kernel.include("nvidia/staged.h");
  kernel.include(patch ? "nvidia/inputs_patch.h" : "nvidia/inputs_gathered.h");
  kernel.include("nvidia/warpgroup_tiles.h");
  if (has_residual(problem.step) && problem.step.inputs.back().type == DataType::f16 &&
      kernel.width() == 8 && lane_sums() * 3 / 2 + 32 <= registers)
    kernel.define("HOLDS_RESIDUAL", 1);
  kernel.define("ROW_TILES", rows / warps / 16);
  kernel.define("TILE_DEPTH", depth);
  kernel.define("STEP_TAPS", step_taps);
  kernel.define("STAGES", stages);
  kernel.define("INPUT_STAGES", input_stages);
  kernel.define("INPUT_ROWS", input_rows());
  if (patch) {
    kernel.divisor("block_steps", block_steps);
    kernel.divisor("grid_width", grid.x.cells);
    kernel.divisor("grid_height", grid.y.cells);
    kernel.divisor("cell_width", gemm.geometry.x.stride);
    kernel.divisor("cell_taps_across", grid.x.taps);
    kernel.integer("patch_cells", loaded_rows());
    kernel.integer("src_sample_stride", problem.step.inputs[0].sample_stride / (bytes ? 2 : 1));
  }
  return kernel;
}

std::string_view reject_gathered_inputs(const Problem& problem) {
  return problem.target.has(MatrixUnit::Instruction::wgmma) ? reject_implicit_gemm(problem)
                                                            : "needs Hopper's wgmma";
}

std::string_view reject_patch_inputs(const Problem& problem) {
  const std::string_view reason = reject_gathered_inputs(problem);
  if (!reason.empty()) return reason;
  const Geometry geometry = geometry_of(problem.step);
  const CellGrid grid(geometry);
  if (grid.taps() == 1 || geometry.y.dilation * geometry.x.dilation > 1 || grid.pixels > 4)
    return "is for overlapping, undilated windows with strides up to 2";
  if (geometry.images > 1) return "takes one picture in a sample";
  if (grid.y.cells * grid.x.cells * problem.batch > kMaxElements / 2) return "takes fewer pixels";
  return {};
}

// The uneven ones are only for layers that they cut into one or two.
std::vector<int> channel_tiles_for(const Geometry& geometry) {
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

std::vector<Parameters> patch_steps(const Problem& problem) {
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
    all.push_back({{"tile_depth", depth}, {"step_taps", taps}});
  }
  return all;
}

}  // namespace clnn
