#pragma once

#include <string>

#include "engine/graph/topology.h"

namespace clnn {

// The topology in Graphviz's language, without its constants.
std::string to_graphviz(const Topology& topology);

}  // namespace clnn
