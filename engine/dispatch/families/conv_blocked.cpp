#include <algorithm>

#include "engine/dispatch/expression_code.h"
#include "engine/dispatch/families/all.h"
#include "engine/dispatch/families/cpu_gemm.h"

namespace clnn {
namespace {

using blocked::kTileRows;
using blocked::kWidth;

std::vector<Parameters> configurations(const Problem& problem) {
  const Geometry geometry = geometry_of(problem.step);
  std::vector<Parameters> all{{{"tile_vectors", 1}}};
  if (geometry.groups == 1 || geometry.group_channels() % (2 * kWidth) == 0)
    all.push_back({{"tile_vectors", 2}});
  return all;
}

double cost(const Problem& problem, const Parameters& parameters) {
  const int vectors = parameters.at("tile_vectors");
  const auto padded =
      static_cast<double>(round_up(geometry_of(problem.step).channels, vectors * kWidth));
  if (vectors == 1) return padded;
  return padded * (problem.target.vector_width >= kWidth ? 0.75 : 4);  // Else the sums spill.
}

Dispatch dispatch(const Problem& problem, const Parameters& parameters) {
  const Geometry geometry = geometry_of(problem.step);
  const int64_t block_channels = parameters.at("tile_vectors") * kWidth;
  const int64_t blocks = ceil_div(geometry.channels, block_channels);

  // A chunk's inputs are read once for each block: small ones fit L1, and deep ones L2. Deep layers
  // also need several tiles for each pass over a block's weights.
  const int64_t wanted_items = 8 * problem.target.compute_units;
  const int64_t tiles = ceil_div(geometry.rows(), kTileRows);
  const int64_t cached_tiles = std::max<int64_t>(4096 / (kTileRows * geometry.depth()), 8);
  const int64_t row_chunks =
      std::max(ceil_div(tiles, cached_tiles), std::min(ceil_div(wanted_items, blocks), tiles));
  const int64_t chunk_rows = ceil_div(tiles, row_chunks) * kTileRows;
  const int64_t chunk_blocks = ceil_div(blocks, ceil_div(wanted_items, row_chunks));
  const int64_t block_chunks = ceil_div(blocks, chunk_blocks);

  KernelBuilder kernel = blocked::start_kernel(
      problem, {"cpu/conv_blocked.cl", "global", parameters.at("tile_vectors"),
                *problem.step.inputs[1].constant});
  kernel.define("POINTWISE", geometry.is_pointwise());
  add_windows(kernel, geometry);
  kernel.divisor("group_blocks", blocks / geometry.groups);
  kernel.integer("chunk_rows", chunk_rows);
  kernel.integer("chunk_blocks", chunk_blocks);
  kernel.divisor("block_chunks", block_chunks);
  if (!geometry.is_pointwise())
    kernel.constant("zeros", HostTensor({geometry.depth()}), DataType::f32);
  return kernel.over_chunks([=, rows = geometry.rows()](int samples) {
    return ceil_div(samples * rows, chunk_rows) * block_chunks;
  });
}

Dispatch dispatch_separable(const Problem& problem, const Parameters& parameters) {
  constexpr int kFilteredVectors = 320;  // 20 KiB, in L1 beside a block's weights.
  constexpr int kTileX = 4;
  const auto& separable = std::get<op::SeparableConv>(problem.step.op);
  const Geometry geometry = geometry_of(problem.step);
  const int64_t vectors = ceil_div(geometry.depth(), kWidth);
  const int64_t most_tiles = (kFilteredVectors / vectors - (kTileX - 1)) / kTileRows;
  const int64_t shared_out =
      ceil_div(geometry.rows(), kTileRows * 2 * problem.target.compute_units);
  const int64_t chunk_rows = kTileRows * std::min(most_tiles, shared_out);

  KernelBuilder kernel = blocked::start_kernel(
      problem, {"cpu/separable_blocked.cl", "private", parameters.at("tile_vectors"),
                *problem.step.inputs[1].constant});
  add_depthwise(kernel, geometry, {*separable.filter, *separable.filter_bias, DataType::f32}, 1,
                kTileX);
  add_expression(kernel, separable.depthwise.epilogue, {Numeric::real}, "activate");
  kernel.define("FILTERED_VECTORS", kFilteredVectors);
  kernel.integer("vectors", vectors);
  kernel.integer("chunk_rows", chunk_rows);
  kernel.constant("zeros", HostTensor({vectors * kWidth}), DataType::f32);
  return kernel.over_chunks(
      [=, rows = geometry.rows()](int samples) { return ceil_div(samples * rows, chunk_rows); });
}

}  // namespace

const KernelFamily kConvBlocked{
    "conv_blocked", is<op::Conv, op::Dense>, blocked::rejection, configurations, cost, dispatch};
const KernelFamily kSeparableBlocked{
    "separable_blocked", is<op::SeparableConv>, blocked::rejection, configurations, cost,
    dispatch_separable};

}  // namespace clnn
