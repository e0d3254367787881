#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/runtime/program.h"

// At small batches NVIDIA's host time for a launch exceeds most layers' time on the device. So
// layers that are alike and independent, as in a detector's heads, share a launch: the grid's
// second axis picks a layer's numbers.

namespace clnn {

bool wants_side_by_side(const DeviceInfo& device, const BuildOptions& options);

// Reorders the steps into runs that may share a launch, each with its largest step first. Gives the
// runs' lengths.
std::vector<size_t> bundle_steps(Layout& layout);

// For the memory plan: each run as one step that uses all of its tensors.
Layout with_bundles_joined(const Layout& layout, const std::vector<size_t>& lengths);

struct SharedLaunch {
  Launch launch;  // With no binary yet.
  KernelText source;
};

// Nothing if no one kernel runs all the steps about as well as their own would.
std::optional<SharedLaunch> share_launch(std::span<const Step> steps, Device& device, int batch,
                                         const MemoryPlan& plan);

}  // namespace clnn
