#pragma once

#include "clnn/frame.hpp"
#include "engine/models/architecture.h"

// Training leaves the channels of a network's first layer, after its normalisation, with a
// deviation near 1. So that layer tells when pixels arrive on a scale that is a hundred times off.

namespace clnn {

// Works that deviation out for a picture with the statistics of a photograph, which unlike a
// stream's first frames is never black. Throws Error, with what to set, if it is far off.
void check_input_scale(const Topology& topology, const Architecture& architecture,
                       const Recipe& recipe);

}  // namespace clnn
