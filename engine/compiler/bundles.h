#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/compiler/plan.h"

// At small batches NVIDIA's host time for a launch exceeds most layers' time on the device. So
// layers that are alike and independent, as in a detector's heads, share a launch: the grid's
// second axis picks a layer's numbers.

namespace clnn {

bool wants_bundles(const Target& target, const BuildOptions& options);

// Reorders the steps into runs that may share a launch, each with its largest step first. Gives the
// runs' lengths.
std::vector<size_t> bundle_steps(Layout& layout);

// For the memory plan: each run as one step that uses all of its tensors.
Layout with_bundles_joined(const Layout& layout, const std::vector<size_t>& lengths);

// Nothing if the steps turn out to need different sources or buffers.
std::optional<PlannedLaunch> share_launch(std::span<const Problem> problems, const Choice& choice,
                                          const MemoryPlan& plan);

}  // namespace clnn
