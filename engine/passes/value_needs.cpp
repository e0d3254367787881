#include "engine/passes/value_needs.h"

#include <algorithm>

namespace clnn {
namespace {

// The same order, for the other side of a reshape. Padding survives only on an axis that does.
Order across_reshape(Order order, const Shape& from, const Shape& to) {
  if (from.empty() || to.empty()) return {};
  const int64_t behind = element_count(from, order.axis + 1, from.size());
  Order fallback{to.size() - 1};
  for (size_t axis = to.size(); axis-- > 0;) {
    if (element_count(to, axis + 1, to.size()) != behind) continue;
    if (to[axis] == from[order.axis]) return {axis, order.alignment};
    if (to[axis] > 1) fallback.axis = axis;
  }
  return fallback;
}

Order producer_order(const Topology& topology, const Node& node,
                     const std::vector<ValueNeeds>& needs) {
  const size_t rank = node.shape.size();
  if (rank == 0) return {};
  if (writes_rows(node.op) || is<op::MatMul, op::Attention, op::GridSample>(node.op)) {
    return {channel_axis(node.op, rank), kChannelAlignment};
  }
  for (const NodeId input : node.inputs) {
    const Order order = needs[input].producer;
    if (topology.constant(input)) continue;
    if (is<op::Reshape>(node.op)) return across_reshape(order, topology[input].shape, node.shape);
    if (const auto* transpose = std::get_if<op::Transpose>(&node.op)) {
      const auto& axes = transpose->order;
      return {static_cast<size_t>(std::find(axes.begin(), axes.end(), order.axis) - axes.begin()),
              order.alignment};
    }
    if (topology[input].shape == node.shape ||
        is<op::Slice, op::Concat, op::Pad, op::Reduce>(node.op)) {
      return node.shape[order.axis] > 1 ? order : Order{rank - 1};
    }
  }
  return {rank - 1};
}

// What a reader asks of an input, itself or for those that read it through a view.
std::optional<Order> asked_order(const Topology& topology, const Node& node, size_t input,
                                 std::optional<Order> own, const LayoutOptions& options) {
  const auto* elementwise = std::get_if<op::Elementwise>(&node.op);
  if (elementwise != nullptr && elementwise->expression.is_identity()) return own;
  if (!own || !is<op::Reshape, op::Transpose, op::Slice, op::Pad>(node.op)) {
    return required_order(topology, node, input, options);
  }
  if (const auto* transpose = std::get_if<op::Transpose>(&node.op)) {
    own->axis = transpose->order[own->axis];
  }
  if (is<op::Reshape>(node.op))
    return across_reshape(*own, node.shape, topology[node.inputs[0]].shape);
  return own;
}

}  // namespace

Order ValueNeeds::order() const {
  if (!readers) return producer;
  return {readers->axis, readers->axis == producer.axis
                             ? std::max(readers->alignment, producer.alignment)
                             : readers->alignment};
}

bool is_depthwise(const Operator& op, const Shape& weights) {
  const auto* conv = std::get_if<op::Conv>(&op);
  return conv != nullptr && conv->groups > 1 && conv->groups == weights[0] && weights[1] == 1;
}

std::optional<Order> required_order(const Topology& topology, const Node& node, size_t input,
                                    const LayoutOptions& options) {
  const size_t axis = channel_axis(node.op, node.shape.size());
  if ((is<op::MatMul>(node.op) && input == 1) ||
      (is<op::Attention>(node.op) && !is_attention_bias(node.op, input)))
    return Order{axis, kChannelAlignment};
  if (!writes_rows(node.op)) return {};
  const bool sums = epilogue_of(node.op) != nullptr;
  if (input == 0) {
    const bool over_channels = sums && !is_depthwise(node.op, topology[node.inputs[1]].shape);
    return Order{axis, over_channels ? options.depth_alignment : kChannelAlignment};
  }
  if (!sums || input < kFirstEpilogueInput) return {};
  return Order{axis, kChannelAlignment};
}

std::vector<ValueNeeds> find_needs(const Topology& topology, const LayoutOptions& options) {
  std::vector<ValueNeeds> needs(topology.size());
  for (NodeId id = 0; id < topology.size(); ++id) {
    needs[id].producer = producer_order(topology, topology[id], needs);
  }
  for (NodeId id = topology.size() - 1; id >= 0; --id) {
    const Node& node = topology[id];
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const auto asked = asked_order(topology, node, i, needs[id].readers, options);
      std::optional<Order>& so_far = needs[node.inputs[i]].readers;
      // A broadcast operand has fewer axes, and is copied where it is read.
      const size_t rank = topology[node.inputs[i]].shape.size();
      const bool fits = rank == node.shape.size() || (is<op::Reshape>(node.op) && rank > 0);
      if (asked && fits && (!so_far || asked->alignment > so_far->alignment)) so_far = asked;
    }
  }
  return needs;
}

}  // namespace clnn
