#include "engine/library/matcher.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/library/families/all.h"
#include "engine/library/opencl_element.h"

namespace clnn {
namespace {

// Puts the constants in one buffer. Each one's NAME_data becomes a macro.
void join_constants(Dispatch& dispatch) {
  using Kind = KernelParameter::Kind;
  constexpr int64_t kAlignment = 128;
  ConstantArgument all;
  for (size_t i = 0; i < dispatch.arguments.size(); ++i) {
    const auto* bytes = std::get_if<ConstantArgument>(&dispatch.arguments[i]);
    const int64_t start = round_up(std::ssize(all), kAlignment);
    if (bytes == nullptr || start + std::ssize(*bytes) > kMaxElements) continue;
    KernelParameter& parameter = dispatch.source.parameters[i];
    dispatch.source.generated += fmt::format(
        "#define {0}_data ((global const {1}*)(constants_data + constants_offset + "
        "{0}_start))\n#define {0}_offset "
        "0\n",
        parameter.name, opencl_element(parameter.type));
    all.resize(start);
    all.insert(all.end(), bytes->begin(), bytes->end());
    parameter = {Kind::integer, parameter.name + "_start"};
    dispatch.arguments[i] = static_cast<int32_t>(start);
  }
  if (all.empty()) return;
  dispatch.source.parameters.push_back({Kind::input, "constants", DataType::u8});
  dispatch.arguments.emplace_back(std::move(all));
}

}  // namespace

std::span<const KernelFamily* const> kernel_families() {
  static constexpr const KernelFamily* kTable[] = {
      &kConvWgmma, &kConvWgmmaPatch,   &kConvMmaSplit, &kSeparableMma,  &kAttentionMma,
      &kConvMma,   &kConvMmaStreaming, &kConvBlocked,  &kDepthwise,     &kConvDirect,
      &kConvTiled, &kMatMulMma,        &kMatMul,       &kMaxPoolHalves, &kLayerNormWarp,
      &kPool,      &kResample,         &kElementwise,  &kGather,        &kReduce,
      &kSoftmax,   &kLayerNorm,        &kTopIndices,   &kSuppress,      &kBestClass,
      &kKeepAbove,
  };
  return kTable;
}

Dispatch Choice::dispatch(const Problem& problem) const {
  Dispatch result = family->dispatch(problem, parameters);
  // NVIDIA's driver spends time on every argument at every launch, and most on buffers.
  if (result.source.inline_ptx) {
    join_constants(result);
    result.source.packs_numbers = true;
  }
  return result;
}

std::vector<Choice> match(const Problem& problem) {
  std::vector<Choice> choices;
  std::string reasons;
  for (const KernelFamily* family : kernel_families()) {
    if (!family->implements(problem.step.op)) continue;
    if (const std::string_view reason = family->rejection(problem); !reason.empty()) {
      reasons += fmt::format("; {} {}", family->name, reason);
      continue;
    }
    for (Parameters& parameters : family->configurations(problem)) {
      const double cost = family->cost(problem, parameters);
      choices.push_back({family, std::move(parameters), cost});
    }
  }
  require(!choices.empty(), "no kernel can run it{}", reasons);
  std::stable_sort(choices.begin(), choices.end(),
                   [](const Choice& a, const Choice& b) { return a.cost < b.cost; });
  return choices;
}

std::string to_string(const Choice& choice) {
  std::string values;
  for (const auto& [name, value] : choice.parameters) {
    values += fmt::format("{}{}={}", values.empty() ? "(" : " ", name, value);
  }
  return fmt::format("{}{}{}", choice.family->name, values, values.empty() ? "" : ")");
}

}  // namespace clnn
