#include "engine/library/families/implicit_gemm.h"

#include <algorithm>

namespace clnn {
namespace {

// One step more than is used, since kernels look a chunk up ahead of time.
HostTensor chunk_table(const Step& step, const Geometry& geometry, int64_t count) {
  const int64_t pixel_stride = row_stride(step.inputs[0], 1).value();
  const int64_t tap_chunks = ceil_div(geometry.depth(), 8);
  Shape table;
  for (int64_t chunk = 0; chunk < count; ++chunk) {
    const int64_t tap_y = chunk / tap_chunks / geometry.x.size;
    const int64_t tap_x = chunk / tap_chunks % geometry.x.size;
    const int64_t channel = chunk % tap_chunks * 8;
    if (tap_y >= geometry.y.size) {
      table.insert(table.end(), {0, -1});
      continue;
    }
    const int64_t pixel =
        tap_y * geometry.y.dilation * geometry.in_width + tap_x * geometry.x.dilation;
    table.push_back(pixel * pixel_stride + channel +
                    std::max<int64_t>(channel + 8 - geometry.depth(), 0));
    table.push_back(static_cast<int32_t>(1U << tap_y | 1U << (16 + tap_x)));
  }
  return HostTensor::of_integers({count, 2}, std::move(table));
}

// For each 16 of depth by 16 channels, a lane holds 8 halves: two products' B fragments.
HostTensor fragments(const Step& step, const Geometry& geometry, const GemmTiling& tiling,
                     int64_t steps, int width) {
  const Weights weights(step);
  const int64_t tap_depth = round_up(geometry.depth(), 8);
  const Shape shape{ceil_div(geometry.channels, tiling.tile_channels),
                    steps * tiling.step_depth / 16, tiling.tile_channels / 16, 256};
  std::vector<float> packed;
  packed.reserve(element_count(shape));
  for_each_index(with_extent(shape, 3, 1), [&](const Shape& at) {
    for (int i = 0; i < 256; ++i) {
      const int column = i / 32;
      const int quad_lane = i / 8 % 4;
      const int64_t product = 2 * at[2] + i / 4 % 2;
      const int64_t channel = at[0] * tiling.tile_channels + product / (width / 2) * 4 * width +
                              column / 2 * width + product % (width / 2) * 2 + column % 2;
      const int64_t k = tiling.chunk_per_lane
                            ? at[1] / 2 * 32 + 8 * quad_lane + at[1] % 2 * 4 + i % 4
                            : 16 * at[1] + i / 2 % 2 * 8 + 2 * quad_lane + i % 2;
      packed.push_back(weights.at(channel, k / tap_depth, k % tap_depth));
    }
  });
  return HostTensor::of_reals(shape, std::move(packed));
}

}  // namespace

std::string_view reject_implicit_gemm(const Problem& problem) {
  const Geometry geometry = geometry_of(problem.step);
  if (!problem.device.has_tensor_cores()) return "needs tensor cores";
  if (problem.step.inputs[0].type != DataType::f16) return "reads FP16 only";
  if (geometry.groups != 1) return "takes no groups";
  if (std::max(geometry.y.size, geometry.x.size) > 16) return "takes windows up to 16 x 16";
  return {};
}

int warp_vector_width(const Problem& problem, int warp_channels) {
  // Single elements are best stored with neighbouring lanes on neighbouring channels.
  const TensorView& output = problem.step.output;
  if (!is_aligned(output, channel_axis(problem.step.op, output.shape.size()), 4)) return 2;
  return warp_channels % 32 == 0 ? 8 : 4;
}

double estimate_microseconds(const Problem& problem, const GemmTiling& tiling, int shared_bytes,
                             const GemmCosts& costs) {
  const Geometry geometry = geometry_of(problem.step);
  const int64_t groups = ceil_div(problem.batch * geometry.rows(), tiling.tile_rows) *
                         ceil_div(geometry.channels, tiling.tile_channels);
  const int64_t unit_groups = ceil_div(groups, problem.device.compute_units);
  const int outputs = tiling.tile_rows * tiling.tile_channels;
  const int warp_outputs = outputs / tiling.warps;
  const int registers = warp_outputs / 32 + 64;
  const int resident =
      std::max(std::min((227 << 10) / (shared_bytes + 1024), 2048 / (tiling.warps * registers)), 1);

  const auto steps = static_cast<double>(ceil_div(gemm_depth(geometry), tiling.step_depth));
  const double depth = steps * tiling.step_depth;
  const double work = depth * (outputs * costs.multiply_add +
                               (tiling.tile_rows + tiling.tile_channels) * costs.loaded_element) +
                      steps * tiling.warps * costs.warp_step + outputs * costs.output_element;
  const double latency = steps * costs.step + warp_outputs * (depth * costs.warp_multiply_add +
                                                              costs.warp_output_element);
  return costs.launch + static_cast<double>(unit_groups) * work +
         static_cast<double>(ceil_div(unit_groups, resident)) * latency;
}

Dispatch finish_implicit_gemm(KernelBuilder& kernel, const Step& step, const GemmTiling& tiling) {
  const Geometry geometry = geometry_of(step);
  const int64_t steps = ceil_div(gemm_depth(geometry), tiling.step_depth);
  add_rows(kernel, step);
  kernel.include("nvidia/implicit_gemm.h");
  kernel.define("POINTWISE", geometry.is_pointwise());
  kernel.define("DILATED", geometry.y.dilation * geometry.x.dilation > 1);
  kernel.define("TILE_CHANNELS", tiling.tile_channels);
  kernel.integer("depth", geometry.depth());
  kernel.integer("steps", steps);
  kernel.divisor("channel_tiles", ceil_div(geometry.channels, tiling.tile_channels));
  if (!geometry.is_pointwise()) {
    add_windows(kernel, geometry);
    kernel.constant("chunks", chunk_table(step, geometry, (steps + 1) * tiling.step_depth / 8),
                    DataType::i32);
  }
  kernel.constant("weights", fragments(step, geometry, tiling, steps, kernel.width()),
                  DataType::f16);
  add_bias(kernel, step, tiling.tile_channels);
  return kernel.finish(32 * tiling.warps, [=](int samples) {
    return ceil_div(samples * geometry.rows(), tiling.tile_rows) *
           ceil_div(geometry.channels, tiling.tile_channels);
  });
}

}  // namespace clnn
