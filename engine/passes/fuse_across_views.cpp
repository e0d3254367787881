#include <algorithm>

#include "engine/passes/assign_types.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"
#include "engine/passes/view_chain.h"

namespace clnn {
namespace {

// A value of the chain's last shape, arranged as the chain's origin.
Value moved_back(Value x, const Topology& topology, const ViewChain& chain) {
  for (auto id = chain.views.rbegin(); id != chain.views.rend(); ++id) {
    const Node& view = topology[*id];
    if (const auto* forward = std::get_if<op::Transpose>(&view.op)) {
      std::vector<size_t> order(x.rank());
      for (size_t axis = 0; axis < order.size(); ++axis) order[forward->order[axis]] = axis;
      x = transpose(x, order);
    } else {
      x = reshape(x, topology[view.inputs[0]].shape);
    }
  }
  return x;
}

Shape channels_only(const Shape& shape, size_t axis) {
  return with_extent(Shape(shape.size(), 1), axis, shape[axis]);
}

class ViewFuser {
 public:
  explicit ViewFuser(const Topology& topology)
      : topology_(topology),
        readers_(topology.readers()),
        types_(assign_types(topology, /*half_storage=*/true)) {}

  Topology run() const {
    return translate_nodes(topology_, [&](Topology& into, NodeId id, const auto& moved) {
      const Node& node = topology_[id];
      for (size_t number = may_be_epilogue(id) ? node.inputs.size() : 0; number-- > 0;) {
        const ViewChain chain = chain_to(topology_, node.inputs[number]);
        if (can_join(node, chain)) return join(into, node, number, chain, moved);
      }
      return copy_node(into, node, moved);
    });
  }

 private:
  // A layer's output is stored as halves under FP16, which box arithmetic must not be. A residual
  // sum may be.
  bool may_be_epilogue(NodeId id) const {
    const auto* elementwise = std::get_if<op::Elementwise>(&topology_[id].op);
    if (elementwise == nullptr || !elementwise->expression.is_all_real()) return false;
    const std::vector<Instruction>& all = elementwise->expression.instructions();
    const auto is_residual = [&](int term) {
      if (all[term].opcode != Opcode::operand) return false;
      const NodeId input = topology_[id].inputs[all[term].arguments[0]];
      return !topology_.constant(input) && readers_[input].size() > 1;
    };
    const auto is_normalized = [&](NodeId reader) {
      while (reader >= 0 && is<op::Reshape, op::Transpose>(topology_[reader].op) &&
             !readers_[reader].empty())
        reader = readers_[reader][0];
      return reader >= 0 && is<op::LayerNorm>(topology_[reader].op);
    };
    return types_[id].stored == DataType::f16 ||
           (all.back().opcode == Opcode::add && std::ranges::any_of(readers_[id], is_normalized) &&
            (is_residual(all.back().arguments[0]) || is_residual(all.back().arguments[1])));
  }

  bool can_join(const Node& node, const ViewChain& chain) const {
    const Node& layer = topology_[chain.origin];
    const Expression* epilogue = epilogue_of(layer.op);
    const auto is_private = [&](NodeId id) {
      return readers_[id].size() == 1 && !is<op::Slice>(topology_[id].op);
    };
    if (chain.views.empty() || epilogue == nullptr || !epilogue->is_identity() ||
        !is_private(chain.origin) || !std::ranges::all_of(chain.views, is_private) ||
        topology_[chain.views.back()].shape != node.shape)
      return false;
    const size_t channels = channel_axis(layer.op, layer.shape.size());
    const auto view =
        view_through(topology_, chain, dense_view(layer.shape, DataType::f32, channels));
    const auto axis = view ? inner_axis(*view) : std::nullopt;
    if (!axis || node.shape[*axis] != layer.shape[channels]) return false;
    return std::ranges::all_of(node.inputs, [&](NodeId input) {
      const Shape shape = broadcast(topology_[input].shape, Shape(node.shape.size(), 1));
      return shape == node.shape || shape == channels_only(node.shape, *axis);
    });
  }

  NodeId join(Topology& into, const Node& node, size_t number, const ViewChain& chain,
              const std::vector<NodeId>& moved) const {
    Node layer = topology_[chain.origin];
    for (NodeId& input : layer.inputs) input = moved[input];
    const Shape channels = channels_only(layer.shape, channel_axis(layer.op, layer.shape.size()));
    Expression epilogue;
    std::vector<int> arguments(node.inputs.size(), epilogue.operand(0, Numeric::real));
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (i == number) continue;
      const Value operand(into, moved[node.inputs[i]]);
      layer.inputs.push_back(operand.size() == element_count(node.shape)
                                 ? moved_back(reshape(operand, node.shape), topology_, chain).id()
                                 : reshape(operand, channels).id());
      arguments[i] = epilogue.operand(static_cast<int>(layer.inputs.size() - kFirstEpilogueInput),
                                      Numeric::real);
    }
    const int result =
        epilogue.inline_call(std::get<op::Elementwise>(node.op).expression, arguments);
    set_epilogue(layer.op, epilogue.reduced_to(result));
    into.name_next_nodes(layer.name);
    NodeId last = into.add(layer.op, layer.inputs);
    for (const NodeId view : chain.views) last = into.add(topology_[view].op, {last});
    return last;
  }

  const Topology& topology_;
  std::vector<std::vector<NodeId>> readers_;
  std::vector<ElementType> types_;
};

}  // namespace

Topology fuse_across_views(const Topology& topology) {
  return drop_dead_nodes(ViewFuser(topology).run());
}

}  // namespace clnn
