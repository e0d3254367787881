#pragma once

#include "clnn/program.hpp"
#include "engine/device/target.h"

namespace clnn {

// fp32 or fp16.
Precision precision_for(const Target& target, const BuildOptions& options);
// Whether the layers of a quantised network do.
bool runs_in_integers(const Target& target, const BuildOptions& options);

// Applies the graph passes that suit the target.
Topology run_passes(Topology topology, const Target& target, const BuildOptions& options);

}  // namespace clnn
