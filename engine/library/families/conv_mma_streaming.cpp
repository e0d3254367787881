#include <algorithm>

#include "engine/library/families/all.h"
#include "engine/library/families/implicit_gemm.h"

namespace clnn {
namespace {

constexpr int kWarps = 4;
constexpr int kStepDepth = 32;

std::string_view rejection(const Problem& problem) {
  const std::string_view reason = reject_implicit_gemm(problem);
  if (!reason.empty()) return reason;
  const Geometry geometry = geometry_of(problem.step);
  if (geometry.depth() % kChannelAlignment != 0) return "reads whole chunks of 8 channels";
  return gemm_depth(geometry) > 640 ? "is for shallow layers" : "";
}

std::vector<Parameters> configurations(const Problem& problem) {
  const Geometry geometry = geometry_of(problem.step);
  const int64_t steps = ceil_div(gemm_depth(geometry), kStepDepth);
  std::vector<Parameters> all;
  for (const int channels : {16, 32, 64}) {
    if (channels >= 2 * round_up(geometry.channels, 16) ||
        (channels < 64 && 4 * channels < geometry.channels))
      continue;
    for (const int rows : {16, 32, 64}) {
      if (rows * channels > 2048) continue;
      int at_once = std::min(5, 160 / rows);
      while (steps % at_once != 0) --at_once;
      all.push_back({{"warp_rows", rows}, {"tile_channels", channels}, {"steps_at_once", at_once}});
    }
  }
  return all;
}

double cost(const Problem& problem, const Parameters& parameters) {
  constexpr GemmCosts kCosts{1.9e-7, 1.75e-5, 0, 3.5e-5, 0.15, 8.2e-6, 1.3e-3, 4.1};
  const GemmTiling tiling{kWarps * parameters.at("warp_rows"), parameters.at("tile_channels"),
                          kStepDepth * parameters.at("steps_at_once"), kWarps};
  return estimate_microseconds(problem, tiling, 0, kCosts);
}

Dispatch dispatch(const Problem& problem, const Parameters& parameters) {
  const int group_rows = kWarps * parameters.at("warp_rows");
  const int tile_channels = parameters.at("tile_channels");
  KernelBuilder kernel(problem.device, "nvidia/conv_mma_streaming.cl",
                       warp_vector_width(problem, tile_channels));
  kernel.define("WARP_ROWS", parameters.at("warp_rows"));
  kernel.define("STEPS_AT_ONCE", parameters.at("steps_at_once"));
  return finish_implicit_gemm(kernel, problem.step,
                              {group_rows, tile_channels, kStepDepth, kWarps, true});
}

}  // namespace

const KernelFamily kConvMmaStreaming{
    "conv_mma_streaming", is<op::Conv, op::Dense>, rejection, configurations, cost, dispatch};

}  // namespace clnn
