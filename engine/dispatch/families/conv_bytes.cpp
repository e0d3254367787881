#include <algorithm>

#include "engine/dispatch/families/all.h"
#include "engine/dispatch/integer_layer.h"
#include "engine/dispatch/layer_geometry.h"

namespace clnn {
namespace {

constexpr int kWidth = 16;
constexpr int kTileRows = 6;
constexpr int64_t kBufferWords = 64 << 10;

// Only AVX-512 has registers for more than 6 x 16 sums.
int register_lanes(const Target& target) {
  return target.vector_width >= kWidth && target.integer_dot != IntegerDot::avx_vnni ? 16 : 8;
}

std::string_view rejection(const Problem& problem) {
  return problem.target.is_cpu && multiplies_integers(problem.step)
             ? ""
             : "is for quantised layers on CPUs";
}

std::vector<Parameters> configurations(const Problem& problem) {
  if (register_lanes(problem.target) < kWidth) return {{{"tile_vectors", 1}}};
  return {{{"tile_vectors", 4}}, {{"tile_vectors", 2}}, {{"tile_vectors", 1}}};
}

// Narrow tiles wait for their loads.
double cost(const Problem& problem, const Parameters& parameters) {
  const int vectors = parameters.at("tile_vectors");
  return static_cast<double>(round_up(geometry_of(problem.step).channels, vectors * kWidth)) *
         (1 + 0.8 / (vectors * vectors));
}

ConstantArgument pack_weights(const IntegerLayer& layer, const Geometry& geometry, int64_t words,
                              int64_t block_channels, bool widens) {
  ConstantArgument packed(4 * words * round_up(geometry.channels, block_channels));
  std::vector<std::byte> row(4 * words);
  for (int64_t channel = 0; channel < geometry.channels; ++channel) {
    for (int64_t tap = 0; tap < geometry.taps(); ++tap)
      layer.read(channel, tap, 0, geometry.depth(), &row[tap * geometry.depth()]);
    for (int64_t i = 2 * words - 1; widens && i >= 0; --i) {
      row[2 * i + 1] = row[i] >= std::byte{0x80} ? std::byte{0xFF} : std::byte{0};
      row[2 * i] = row[i];
    }
    const int64_t first =
        channel / block_channels * words * block_channels + channel % block_channels;
    for (int64_t word = 0; word < words; ++word)
      std::copy_n(&row[4 * word], 4, &packed[4 * (first + word * block_channels)]);
    if (widens) std::ranges::fill(row, std::byte{0});
  }
  return packed;
}

Dispatch dispatch(const Problem& problem, const Parameters& parameters) {
  const Geometry geometry = geometry_of(problem.step);
  const bool widens = problem.target.integer_dot == IntegerDot::avx2;
  const int64_t block_channels = parameters.at("tile_vectors") * kWidth;
  const int64_t blocks = ceil_div(geometry.channels, block_channels);
  const int64_t words = ceil_div(geometry.taps() * geometry.depth(), widens ? 2 : 4);
  // An odd number of cache lines puts a tile's rows in different sets, and leaves room to overrun.
  const int64_t row_words = (ceil_div(words + 8, 16) | 1) * 16;

  // A chunk's inputs are read once for each block. Shallow ones stay in L1, and deep ones in L2.
  const int64_t wanted_items = 4 * problem.target.compute_units;
  const int64_t tiles = ceil_div(geometry.rows(), kTileRows);
  const int64_t cached_tiles = std::clamp<int64_t>(
      4096 / (kTileRows * words), std::min<int64_t>(9, kBufferWords / (kTileRows * row_words)),
      kBufferWords / (kTileRows * row_words));
  const int64_t row_chunks =
      std::max(ceil_div(tiles, cached_tiles), std::min(ceil_div(wanted_items, blocks), tiles));
  const int64_t chunk_rows = ceil_div(tiles, row_chunks) * kTileRows;
  const int64_t chunk_blocks = ceil_div(blocks, ceil_div(wanted_items, row_chunks));
  const int64_t block_chunks = ceil_div(blocks, chunk_blocks);

  KernelBuilder kernel(problem.target, "cpu/conv_bytes.cl", kWidth);
  kernel.define("TILE_ROWS", kTileRows);
  kernel.define("TILE_VECTORS", parameters.at("tile_vectors"));
  kernel.define("REGISTER_LANES", register_lanes(problem.target));
  kernel.define("WIDENS", widens);
  kernel.define("VEX_ENCODING", problem.target.integer_dot == IntegerDot::avx_vnni);
  kernel.define("IN_PLACE", geometry.is_pointwise() && !widens);
  kernel.define("BUFFER_WORDS", kBufferWords);
  add_rows(kernel, problem.step);
  add_windows(kernel, geometry);
  kernel.integer("depth", geometry.depth());
  kernel.integer("words", words);
  kernel.integer("row_words", row_words);
  kernel.integer("blocks", blocks);
  kernel.integer("chunk_rows", chunk_rows);
  kernel.integer("chunk_blocks", chunk_blocks);
  kernel.divisor("block_chunks", block_chunks);
  const IntegerLayer layer(problem.step);
  kernel.constant("weights", pack_weights(layer, geometry, words, block_channels, widens),
                  DataType::i32);
  layer.add_scales(kernel, block_channels);
  return kernel.over_chunks([=, rows = geometry.rows()](int samples) {
    return ceil_div(samples * rows, chunk_rows) * block_chunks;
  });
}

}  // namespace

const KernelFamily kConvBytes{
    "conv_bytes", is<op::Conv, op::Dense>, rejection, configurations, cost, dispatch};

}  // namespace clnn
