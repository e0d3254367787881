#pragma once

#include <optional>
#include <vector>

#include "engine/dispatch/matcher.h"

namespace clnn {

// The position among `choices` of the one that was measured for this problem on the device's
// architecture. The entries are those of a tuning cache, in kernels/nvidia/tuned_sm_90.json.
std::optional<size_t> find_shipped(const Problem& problem, const std::vector<Choice>& choices);

}  // namespace clnn
