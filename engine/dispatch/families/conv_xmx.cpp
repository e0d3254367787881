#include <algorithm>

#include "engine/dispatch/families/implicit_gemm.h"

namespace clnn {
namespace {

constexpr int kStepDepth = 16;
constexpr int kSubgroups = 4;

int lanes_of(const Target& target) { return target.matrix_units.at(0).lanes; }

std::string_view rejection(const Problem& problem) {
  if (!problem.target.has(MatrixUnit::Instruction::dpas)) return "needs Intel's XMX";
  if (problem.target.max_group_size < kSubgroups * lanes_of(problem.target))
    return "needs groups of four subgroups";
  return reject_layer_shape(problem);
}

// Each 8 channels of a lane's pixel take 8 of a thread's 128 registers.
std::vector<Parameters> configurations(const Problem& /*problem*/) {
  std::vector<Parameters> all;
  for (const auto& [rows, channels] : {std::pair(1, 16), {2, 16}, {1, 32}, {2, 32}, {1, 64}})
    all.push_back({{"lane_rows", rows}, {"tile_channels", channels}});
  return all;
}

// In loads and products of the busiest core, where a gathered input counts double. It lies far
// below the costs of conv_tiled, which count single multiply-adds.
double cost(const Problem& problem, const Parameters& parameters) {
  constexpr int kSubgroupsThatHideLatency = 32;
  const int rows = parameters.at("lane_rows");
  const Gemm gemm(problem.step, parameters.at("tile_channels"));
  const int vectors = gemm.tile_channels / 8;
  const int64_t subgroups =
      ceil_div(problem.batch * gemm.geometry.rows(), rows * lanes_of(problem.target)) *
      gemm.channel_tiles();
  return static_cast<double>(
      (ceil_div(subgroups, problem.target.compute_units) + kSubgroupsThatHideLatency) *
      ceil_div(gemm.depth(), kStepDepth) * (4 * rows + vectors + rows * vectors));
}

Dispatch dispatch(const Problem& problem, const Parameters& parameters) {
  const Gemm gemm(problem.step, parameters.at("tile_channels"));
  const int group_size = kSubgroups * lanes_of(problem.target);
  const int tile_rows = group_size * parameters.at("lane_rows");
  const int64_t steps = ceil_div(gemm.depth(), kStepDepth);
  KernelBuilder kernel(problem.target, "intel/conv_xmx.cl", 8);
  kernel.define("MATRIX_LANES", lanes_of(problem.target));
  kernel.include("intel/xmx.h");
  add_implicit_gemm(kernel, problem.step, gemm, tile_rows, steps);

  const GemmWeights weights(problem.step, gemm, GemmWeights::kInOrder);
  const Shape shape{gemm.channel_tiles(), steps, gemm.tile_channels, kStepDepth / 8};
  ConstantArgument packed(16 * element_count(shape));
  std::byte* next = packed.data();
  for_each_index(shape, [&](const Shape& at) {
    const int64_t k = at[1] * kStepDepth + 8 * at[3];
    weights.read(at[0], static_cast<int>(at[2]), k / gemm.tap_depth(), k % gemm.tap_depth(), 8,
                 next);
    next += 16;
  });
  weights.add_to(kernel, std::move(packed));
  return kernel.finish(
      group_size, [=, rows = gemm.geometry.rows(), across = gemm.channel_tiles()](int samples) {
        return ceil_div(samples * rows, tile_rows) * across;
      });
}

}  // namespace

const KernelFamily kConvXmx{"conv_xmx", is<op::Conv, op::Dense>, rejection, configurations, cost,
                            dispatch};

}  // namespace clnn
