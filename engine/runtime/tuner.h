#pragma once

#include "clnn/engine.hpp"
#include "engine/dispatch/chooser.h"

namespace clnn {

// Checks and times up to `most` of the choices on the device, from the first on. Blocks.
std::vector<Measurement> measure_choices(Engine& engine, const Problem& problem,
                                         const std::vector<Choice>& choices, size_t most);

}  // namespace clnn
