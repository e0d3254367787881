#pragma once

#include <string>
#include <vector>

#include "engine/dispatch/matcher.h"

namespace clnn::test {

// Each kernel and set of parameters that kernels/nvidia/tuned_sm_90.json names, once.
std::vector<Choice> shipped_configurations();

// Whether the choice is legal for the problem.
bool can_run(const Choice& choice, const Problem& problem);

// One for each configuration, on a layer of a stock network. Throws Error if one suits no layer.
std::vector<KernelSource> shipped_sources();

}  // namespace clnn::test
