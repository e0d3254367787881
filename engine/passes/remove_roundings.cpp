#include <algorithm>
#include <cmath>

#include "engine/graph/quantization.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

namespace clnn {
namespace {

// Whether it is known to be so without a clamp. A picture's range is the caller's affair.
bool is_nonnegative(const Topology& topology, NodeId id, const std::vector<bool>& known) {
  const Node& node = topology[id];
  const auto is_known = [&](NodeId input) {
    const auto constant = topology.constant(input);
    return constant ? std::ranges::all_of(constant->reals(), [](float x) { return x >= 0; })
                    : known[input];
  };
  if (const auto grid = as_rounding(node.op)) return grid->zero_point == 0;
  if (const auto* elementwise = std::get_if<op::Elementwise>(&node.op)) {
    const std::string kind = elementwise->expression.summary();
    return kind == "sigmoid" ||
           ((kind == "mul" || kind == "add") && std::ranges::all_of(node.inputs, is_known));
  }
  if (is<op::Concat, op::MatMul>(node.op)) return std::ranges::all_of(node.inputs, is_known);
  return is<op::Input, op::Softmax>(node.op) ||
         (is<op::Reshape, op::Transpose, op::Slice, op::Expand, op::Gather, op::Pool, op::Resample,
             op::Reduce>(node.op) &&
          known[node.inputs[0]]);
}

class RoundingRemover {
 public:
  explicit RoundingRemover(const Topology& topology)
      : topology_(topology), readers_(topology.readers()), nonnegative_(topology.size()) {
    for (NodeId id = 0; id < topology.size(); ++id)
      nonnegative_[id] = is_nonnegative(topology, id, nonnegative_);
  }

  Topology run(bool copies_inputs) const {
    return translate_nodes(topology_, [&](Topology& into, NodeId id, const auto& moved) {
      const Node& node = topology_[id];
      const auto grid = as_rounding(node.op);
      if (!grid || std::ranges::count(readers_[id], -1) > 0) return copy_node(into, node, moved);
      const Value x(into, moved[node.inputs[0]]);
      if (copies_inputs && is<op::Input>(x.node().op) && feeds_large_layer(id))
        return add_node(op::Elementwise{Expression::identity()}, {x}).id();
      return may_be_activation(id, *grid) ? min(max(x, least_of(*grid)), most_of(*grid)).id()
                                          : x.id();
    });
  }

 private:
  // With fewer weights, copying the windows takes longer than the integers save.
  bool feeds_large_layer(NodeId id) const {
    constexpr int64_t kFewestWeights = 4096;
    const Node& reader = topology_[readers_[id].at(0)];
    return epilogue_of(reader.op) != nullptr &&
           element_count(topology_[reader.inputs[1]].shape) >= kFewestWeights;
  }

  // Quantisers drop a ReLU or a clip, and leave its work to the saturation.
  bool may_be_activation(NodeId id, const Quantization& grid) const {
    const NodeId input = topology_[id].inputs[0];
    if (grid.zero_point == 0 && !nonnegative_[input]) return true;
    const Operator& op = topology_[input].op;
    const auto* elementwise = std::get_if<op::Elementwise>(&op);
    const bool sums = epilogue_of(op) != nullptr ||
                      (elementwise != nullptr && elementwise->expression.summary() == "add");
    const float halves = 2 * (most_of(grid) - least_of(grid));
    const bool has_round_width = std::abs(halves - std::round(halves)) < 1e-5F * halves;
    const auto is_layer = [&](NodeId reader) {
      return epilogue_of(topology_[reader].op) != nullptr;
    };
    return sums && (has_round_width || std::ranges::any_of(readers_[id], is_layer));
  }

  const Topology& topology_;
  std::vector<std::vector<NodeId>> readers_;
  std::vector<bool> nonnegative_;
};

}  // namespace

Topology remove_roundings(const Topology& topology, bool copies_inputs) {
  return RoundingRemover(topology).run(copies_inputs);
}

}  // namespace clnn
