#pragma once

#include <string>
#include <vector>

#include "clnn/graph.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"

namespace clnn {

// Replaces the outputs. A name is that of an output, a named value or a primitive, in that order.
// Throws Error for an unknown one.
void choose_outputs(Topology& topology, const std::vector<std::string>& names);

// Adds an output for each primitive, with its name, unless an input or output has that name.
void expose_primitives(Topology& topology);

}  // namespace clnn
