#include <algorithm>

#include "engine/library/families/all.h"
#include "engine/library/rows.h"

namespace clnn {
namespace {

constexpr int kWidth = 16;
// With 8-float registers, 6 x 16 sums take 12 of the 16, and leave just enough for the operands.
constexpr int kTileRows = 6;

std::string_view rejection(const Problem& problem) {
  const Geometry geometry = geometry_of(problem.step);
  if (!problem.device.is_cpu()) return "is for CPUs";
  if (problem.step.inputs[0].type != DataType::f32) return "reads FP32 only";
  if (geometry.groups > 1 && geometry.group_channels() % kWidth != 0)
    return "needs groups of 16 channels";
  return {};
}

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
  return padded * (problem.device.float_vector_width >= kWidth ? 0.75 : 4);  // Else the sums spill.
}

HostTensor pack_weights(const Step& step, const Geometry& geometry, int64_t block_channels) {
  const Weights weights(step);
  const Shape shape{ceil_div(geometry.channels, block_channels), geometry.taps(), geometry.depth(),
                    block_channels};
  std::vector<float> packed;
  packed.reserve(element_count(shape));
  for_each_index(with_extent(shape, 3, 1), [&](const Shape& at) {
    for (int64_t i = 0; i < block_channels; ++i)
      packed.push_back(weights.at(at[0] * block_channels + i, at[1], at[2]));
  });
  return HostTensor::of_reals(shape, std::move(packed));
}

Dispatch dispatch(const Problem& problem, const Parameters& parameters) {
  const Step& step = problem.step;
  const Geometry geometry = geometry_of(step);
  const int64_t block_channels = parameters.at("tile_vectors") * kWidth;
  const int64_t blocks = ceil_div(geometry.channels, block_channels);

  // A chunk's inputs are read once for each block: small ones fit L1, and deep ones L2. Deep layers
  // also need several tiles for each pass over a block's weights.
  const int64_t wanted_items = 8 * problem.device.compute_units;
  const int64_t tiles = ceil_div(geometry.rows(), kTileRows);
  const int64_t cached_tiles = std::max<int64_t>(4096 / (kTileRows * geometry.depth()), 8);
  const int64_t row_chunks =
      std::max(ceil_div(tiles, cached_tiles), std::min(ceil_div(wanted_items, blocks), tiles));
  const int64_t chunk_rows = ceil_div(tiles, row_chunks) * kTileRows;
  const int64_t chunk_blocks = ceil_div(blocks, ceil_div(wanted_items, row_chunks));
  const int64_t block_chunks = ceil_div(blocks, chunk_blocks);

  KernelBuilder kernel(problem.device, "cpu/conv_blocked.cl", kWidth);
  kernel.define("TILE_ROWS", kTileRows);
  kernel.define("TILE_VECTORS", parameters.at("tile_vectors"));
  kernel.define("POINTWISE", geometry.is_pointwise());
  add_rows(kernel, step);
  add_windows(kernel, geometry);
  kernel.integer("depth", geometry.depth());
  kernel.integer("blocks", blocks);
  kernel.divisor("group_blocks", blocks / geometry.groups);
  kernel.integer("chunk_rows", chunk_rows);
  kernel.integer("chunk_blocks", chunk_blocks);
  kernel.divisor("block_chunks", block_chunks);
  kernel.constant("weights", pack_weights(step, geometry, block_channels), DataType::f32);
  add_bias(kernel, step, block_channels);
  if (!geometry.is_pointwise())
    kernel.constant("zeros", HostTensor({geometry.depth()}), DataType::f32);
  return kernel.finish(1, [=, rows = geometry.rows()](int samples) {
    return ceil_div(samples * rows, chunk_rows) * block_chunks;
  });
}

}  // namespace

const KernelFamily kConvBlocked{
    "conv_blocked", is<op::Conv, op::Dense>, rejection, configurations, cost, dispatch};

}  // namespace clnn
