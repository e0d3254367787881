#pragma once

#include <string>
#include <vector>

#include "engine/dispatch/matcher.h"

namespace clnn::test {

// Each kernel and set of parameters that kernels/nvidia/tuned_sm_90.json names, once.
std::vector<Choice> shipped_configurations();

// Whether the choice is legal for the problem.
bool can_run(const Choice& choice, const Problem& problem);

// Small layers in floating point and in INT8, with enough channels for the widest tiles.
std::vector<Step> small_layers(const Target& target);

// One for each configuration, on a stock network's layer if it suits one. Throws Error if it suits
// no small layer either.
std::vector<KernelSource> shipped_sources();

}  // namespace clnn::test
