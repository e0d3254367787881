#include "engine/library/matcher.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/library/families/all.h"
#include "engine/library/joined_constants.h"

namespace clnn {
namespace {

constexpr const char* kGroupSize = "group_size";

// GLES drivers choose no group size, and differ widely in the best. The estimates keep the device's
// hint; the tuner tries these too.
void add_other_group_sizes(const DeviceInfo& device, std::vector<Choice>& choices) {
  for (Choice other : std::vector(choices)) {
    if (!other.family->takes_any_group_size) continue;
    other.cost *= 1.01;
    for (const int size : {32, 64, 128, 256}) {
      other.parameters[kGroupSize] = size;
      if (size != device.group_size_hint && size <= device.max_group_size) choices.push_back(other);
    }
  }
}

}  // namespace

std::span<const KernelFamily* const> kernel_families() {
  static constexpr const KernelFamily* kTable[] = {
      &kConvWgmma,      &kConvWgmmaPatch,   &kConvMmaSplit, &kSeparableMma,    &kAttentionMma,
      &kConvMma,        &kConvMmaStreaming, &kConvBlocked,  &kConvWinograd,    &kSeparableBlocked,
      &kDepthwise,      &kConvDirect,       &kConvTiled,    &kMatMulMma,       &kMatMul,
      &kMaxPoolHalves,  &kLayerNormWarp,    &kPool,         &kResample,        &kElementwise,
      &kGather,         &kReduce,           &kSoftmax,      &kLayerNorm,       &kTopIndices,
      &kSuppress,       &kBestClass,        &kKeepAbove,    &kExpectation,     &kGridSample,
      &kAttentionWgmma, &kSqueeze,          &kExcite,       &kDepthwiseStaged,
  };
  return kTable;
}

Dispatch Choice::dispatch(const Problem& problem) const {
  DeviceInfo device = problem.device;
  if (const auto size = parameters.find(kGroupSize); size != parameters.end())
    device.group_size_hint = size->second;
  Dispatch result = family->dispatch({problem.step, device, problem.batch}, parameters);
  // NVIDIA's driver spends time on every argument at every launch, and most on buffers.
  result.source.packs_numbers = result.source.inline_ptx;
  if (result.source.inline_ptx || buffer_count(result) > device.max_kernel_buffers)
    join_constants(result);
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
  if (problem.device.api == Api::gles) add_other_group_sizes(problem.device, choices);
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
