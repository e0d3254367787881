// The families of kernels/nvidia/unstaged.h.

#include <algorithm>

#include "engine/dispatch/families/gemm_cost.h"

namespace clnn {
namespace {

constexpr int kStreamingWarps = 4;
constexpr int kStepDepth = 32;

int64_t steps_of(const Gemm& gemm) { return ceil_div(gemm.depth(), kStepDepth); }

std::string_view reject_unstaged(const Problem& problem) {
  const std::string_view reason = reject_implicit_gemm(problem);
  if (!reason.empty()) return reason;
  const bool whole = Gemm(problem.step, 16).channels_read() % kChannelAlignment == 0;
  return whole ? "" : "reads whole chunks of 8 channels";
}

void add_unstaged(KernelBuilder& kernel, const Step& step, const Gemm& gemm, int tile_rows) {
  add_implicit_gemm(kernel, step, gemm, tile_rows, steps_of(gemm));
  add_weight_fragments(kernel, step, gemm, steps_of(gemm) * kStepDepth, DepthOrder::chunk_per_lane);
  kernel.include("nvidia/unstaged.h");
}

std::string_view reject_streaming(const Problem& problem) {
  const std::string_view reason = reject_unstaged(problem);
  return reason.empty() && Gemm(problem.step, 16).depth() > 640 ? "is for shallow layers" : reason;
}

std::vector<Parameters> streaming_tiles(const Problem& problem) {
  std::vector<Parameters> all;
  for (const int channels : {16, 32, 64, 80, 96}) {
    const Gemm gemm(problem.step, channels);
    if (channels > 64 && channels != round_up(gemm.geometry.channels, 16)) continue;
    if (channels >= 2 * round_up(gemm.geometry.channels, 16) ||
        (channels < 64 && 4 * channels < gemm.geometry.group_channels()))
      continue;
    for (const int rows : {16, 32, 64}) {
      if (rows * channels > 2048) continue;
      int at_once = std::min(5, 160 / rows);
      while (steps_of(gemm) % at_once != 0) --at_once;
      all.push_back({{"warp_rows", rows}, {"tile_channels", channels}, {"steps_at_once", at_once}});
    }
  }
  return all;
}

GemmWork streaming_work(const Problem& problem, const Parameters& parameters) {
  const Gemm gemm(problem.step, parameters.at("tile_channels"));
  const int rows = kStreamingWarps * parameters.at("warp_rows");
  const int outputs = rows * gemm.tile_channels;
  const int at_once = parameters.at("steps_at_once");
  const int64_t depth = steps_of(gemm) * kStepDepth;
  return {.groups = ceil_div(problem.batch * gemm.geometry.rows(), rows) * gemm.channel_tiles(),
          .warps = kStreamingWarps,
          .resident = resident_groups(problem.target.multiprocessor, kStreamingWarps,
                                      (outputs + 8 * at_once * rows) / kStreamingWarps, 0),
          .steps = steps_of(gemm),
          .waits = steps_of(gemm) / at_once,
          .multiply_adds = depth * outputs,
          .loaded = depth * rows,
          .operands = depth * (rows + kStreamingWarps * gemm.tile_channels),
          .outputs = outputs,
          .stores_whole_rows = true};
}

constexpr GemmCostModel kStreamingCosts{streaming_work,
                                        {.multiply_add = 8.6e-8,
                                         .operand = 1.9e-6,
                                         .warp_step = 0.00078,
                                         .output = 4.5e-6,
                                         .warp = 0.0026,
                                         .load = 3.6e-5,
                                         .wave = 0.028,
                                         .step = 0.11,
                                         .wait = 0.18,
                                         .warp_multiply_add = 1.5e-5,
                                         .warp_output = 0.00073,
                                         .byte = 1.6e-7,
                                         .launch = 3.3}};

Dispatch dispatch_streaming(const Problem& problem, const Parameters& parameters) {
  const Gemm gemm(problem.step, parameters.at("tile_channels"));
  const int rows = kStreamingWarps * parameters.at("warp_rows");
  KernelBuilder kernel(problem.target, "nvidia/conv_mma_streaming.cl",
                       warp_vector_width(problem, gemm.tile_channels));
  add_unstaged(kernel, problem.step, gemm, rows);
  add_chunk_table(kernel, problem.step, gemm, steps_of(gemm) * kStepDepth / 8);
  kernel.define("STORE_WHOLE_ROWS", has_unaligned_rows(problem));
  kernel.define("WARP_ROWS", parameters.at("warp_rows"));
  kernel.define("STEPS_AT_ONCE", parameters.at("steps_at_once"));
  return over_tiles(kernel, gemm, kStreamingWarps, rows, gemm.geometry.rows());
}

std::vector<Parameters> split_tiles(const Problem& problem) {
  constexpr struct {
    int rows;
    int channels;
    int warps;
    int at_once;
  } kTiles[] = {{16, 16, 2, 2}, {16, 16, 4, 4}, {16, 16, 8, 4},  {16, 16, 16, 3}, {16, 32, 2, 2},
                {16, 32, 4, 2}, {16, 32, 8, 3}, {16, 32, 16, 3}, {32, 32, 2, 2},  {32, 32, 4, 3},
                {32, 32, 8, 3}, {32, 64, 4, 2}, {32, 64, 8, 2},  {64, 32, 8, 2}};
  std::vector<Parameters> all;
  for (const auto& [rows, channels, warps, at_once] : kTiles) {
    const Gemm gemm(problem.step, channels);
    const int local_bytes = 4 * warps * rows * (channels + 2) + 4 * channels;
    if (channels < 2 * round_up(gemm.geometry.channels, 16) &&
        local_bytes <= static_cast<int>(problem.target.staging_bytes) &&
        warps <= std::max<int64_t>(steps_of(gemm), 2)) {
      all.push_back({{"tile_rows", rows},
                     {"tile_channels", channels},
                     {"warps", warps},
                     {"steps_at_once", at_once}});
    }
  }
  return all;
}

GemmWork split_work(const Problem& problem, const Parameters& parameters) {
  const Gemm gemm(problem.step, parameters.at("tile_channels"));
  const int rows = parameters.at("tile_rows");
  const int warps = parameters.at("warps");
  const int at_once = parameters.at("steps_at_once");
  const int outputs = rows * gemm.tile_channels;
  const int64_t rounds = ceil_div(steps_of(gemm), warps * at_once);
  return {.groups = ceil_div(problem.batch * gemm.geometry.rows(), rows) * gemm.channel_tiles(),
          .warps = warps,
          .resident = resident_groups(problem.target.multiprocessor, warps,
                                      outputs + 12 * at_once * (rows + gemm.tile_channels),
                                      4 * warps * outputs),
          .steps = rounds * at_once,
          .waits = rounds,
          .multiply_adds = rounds * warps * at_once * kStepDepth * outputs,
          .loaded = gemm.depth() * (rows + gemm.tile_channels),
          .operands = int64_t{warps} * outputs,
          .outputs = outputs};
}

constexpr GemmCostModel kSplitCosts{split_work,
                                    {.multiply_add = 6.3e-8,
                                     .operand = 1.1e-4,
                                     .warp_step = 3.9e-3,
                                     .output = 6.3e-6,
                                     .warp = 7.0e-3,
                                     .load = 1.6e-5,
                                     .wave = 0.013,
                                     .step = 0.22,
                                     .wait = 0.52,
                                     .warp_multiply_add = 6.6e-6,
                                     .warp_output = 4.5e-5,
                                     .byte = 1.2e-7,
                                     .launch = 3.4}};

Dispatch dispatch_split(const Problem& problem, const Parameters& parameters) {
  const Gemm gemm(problem.step, parameters.at("tile_channels"));
  const int rows = parameters.at("tile_rows");
  KernelBuilder kernel(problem.target, "nvidia/conv_mma_split.cl", warp_vector_width(problem, 16));
  add_unstaged(kernel, problem.step, gemm, rows);
  kernel.define("STEPS_AT_ONCE", parameters.at("steps_at_once"));
  return over_tiles(kernel, gemm, parameters.at("warps"), rows, gemm.geometry.rows());
}

}  // namespace

const KernelFamily kConvMmaStreaming{.name = "conv_mma_streaming",
                                     .implements = is<op::Conv, op::Dense>,
                                     .rejection = reject_streaming,
                                     .configurations = streaming_tiles,
                                     .cost = estimate_with<kStreamingCosts>,
                                     .dispatch = dispatch_streaming,
                                     .cost_model = &kStreamingCosts,
                                     .shares_launches = true};
const KernelFamily kConvMmaSplit{.name = "conv_mma_split",
                                 .implements = is<op::Conv, op::Dense>,
                                 .rejection = reject_unstaged,
                                 .configurations = split_tiles,
                                 .cost = estimate_with<kSplitCosts>,
                                 .dispatch = dispatch_split,
                                 .cost_model = &kSplitCosts,
                                 .shares_launches = true};

}  // namespace clnn
