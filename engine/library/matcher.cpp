#include "engine/library/matcher.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/library/families/all.h"

namespace clnn {

std::span<const KernelFamily* const> kernel_families() {
  static constexpr const KernelFamily* kTable[] = {
      &kConvMma,   &kConvMmaStreaming, &kConvBlocked, &kDepthwise, &kConvDirect, &kMatMul,
      &kPool,      &kResample,         &kElementwise, &kGather,    &kReduce,     &kSoftmax,
      &kLayerNorm, &kTopIndices,       &kSuppress,    &kBestClass, &kKeepAbove,
  };
  return kTable;
}

Dispatch Choice::dispatch(const Problem& problem) const {
  Dispatch result = family->dispatch(problem, parameters);
  // NVIDIA's driver spends time on every argument at every launch.
  result.source.packs_numbers = result.source.inline_ptx;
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
