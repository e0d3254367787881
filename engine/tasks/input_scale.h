#pragma once

#include <optional>

#include "engine/tasks/architecture.h"
#include "engine/vision/recipe.h"

// Training leaves the channels of a network's first layer, after its normalisation, with a
// deviation near 1. So that layer tells when pixels arrive on a scale that is a hundred times off.

namespace clnn {

// The median deviation of those channels on a picture with the statistics of a photograph, which
// unlike a stream's first frames is never black. Nothing where the layer cannot tell.
std::optional<double> first_layer_deviation(const Topology& topology,
                                            const Architecture& architecture, const Recipe& recipe);

// Throws Error, with what to set, if it is far off.
void check_input_scale(const Topology& topology, const Architecture& architecture,
                       const Recipe& recipe);

}  // namespace clnn
