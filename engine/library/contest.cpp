#include "engine/library/contest.h"

#include "engine/base/error.h"

namespace clnn {

Contest hold_contest(const Problem& problem, std::span<const ApplicationKernel> kernels) {
  Contest contest;
  std::vector<std::string> own;
  for (const KernelFamily* family : kernel_families()) {
    if (!family->implements(problem.step.op)) continue;
    const std::string reason(family->rejection(problem));
    if (reason.empty()) {
      own.emplace_back(family->name);
    } else {
      contest.rejections.push_back({std::string(family->name), reason});
    }
  }

  std::vector<const ApplicationKernel*> able;
  for (const ApplicationKernel& kernel : kernels) {
    if (kernel.operation != operation_name(problem.step.op)) continue;
    if (std::string reason = rejection(kernel, problem); !reason.empty()) {
      contest.rejections.push_back({kernel.name, std::move(reason)});
      continue;
    }
    able.push_back(&kernel);
    const bool beats_own = own.empty() || kernel.priority > 0;
    if (beats_own && (contest.winner == nullptr || kernel.priority > contest.winner->priority)) {
      contest.winner = &kernel;
    }
  }

  if (own.empty() && contest.winner == nullptr) {
    std::string reasons;
    for (const auto& [kernel, reason] : contest.rejections)
      reasons += fmt::format("; {} {}", kernel, reason);
    fail("no kernel can run it{}", reasons.empty() ? "; give one in the build options" : reasons);
  }
  const std::string outranked =
      "is outranked by " + (contest.winner != nullptr ? contest.winner->name : own[0]);
  for (const ApplicationKernel* kernel : able) {
    if (kernel != contest.winner) contest.rejections.push_back({kernel->name, outranked});
  }
  if (contest.winner != nullptr) {
    for (const std::string& name : own) contest.rejections.push_back({name, outranked});
  }
  return contest;
}

}  // namespace clnn
