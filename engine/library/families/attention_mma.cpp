#include <algorithm>

#include "engine/library/families/all.h"
#include "engine/library/rows.h"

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
  if (!problem.device.has_tensor_cores()) return "needs tensor cores";
  if (step.inputs[0].type != DataType::f16) return "reads FP16 only";
  const auto fits = [](int64_t depth) { return depth % kChannelAlignment == 0 && depth <= 128; };
  return fits(step.inputs[0].shape.back()) && fits(step.output.shape.back())
             ? ""
             : "takes heads of up to 128 channels, in multiples of 8";
}

std::vector<Parameters> configurations(const Problem& problem) {
  const Sizes sizes(problem.step);
  std::vector<Parameters> all;
  for (const int rows : {16, 32}) {
    if (rows * (sizes.key_depth + sizes.value_depth) > 4096) continue;
    for (const int warps : {2, 4, 7}) {
      for (const int keys : {32, 64})
        all.push_back({{"warp_rows", rows}, {"warps", warps}, {"tile_keys", keys}});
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
      std::max<int64_t>(ceil_div(groups, problem.device.compute_units) * warps, 6);
  return static_cast<double>(unit_warps * ceil_div(sizes.keys, keys) * (keys + 8)) *
         (rows + 6 + 24.0 / warps);
}

Dispatch dispatch(const Problem& problem, const Parameters& parameters) {
  const Step& step = problem.step;
  const Sizes sizes(step);
  const int warps = parameters.at("warps");
  const int64_t query_tiles = ceil_div(sizes.queries, parameters.at("warp_rows") * warps);
  const bool has_bias = step.inputs.size() > op::Attention::kBiasInput;

  KernelBuilder kernel(problem.device, "nvidia/attention_mma.cl", 2);
  kernel.define("WARP_ROWS", parameters.at("warp_rows"));
  kernel.define("TILE_KEYS", parameters.at("tile_keys"));
  kernel.define("STAGES", 128 / parameters.at("tile_keys"));
  kernel.define("KEY_DEPTH", sizes.key_depth);
  kernel.define("VALUE_DEPTH", sizes.value_depth);
  kernel.define("HAS_BIAS", has_bias);
  std::vector<Located> views{
      {"queries", step.inputs[0]}, {"keys", step.inputs[1]}, {"values", step.inputs[2]}};
  for (const auto& [name, view] : views) kernel.input(name, view);
  if (has_bias) {
    kernel.input("bias", step.inputs.back());
    views.push_back({"bias", expanded(step.inputs.back(),
                                      with_extent(step.output.shape, sizes.last, sizes.keys))});
    kernel.integer("bias_key_step", views.back().view.strides[sizes.last]);
  }
  add_channel_output(kernel, step.output, sizes.last);
  views.push_back({"dst", step.output});
  for (const auto& [name, view] : views)
    kernel.integer(name + "_step", view.strides[sizes.row_axis]);
  kernel.locate(sizes.stack, views);
  kernel.real("scale", std::get<op::Attention>(step.op).scale);
  kernel.integer("query_count", sizes.queries);
  kernel.integer("key_count", sizes.keys);
  kernel.integer("keys_depth", step.inputs[1].shape.back());
  kernel.integer("values_depth", step.output.shape.back());
  kernel.divisor("query_tiles", query_tiles);
  return kernel.finish(32 * warps, [groups = element_count(sizes.stack) * query_tiles](
                                       int samples) { return samples * groups; });
}

}  // namespace

const KernelFamily kAttentionMma{
    "attention_mma", is<op::Attention>, rejection, configurations, cost, dispatch};

}  // namespace clnn
