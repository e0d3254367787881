#pragma once

#include <optional>
#include <vector>

#include "clnn/graph.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"
#include "engine/passes/tensor_view.h"

namespace clnn {

// The reshapes, transposes and slices that lead from one node to another.
struct ViewChain {
  NodeId origin = 0;
  std::vector<NodeId> views;  // From the origin's reader on.
};

ViewChain chain_to(const Topology& topology, NodeId last);

// Where the last node's elements lie, if the origin's lie as `view` says. Nothing if it takes a
// copy.
std::optional<TensorView> view_through(const Topology& topology, const ViewChain& chain,
                                       const TensorView& view);

}  // namespace clnn
