#include "engine/passes/view_chain.h"

#include <algorithm>

namespace clnn {

ViewChain chain_to(const Topology& topology, NodeId last) {
  ViewChain chain{last};
  while (is<op::Reshape, op::Transpose, op::Slice>(topology[chain.origin].op)) {
    chain.views.push_back(chain.origin);
    chain.origin = topology[chain.origin].inputs[0];
  }
  std::ranges::reverse(chain.views);
  return chain;
}

std::optional<TensorView> view_through(const Topology& topology, const ViewChain& chain,
                                       const TensorView& view) {
  std::optional<TensorView> result = view;
  for (const NodeId id : chain.views) {
    const Node& node = topology[id];
    if (!result) break;
    if (const auto* transpose = std::get_if<op::Transpose>(&node.op)) {
      result = transposed(*result, transpose->order);
    } else if (const auto* slice = std::get_if<op::Slice>(&node.op)) {
      result = sliced(*result, *slice);
    } else {
      result = reshaped(*result, node.shape);
    }
  }
  return result;
}

}  // namespace clnn
