#include "engine/passes/assign_types.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"
#include "engine/passes/tensor_view.h"

namespace clnn {
namespace {

// Each tile of output channels works out the rows' statistics again, which must take less time than
// a launch and a pass over the rows. The times were measured on Hopper.
bool is_faster_folded(const Node& norm, const Node& dense, int batch) {
  constexpr double kLaunchMicroseconds = 3;
  constexpr double kElementMicroseconds = 1.1e-6;
  constexpr double kMultiplyAddMicroseconds = 0.85e-9;
  const auto elements = static_cast<double>(batch * element_count(norm.shape));
  return elements * static_cast<double>(dense.shape.back()) * kMultiplyAddMicroseconds <
         kLaunchMicroseconds + elements * kElementMicroseconds;
}

// W (scale x + shift) + b is (W scale) x + (W shift + b).
NodeId add_folded(Topology& into, const Node& dense, Value norm, const std::vector<NodeId>& moved) {
  const Value layer(into, copy_node(into, dense, moved));
  std::vector<float> weights = layer.input(1).constant()->reals();
  std::vector<float> bias = layer.input(2).constant()->reals();
  const std::vector<float>& scale = norm.input(1).constant()->reals();
  const std::vector<float>& shift = norm.input(2).constant()->reals();
  for (size_t channel = 0; channel < bias.size(); ++channel) {
    double sum = bias[channel];
    for (size_t k = 0; k < scale.size(); ++k) {
      float& weight = weights[channel * scale.size() + k];
      sum += weight * shift[k];
      weight *= scale[k];
    }
    bias[channel] = static_cast<float>(sum);
  }
  const auto like = [&](size_t input, std::vector<float> values) {
    return layer.make_constant(HostTensor::of_reals(layer.input(input).shape(), std::move(values)));
  };
  return rebuilt_layer(layer, op::Dense{*epilogue_of(dense.op), norm.as<op::LayerNorm>()->epsilon},
                       {reshape(norm.input(0), layer.input(0).shape()), like(1, std::move(weights)),
                        like(2, std::move(bias))})
      .id();
}

}  // namespace

Topology fold_layer_norm(const Topology& topology, int batch) {
  const auto readers = topology.readers();
  const std::vector<ElementType> types = assign_types(topology, /*half_storage=*/true);
  const auto foldable_norm = [&](const Node& dense) -> std::optional<NodeId> {
    NodeId id = dense.inputs[0];
    const int64_t depth = topology[id].shape.back();
    while (is<op::Reshape>(topology[id].op) && readers[id].size() == 1) id = topology[id].inputs[0];
    const Node& node = topology[id];
    const auto* norm = std::get_if<op::LayerNorm>(&node.op);
    // The layer reads halves, so the norm's input must be stored as such in any case.
    const bool fits = norm != nullptr && readers[id].size() == 1 &&
                      norm->axis + 1 == node.shape.size() && node.shape.back() == depth &&
                      depth % kChannelAlignment == 0 && topology.constant(node.inputs[1]) &&
                      topology.constant(node.inputs[2]) &&
                      types[node.inputs[0]].stored == DataType::f16;
    return fits && is_faster_folded(node, dense, batch) ? std::optional(id) : std::nullopt;
  };
  return drop_dead_nodes(
      translate_nodes(topology, [&](Topology& into, NodeId id, const auto& moved) {
        const Node& node = topology[id];
        const auto norm = is<op::Dense>(node.op) ? foldable_norm(node) : std::nullopt;
        return norm ? add_folded(into, node, {into, moved[*norm]}, moved)
                    : copy_node(into, node, moved);
      }));
}

}  // namespace clnn
