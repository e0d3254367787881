#include "engine/passes/assign_types.h"

#include <algorithm>

namespace clnn {
namespace {

bool multiplies_matrices(const Operator& op) {
  return epilogue_of(op) != nullptr || is<op::MatMul, op::Attention>(op);
}

// Whether the input's elements reach the output at about the same size.
bool passes_on(const Operator& op, size_t input) {
  return is<op::Concat>(op) ||
         (input == 0 && is<op::Reshape, op::Transpose, op::Slice, op::Expand, op::Pad, op::Pool,
                           op::Resample, op::GridSample, op::Gather, op::Excite>(op));
}

// The values that become integers with at most a rounding on the way, as the sums of MatMulInteger.
std::vector<bool> find_integer_sources(const Topology& topology) {
  std::vector<bool> sources(topology.size());
  for (NodeId id = topology.size() - 1; id >= 0; --id) {
    const Node& node = topology[id];
    for (size_t i = 0; sources[id] && i < node.inputs.size(); ++i) {
      if (passes_on(node.op, i)) sources[node.inputs[i]] = true;
    }
    const auto* elementwise = std::get_if<op::Elementwise>(&node.op);
    if (elementwise == nullptr) continue;
    const std::vector<Instruction>& all = elementwise->expression.instructions();
    const auto mark = [&](const Instruction* source) {
      while (source->opcode == Opcode::round) source = &all[source->arguments[0]];
      if (source->opcode == Opcode::operand) sources[node.inputs[source->arguments[0]]] = true;
    };
    if (sources[id]) mark(&all.back());
    for (const Instruction& each : all) {
      if (each.opcode == Opcode::to_integer) mark(&all[each.arguments[0]]);
    }
  }
  return sources;
}

}  // namespace

// Only what goes into or comes out of a matrix product is stored in half precision. So statistics
// and box arithmetic, which would overflow or lose pixels, stay in FP32. So do integer products.
std::vector<ElementType> assign_types(const Topology& topology, bool half_storage) {
  std::vector<ElementType> types(topology.size());
  std::vector<bool> half(topology.size());
  for (NodeId id = topology.size() - 1; id >= 0; --id) {
    const Node& node = topology[id];
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (is_attention_bias(node.op, i)) continue;
      if (multiplies_matrices(node.op) || (half[id] && passes_on(node.op, i))) {
        half[node.inputs[i]] = true;
      }
    }
  }
  const std::vector<bool> becomes_integer = find_integer_sources(topology);
  for (NodeId id = 0; id < topology.size(); ++id) {
    const Node& node = topology[id];
    const bool inherits =
        !node.inputs.empty() && passes_on(node.op, 0) &&
        std::all_of(node.inputs.begin(),
                    is<op::Concat>(node.op) ? node.inputs.end() : node.inputs.begin() + 1,
                    [&](NodeId input) { return half[input]; });
    half[id] = half[id] || (!becomes_integer[id] && (inherits || multiplies_matrices(node.op)));
    types[id].stored = half_storage && half[id] ? DataType::f16 : DataType::f32;
    if (node.numeric == Numeric::integer) types[id].stored = DataType::i32;
  }
  return types;
}

}  // namespace clnn
