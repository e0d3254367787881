#include <algorithm>
#include <array>

#include "engine/dispatch/families/all.h"
#include "engine/dispatch/families/cpu_gemm.h"

namespace clnn {
namespace {

using blocked::kTileRows;
using blocked::kWidth;

// With 16 points of these, a work-item's transformed inputs take 289 KiB and stay in L2. The odd
// vector puts the points in different sets of the cache.
constexpr int kPointVectors = 289;
constexpr int kMostSquares = 48;

struct Plan {
  explicit Plan(const Problem& problem) : geometry(geometry_of(problem.step)) {}

  Geometry geometry;
  int64_t down = ceil_div(geometry.height, 2);
  int64_t across = ceil_div(geometry.width, 2);
  int64_t squares = geometry.images * down * across;
  int64_t vectors = ceil_div(geometry.depth(), kWidth);
  int64_t most_tiles = std::min<int64_t>(kPointVectors / vectors, kMostSquares) / kTileRows;

  // As even as whole tiles allow.
  int64_t chunk_squares() const {
    const int64_t tiles = ceil_div(squares, kTileRows);
    return kTileRows * ceil_div(tiles, ceil_div(tiles, most_tiles));
  }
};

std::string_view rejection(const Problem& problem) {
  if (const std::string_view reason = blocked::rejection(problem); !reason.empty()) return reason;
  const Plan plan(problem);
  const auto suits = [](const op::Window& window) {
    return window.size == 3 && window.stride == 1 && window.dilation == 1;
  };
  if (plan.geometry.groups > 1 || !suits(plan.geometry.y) || !suits(plan.geometry.x))
    return "is for plain 3 x 3 windows";
  return plan.most_tiles == 0 ? "takes up to 768 input channels" : "";
}

// On conv_blocked's scale. The transforms weigh on thin layers, and reading the larger weights on
// those with few squares.
double cost(const Problem& problem, const Parameters& /*parameters*/) {
  const Plan plan(problem);
  const auto real = [](int64_t count) { return static_cast<double>(count); };
  const double share =
      real(16 * round_up(plan.squares, kTileRows)) / real(9 * plan.geometry.rows());
  const double extra = 8 / real(plan.geometry.depth()) + 8 / real(plan.geometry.channels) +
                       4 / real(plan.chunk_squares());
  return real(round_up(plan.geometry.channels, kWidth)) * share * (1 + extra);
}

// Each 3 x 3 filter as its 4 x 4 points.
HostTensor transformed_weights(const HostTensor& weights) {
  const auto spread = [](float a, float b, float c) {
    return std::array{a, (a + b + c) / 2, (a - b + c) / 2, c};
  };
  const std::vector<float>& taps = weights.reals();
  std::vector<float> points;
  points.reserve(taps.size() / 9 * 16);
  for (size_t at = 0; at < taps.size(); at += 9) {
    const auto column = [&](size_t x) {
      return spread(taps[at + x], taps[at + 3 + x], taps[at + 6 + x]);
    };
    const std::array columns{column(0), column(1), column(2)};
    for (size_t y = 0; y < 4; ++y) {
      const auto row = spread(columns[0][y], columns[1][y], columns[2][y]);
      points.insert(points.end(), row.begin(), row.end());
    }
  }
  return HostTensor::of_reals({weights.shape()[0], weights.shape()[1], 4, 4}, std::move(points));
}

Dispatch dispatch(const Problem& problem, const Parameters& /*parameters*/) {
  const Plan plan(problem);
  const int64_t chunk_squares = plan.chunk_squares();
  const int64_t blocks = ceil_div(plan.geometry.channels, kWidth);
  // Work-items that share squares each transform them, so there are no more than the cores need.
  const int64_t parts =
      ceil_div(3 * problem.target.compute_units, ceil_div(plan.squares, chunk_squares));
  const int64_t chunk_blocks = ceil_div(blocks, parts);
  const int64_t block_chunks = ceil_div(blocks, chunk_blocks);

  KernelBuilder kernel =
      blocked::start_kernel(problem, {"cpu/conv_winograd.cl", "private", 1,
                                      transformed_weights(*problem.step.inputs[1].constant)});
  kernel.define("POINT_VECTORS", kPointVectors);
  kernel.define("MOST_SQUARES", kMostSquares + 1);
  kernel.integer("pad_y", plan.geometry.y.pad_before);
  kernel.integer("pad_x", plan.geometry.x.pad_before);
  kernel.integer("vectors", plan.vectors);
  kernel.integer("sample_squares", plan.squares);
  kernel.divisor("squares_down", plan.down);
  kernel.divisor("squares_across", plan.across);
  kernel.integer("chunk_squares", chunk_squares);
  kernel.integer("chunk_blocks", chunk_blocks);
  kernel.divisor("block_chunks", block_chunks);
  kernel.constant("zeros", HostTensor({plan.vectors * kWidth}), DataType::f32);
  return kernel.over_chunks([=, squares = plan.squares](int samples) {
    return ceil_div(samples * squares, chunk_squares) * block_chunks;
  });
}

}  // namespace

const KernelFamily kConvWinograd{.name = "conv_winograd",
                                 .implements = is<op::Conv>,
                                 .rejection = rejection,
                                 .cost = cost,
                                 .dispatch = dispatch};

}  // namespace clnn
