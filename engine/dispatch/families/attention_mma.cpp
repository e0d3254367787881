// The two families of kernels/nvidia/attention.cl: with mma.sync, and with wgmma.

#include <algorithm>

#include "engine/dispatch/families/implicit_gemm.h"

namespace clnn {
namespace {

struct Sizes {
  explicit Sizes(const Step& step)
      : last(step.output.shape.size() - 1),
        row_axis(last - 2),
        stack(with_extent(with_extent(step.output.shape, row_axis, 1), last, 1)),
        queries(step.output.shape[row_axis]),
        keys(step.inputs[1].shape[row_axis]),
        key_depth(round_up(step.inputs[1].shape[last], 16)),
        value_depth(round_up(step.output.shape[last], 16)) {}

  size_t last;
  size_t row_axis;
  Shape stack;  // One element for each head.
  int64_t queries;
  int64_t keys;
  int64_t key_depth;
  int64_t value_depth;
};

std::string_view rejection(const Problem& problem) {
  const Step& step = problem.step;
  if (!problem.target.has(MatrixUnit::Instruction::mma_sync)) return "needs tensor cores";
  if (step.inputs[0].type != DataType::f16) return "reads FP16 only";
  const auto fits = [](int64_t depth) { return depth % kChannelAlignment == 0 && depth <= 128; };
  return fits(step.inputs[0].shape.back()) && fits(step.output.shape.back())
             ? ""
             : "takes heads of up to 128 channels, in multiples of 8";
}

// Enough for 128 keys, if they fit. Rows are padded.
int stages_of(const Problem& problem, int tile_keys) {
  const Sizes sizes(problem.step);
  const int64_t stage_bytes = 2 * tile_keys * (sizes.key_depth + sizes.value_depth + 16);
  return static_cast<int>(std::min<int64_t>(
      128 / tile_keys, static_cast<int64_t>(problem.target.staging_bytes) / stage_bytes));
}

std::vector<Parameters> configurations(const Problem& problem) {
  const Sizes sizes(problem.step);
  std::vector<Parameters> all;
  for (const int rows : {16, 32}) {
    if (rows * (sizes.key_depth + sizes.value_depth) > 4096) continue;
    for (const int warps : {2, 4, 7}) {
      for (const int keys : {32, 64}) {
        if (stages_of(problem, keys) >= 2)
          all.push_back({{"warp_rows", rows}, {"warps", warps}, {"tile_keys", keys}});
      }
    }
  }
  return all;
}

// In a multiprocessor's work for one query and one key. Loads cost less the more queries share
// them.
double cost(const Problem& problem, const Parameters& parameters) {
  const Sizes sizes(problem.step);
  const int rows = parameters.at("warp_rows");
  const int warps = parameters.at("warps");
  const int keys = parameters.at("tile_keys");
  const int64_t groups =
      problem.batch * element_count(sizes.stack) * ceil_div(sizes.queries, rows * warps);
  const int64_t unit_warps =
      std::max<int64_t>(ceil_div(groups, problem.target.compute_units) * warps, 6);
  return static_cast<double>(unit_warps * ceil_div(sizes.keys, keys) * (keys + 8)) *
         (rows + 6 + 24.0 / warps);
}

std::string_view reject_wgmma(const Problem& problem) {
  if (!problem.target.has(MatrixUnit::Instruction::wgmma)) return "needs Hopper's wgmma";
  if (const std::string_view reason = rejection(problem); !reason.empty()) return reason;
  const Sizes sizes(problem.step);
  return sizes.key_depth == sizes.value_depth && (sizes.key_depth == 32 || sizes.key_depth == 64)
             ? ""
             : "takes keys and values that both fill rows of 32 or 64 channels";
}

std::vector<Parameters> wgmma_configurations(const Problem& /*problem*/) {
  return {{{"warp_rows", 16}, {"warps", 4}, {"tile_keys", 64}},
          {{"warp_rows", 16}, {"warps", 4}, {"tile_keys", 128}}};
}

double wgmma_cost(const Problem& problem, const Parameters& parameters) {
  return 0.6 * cost(problem, parameters);
}

// As many as have the registers for their scores, biases and sums.
int resident_groups(const Step& step, int tile_keys) {
  const bool has_bias = step.inputs.size() > op::Attention::kBiasInput;
  const int64_t registers = tile_keys / 2 * (has_bias ? 2 : 1) + Sizes(step).value_depth + 32;
  return registers <= 128 ? 4 : registers <= 168 ? 3 : 2;
}

void add_score_bias(KernelBuilder& kernel, const Step& step, const Sizes& sizes,
                    std::vector<Located>& views) {
  TensorView bias = step.inputs.back();
  if (bias.constant && bias.shape.back() == sizes.keys) {
    const TensorView padded = dense_view(bias.shape, bias.type, bias.shape.size() - 1, 2);
    bias.strides = padded.strides;
  }
  kernel.input("bias", bias);
  bias = expanded(bias, with_extent(step.output.shape, sizes.last, sizes.keys));
  kernel.define("BIAS_IN_PAIRS", sizes.keys > 1 && is_aligned(bias, sizes.last, 2));
  kernel.integer("bias_key_step", bias.strides[sizes.last]);
  views.push_back({"bias", bias});
}

// NAME_places says where each token of each window lies, and window_at where a window's are listed.
void add_token_places(KernelBuilder& kernel, const Shape& token_rows, const Sizes& sizes,
                      std::vector<Located>& views) {
  for (auto& [name, view] : views) {
    Shape places;
    for (const int64_t row : token_rows)
      places.push_back(row / sizes.keys * view.strides[0] + row % sizes.keys * view.strides[1]);
    kernel.constant(name + "_places", HostTensor::of_integers({std::ssize(places)}, places),
                    DataType::i32);
    view.strides[0] = 0;
  }
  views.push_back({"window", {{DataType::i32, {sizes.keys, 0, 0, 0}}, sizes.stack}});
}

Dispatch finish(KernelBuilder& kernel, const Problem& problem, const Parameters& parameters,
                int stages) {
  const Step& step = problem.step;
  const auto& attention = std::get<op::Attention>(step.op);
  const Sizes sizes(step);
  const int warps = parameters.at("warps");
  const int64_t query_tiles = ceil_div(sizes.queries, parameters.at("warp_rows") * warps);
  const bool has_bias = step.inputs.size() > op::Attention::kBiasInput;

  kernel.define("WARP_ROWS", parameters.at("warp_rows"));
  kernel.define("TILE_KEYS", parameters.at("tile_keys"));
  kernel.define("STAGES", sizes.keys <= parameters.at("tile_keys") ? 1 : stages);
  kernel.define("KEY_DEPTH", sizes.key_depth);
  kernel.define("VALUE_DEPTH", sizes.value_depth);
  kernel.define("HAS_BIAS", has_bias);
  kernel.define("SCALE_IS_POSITIVE", attention.scale > 0);
  kernel.define("IN_WINDOWS", !attention.token_rows.empty());
  std::vector<Located> views{
      {"queries", step.inputs[0]}, {"keys", step.inputs[1]}, {"values", step.inputs[2]}};
  for (const auto& [name, view] : views) kernel.input(name, view);
  add_channel_output(kernel, step.output, sizes.last);
  views.push_back({"dst", step.output});
  if (!attention.token_rows.empty()) add_token_places(kernel, attention.token_rows, sizes, views);
  if (has_bias) add_score_bias(kernel, step, sizes, views);
  for (const auto& [name, view] : views)
    kernel.integer(name + "_step", view.strides[sizes.row_axis]);
  kernel.locate(sizes.stack, views);
  kernel.real("scale", attention.scale);
  kernel.integer("query_count", sizes.queries);
  kernel.integer("key_count", sizes.keys);
  kernel.integer("keys_depth", step.inputs[1].shape.back());
  kernel.integer("values_depth", step.output.shape.back());
  kernel.divisor("query_tiles", query_tiles);
  return kernel.finish(32 * warps, [groups = element_count(sizes.stack) * query_tiles](
                                       int samples) { return samples * groups; });
}

Dispatch dispatch_mma(const Problem& problem, const Parameters& parameters) {
  KernelBuilder kernel(problem.target, "nvidia/attention.cl", 2);
  kernel.include("nvidia/attention_mma.h");
  return finish(kernel, problem, parameters, stages_of(problem, parameters.at("tile_keys")));
}

Dispatch dispatch_wgmma(const Problem& problem, const Parameters& parameters) {
  const int64_t depth = Sizes(problem.step).key_depth;
  KernelBuilder kernel(problem.target, "nvidia/attention.cl", 2);
  kernel.include("nvidia/ptx_warpgroup.h");
  kernel.include("nvidia/attention_wgmma.h");
  kernel.define("TILE_DEPTH", depth);
  kernel.define("RESIDENT_GROUPS", resident_groups(problem.step, parameters.at("tile_keys")));
  define_warpgroup_product(kernel, parameters.at("tile_keys"), FirstOperand::registers);
  define_warpgroup_product(kernel, depth, FirstOperand::registers, "TRANSPOSED_");
  return finish(kernel, problem, parameters, 2);
}

}  // namespace

const KernelFamily kAttentionMma{
    "attention_mma", is<op::Attention>, rejection, configurations, cost, dispatch_mma};
const KernelFamily kAttentionWgmma{"attention_wgmma",    is<op::Attention>, reject_wgmma,
                                   wgmma_configurations, wgmma_cost,        dispatch_wgmma};

}  // namespace clnn
