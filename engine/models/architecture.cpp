#include "engine/models/architecture.h"

#include <xxhash.h>

#include <algorithm>
#include <array>

namespace clnn {

Architecture::Architecture(const Topology& topology) {
  std::vector<bool> is_needed(topology.size());
  std::vector<bool> feeds_a_layer(topology.size());
  for (const Port& output : topology.outputs()) is_needed[output.node] = true;
  for (NodeId id = topology.size(); id-- > 0;) {
    const Node& node = topology[id];
    if (!is_needed[id]) continue;
    for (const NodeId input : node.inputs) {
      is_needed[input] = true;
      if (feeds_a_layer[id] || is<op::Conv, op::Dense>(node.op)) feeds_a_layer[input] = true;
    }
    const auto* conv = std::get_if<op::Conv>(&node.op);
    if (conv == nullptr) continue;
    const Shape& input = topology[node.inputs[0]].shape;
    convolutions.push_back({id, input[1], node.shape[1], conv->groups, conv->y, conv->x});
    if (!feeds_a_layer[id] || input[2] * input[3] == 1) continue;
    const std::array shape{input[1],     node.shape[1],  conv->groups,  conv->y.size,
                           conv->x.size, conv->y.stride, conv->x.stride};
    fingerprint += XXH3_64bits(shape.data(), sizeof shape);  // A sum, as their order may differ.
  }
  std::ranges::reverse(convolutions);
}

}  // namespace clnn
