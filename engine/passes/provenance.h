#pragma once

#include <map>
#include <string>
#include <vector>

#include "clnn/graph.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"

// A primitive is the nodes that bear one name: one ONNX node, or what the application named so.

namespace clnn {

// In the order of their first nodes. Constants are not primitives.
std::vector<std::string> primitive_names(const Topology& topology);

// By primitive of `optimized`, the other primitives of `original` whose work it has taken over.
// `optimized` must come from `original` by passes, after mark_as_original().
std::map<std::string, std::vector<std::string>> fused_primitives(const Topology& original,
                                                                 const Topology& optimized);

}  // namespace clnn
