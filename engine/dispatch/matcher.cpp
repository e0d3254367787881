#include "engine/dispatch/matcher.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/dispatch/families/all.h"
#include "engine/dispatch/joined_constants.h"

namespace clnn {
namespace {

constexpr const char* kGroupSize = "group_size";

// The estimates keep the target's hint. The tuner tries these too.
void add_other_group_sizes(const Target& target, std::vector<Choice>& choices) {
  for (Choice other : std::vector(choices)) {
    if (!other.family->takes_any_group_size) continue;
    other.cost *= 1.01;
    for (const int size : {32, 64, 128, 256}) {
      other.parameters[kGroupSize] = size;
      if (size != target.group_size_hint && size <= target.max_group_size) choices.push_back(other);
    }
  }
}

}  // namespace

std::span<const KernelFamily* const> kernel_families() {
  static constexpr const KernelFamily* kTable[] = {
      &kConvWgmma,        &kConvWgmmaPatch,
      &kConvMmaSplit,     &kSeparableMma,
      &kAttentionMma,     &kConvMma,
      &kConvMmaStreaming, &kConvBlocked,
      &kConvWinograd,     &kSeparableBlocked,
      &kDepthwise,        &kConvDirect,
      &kConvTiled,        &kMatMulMma,
      &kMatMul,           &kMaxPoolHalves,
      &kLayerNormWarp,    &kPool,
      &kResample,         &kElementwise,
      &kGather,           &kReduce,
      &kSoftmax,          &kLayerNorm,
      &kTopIndices,       &kSuppress,
      &kBestClass,        &kKeepAbove,
      &kExpectation,      &kGridSample,
      &kAttentionWgmma,   &kSqueeze,
      &kExcite,           &kDepthwiseStaged,
      &kConvBytes,        &kConvXmx,
      &kConvPersistent,   &kConvPersistentPatch,
      &kEnlarge,
  };
  return kTable;
}

Dispatch Choice::dispatch(const Problem& problem) const {
  Target target = problem.target;
  if (const auto size = parameters.find(kGroupSize); size != parameters.end())
    target.group_size_hint = size->second;
  Dispatch result = family->dispatch({problem.step, target, problem.batch}, parameters);
  result.source.packs_scalars = target.quirks.packs_arguments;
  if (target.quirks.packs_arguments || buffer_count(result) > target.max_kernel_buffers)
    join_constants(result);
  return result;
}

std::string_view rejection(const KernelFamily& family, const Problem& problem) {
  return problem.target.refused_kernels.contains(family.name) ? "failed its check on this device"
                                                              : family.rejection(problem);
}

std::vector<Choice> match(const Problem& problem) {
  std::vector<Choice> choices;
  std::string reasons;
  for (const KernelFamily* family : kernel_families()) {
    if (!family->implements(problem.step.op)) continue;
    if (const std::string_view reason = rejection(*family, problem); !reason.empty()) {
      reasons += fmt::format("; {} {}", family->name, reason);
      continue;
    }
    for (Parameters& parameters : family->configurations(problem)) {
      const double cost = family->cost(problem, parameters);
      Choice choice{family, std::move(parameters), cost};
      const auto& refused = problem.target.refused_kernels;
      if (refused.empty() || !refused.contains(to_string(choice)))
        choices.push_back(std::move(choice));
    }
  }
  require(!choices.empty(), "no kernel can run it{}", reasons);
  if (problem.target.quirks.tunes_group_size) add_other_group_sizes(problem.target, choices);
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
