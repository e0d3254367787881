#pragma once

#include <optional>
#include <string>

#include "engine/graph/topology.h"
#include "engine/vision/recipe.h"

namespace clnn {

// Some graphs scale their pixels or swap their channels before the first layer. Takes that work out
// of the recipe, and returns what it found, as a clause; nothing if it changed nothing.
std::optional<std::string> leave_to_the_graph(const Topology& topology, Recipe& recipe);

}  // namespace clnn
