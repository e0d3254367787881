#include <algorithm>

#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"
#include "engine/passes/tensor_view.h"

namespace clnn {
namespace {

bool is_too_large(const Topology& topology, const Node& node, int64_t max_weights) {
  const auto* conv = std::get_if<op::Conv>(&node.op);
  return (conv != nullptr ? conv->groups == 1 : is<op::Dense>(node.op)) &&
         node.inputs.size() == kFirstEpilogueInput &&
         element_count(topology[node.inputs[1]].shape) > max_weights;
}

Value in_parts(const Node& layer, Value input, Value weights, Value bias, int64_t max_weights) {
  const int64_t channels = weights.shape()[0];
  const int64_t fitting = max_weights / (element_count(weights.shape()) / channels);
  // Whole vectors, so that each part is written straight into the concat.
  const int64_t part = std::max<int64_t>(fitting - fitting % kChannelAlignment, 1);
  std::vector<Value> parts;
  for (int64_t first = 0; first < channels; first += part) {
    const int64_t count = std::min(part, channels - first);
    parts.push_back(
        add_node(layer.op, {input, slice(weights, 0, first, count), slice(bias, 0, first, count)}));
  }
  return concat(parts, channel_axis(layer.op, layer.shape.size()));
}

}  // namespace

Topology split_large_layers(const Topology& topology, int64_t max_weights) {
  return drop_dead_nodes(
      translate_nodes(topology, [&](Topology& into, NodeId id, const auto& moved) {
        const Node& node = topology[id];
        if (!is_too_large(topology, node, max_weights)) return copy_node(into, node, moved);
        const auto input = [&](size_t number) { return Value(into, moved[node.inputs[number]]); };
        return in_parts(node, input(0), input(1), input(2), max_weights).id();
      }));
}

}  // namespace clnn
