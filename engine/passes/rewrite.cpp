#include "engine/passes/rewrite.h"

#include <algorithm>
#include <cmath>

namespace clnn {

Topology translate_nodes(const Topology& from, const Translate& translate) {
  Topology into;
  std::vector<NodeId> moved;
  auto input = from.inputs().begin();
  for (NodeId id = 0; id < from.size(); ++id) {
    into.name_next_nodes(from[id].name);
    if (input != from.inputs().end() && input->node == id) {
      moved.push_back(into.add_input(input->name, from[id].shape, input->type));
      ++input;
    } else {
      moved.push_back(translate(into, id, moved));
    }
    if (moved[id] >= 0 && into.origin(moved[id]) < 0) into.set_origin(moved[id], from.origin(id));
  }
  for (const Port& output : from.outputs()) {
    into.add_output(output.name, moved[output.node], output.type);
  }
  return into;
}

NodeId copy_node(Topology& into, const Node& node, const std::vector<NodeId>& moved) {
  std::vector<NodeId> inputs = node.inputs;
  for (NodeId& input : inputs) input = moved[input];
  return into.add(node.op, std::move(inputs));
}

Topology drop_dead_nodes(const Topology& topology) {
  std::vector<bool> live(topology.size());
  for (const Port& output : topology.outputs()) live[output.node] = true;
  for (NodeId id = topology.size() - 1; id >= 0; --id) {
    if (!live[id]) continue;
    for (const NodeId input : topology[id].inputs) live[input] = true;
  }
  return translate_nodes(topology, [&](Topology& into, NodeId id, const auto& moved) {
    return live[id] ? copy_node(into, topology[id], moved) : -1;
  });
}

void Readers::add(NodeId id, size_t count, bool only_slices) {
  summaries_.resize(std::max<size_t>(summaries_.size(), id + 1));
  summaries_[id].count += count;
  summaries_[id].only_slices = summaries_[id].only_slices && only_slices;
}

Readers::Summary Readers::of(Value value) const {
  return value.id() < std::ssize(summaries_) ? summaries_[value.id()] : Summary{};
}

bool computes(Value value, Opcode opcode) {
  const auto* elementwise = value.as<op::Elementwise>();
  if (elementwise == nullptr) return false;
  const auto& instructions = elementwise->expression.instructions();
  return std::ssize(instructions) == arity_of(opcode) + 1 && instructions.back().opcode == opcode &&
         std::ssize(value.node().inputs) == arity_of(opcode);
}

Value rebuilt_layer(Value layer, Operator op, const std::vector<Value>& first) {
  std::vector<NodeId> inputs = layer.node().inputs;
  std::ranges::transform(first, inputs.begin(), &Value::id);
  return {layer.topology(), layer.topology().add(std::move(op), std::move(inputs))};
}

void set_epilogue(Operator& layer, const Expression& epilogue) {
  std::visit(
      [&](auto& op) {
        if constexpr (requires { op.epilogue; }) op.epilogue = epilogue;
      },
      layer);
}

bool is_pointwise(Value value) {
  const auto* conv = value.as<op::Conv>();
  return conv != nullptr && conv->groups == 1 && conv->y == op::Window{} && conv->x == op::Window{};
}

bool interpolates(Value value) {
  if (value.as<op::Resample>() == nullptr) return false;
  for (const size_t input : {2, 4}) {
    const Value totals = add_node(op::Reduce{op::Reduce::Kind::sum, 1}, {value.input(input)});
    for (const float total : totals.constant()->reals()) {
      if (std::abs(total - 1) > 1e-6) return false;
    }
  }
  return true;
}

Value without_reshapes(Value value) {
  while (value.as<op::Reshape>() != nullptr) value = value.input(0);
  return value;
}

Topology rewrite(const Topology& topology, std::span<const Rule> rules) {
  return rewrite(topology, [&](Value value, const Readers& readers) {
    for (const Rule rule : rules) value = rule(value, readers).value_or(value);
    return std::optional(value);
  });
}

Topology rewrite(const Topology& topology, const std::function<std::remove_pointer_t<Rule>>& rule) {
  const auto old_readers = topology.readers();
  const auto is_slice = [&](NodeId id) { return id >= 0 && is<op::Slice>(topology[id].op); };
  Readers readers;
  return drop_dead_nodes(
      translate_nodes(topology, [&](Topology& into, NodeId id, const auto& moved) {
        Value value(into, copy_node(into, topology[id], moved));
        value = rule(value, readers).value_or(value);
        const std::vector<NodeId>& old = old_readers[id];
        readers.add(value.id(), old.size(), std::all_of(old.begin(), old.end(), is_slice));
        return value.id();
      }));
}

}  // namespace clnn
