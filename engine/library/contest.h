#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/library/application_kernel.h"

namespace clnn {

struct Rejection {
  std::string kernel;
  std::string reason;
};

// How the application's kernels fare against the engine's on one step.
struct Contest {
  const ApplicationKernel* winner = nullptr;  // Null if the engine's kernels are to run it.
  // Every kernel for this operation that cannot run it or has been outranked.
  std::vector<Rejection> rejections;
};

// Throws Error, with each reason, if no kernel at all can run the step.
Contest hold_contest(const Problem& problem, std::span<const ApplicationKernel> kernels);

}  // namespace clnn
