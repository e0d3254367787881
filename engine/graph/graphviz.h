#pragma once

#include <string>

#include "clnn/graph.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"

namespace clnn {

// The topology in Graphviz's language, without its constants.
std::string to_graphviz(const Topology& topology);

}  // namespace clnn
