#include <algorithm>

#include "engine/base/parallel.h"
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

struct Fold {
  NodeId dense = 0;
  NodeId norm = 0;
  std::vector<float> weights;
  std::vector<float> bias;
};

// W (scale x + shift) + b is (W scale) x + (W shift + b).
void work_out(const Topology& topology, Fold& fold) {
  const auto constant = [&](NodeId id, size_t input) -> const std::vector<float>& {
    return topology.constant(topology[id].inputs[input])->reals();
  };
  fold.weights = constant(fold.dense, 1);
  fold.bias = constant(fold.dense, 2);
  const std::vector<float>& scale = constant(fold.norm, 1);
  const std::vector<float>& shift = constant(fold.norm, 2);
  for (size_t channel = 0; channel < fold.bias.size(); ++channel) {
    double sum = fold.bias[channel];
    for (size_t k = 0; k < scale.size(); ++k) {
      float& weight = fold.weights[channel * scale.size() + k];
      sum += weight * shift[k];
      weight *= scale[k];
    }
    fold.bias[channel] = static_cast<float>(sum);
  }
}

NodeId add_folded(Topology& into, const Node& dense, Fold fold, const std::vector<NodeId>& moved) {
  const Value layer(into, copy_node(into, dense, moved));
  const Value norm(into, moved[fold.norm]);
  const auto like = [&](size_t input, std::vector<float> values) {
    return layer.make_constant(HostTensor::of_reals(layer.input(input).shape(), std::move(values)));
  };
  return rebuilt_layer(layer, op::Dense{*epilogue_of(dense.op), norm.as<op::LayerNorm>()->epsilon},
                       {reshape(norm.input(0), layer.input(0).shape()),
                        like(1, std::move(fold.weights)), like(2, std::move(fold.bias))})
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
  std::vector<Fold> folds;
  for (NodeId id = 0; id < topology.size(); ++id) {
    if (!is<op::Dense>(topology[id].op)) continue;
    if (const auto norm = foldable_norm(topology[id])) folds.push_back({id, *norm});
  }
  for_each_in_parallel(folds.size(), host_threads(),
                       [&](size_t i) { work_out(topology, folds[i]); });
  return drop_dead_nodes(
      translate_nodes(topology, [&](Topology& into, NodeId id, const auto& moved) {
        const auto fold = std::ranges::find(folds, id, &Fold::dense);
        return fold != folds.end() ? add_folded(into, topology[id], std::move(*fold), moved)
                                   : copy_node(into, topology[id], moved);
      }));
}

}  // namespace clnn
