#include "engine/graph/topology.h"

#include <algorithm>
#include <numeric>

#include "engine/base/error.h"
#include "engine/graph/reference.h"
#include "engine/graph/shape_rules.h"

namespace clnn {
namespace {

// Stops a few bytes of model from asking for gigabytes of host memory.
constexpr int64_t kMaxFoldedElements = int64_t{1} << 28;

}  // namespace

NodeId Topology::add_input(std::string name, Shape shape, DataType type) {
  name_next_nodes(name);
  const NodeId id = add(op::Input{std::move(shape), numeric_of(type)}, {});
  inputs_.push_back({std::move(name), id, type});
  return id;
}

NodeId Topology::add_constant(HostTensor tensor) {
  return add(op::Constant{std::make_shared<const HostTensor>(std::move(tensor))}, {});
}

NodeId Topology::add(Operator op, std::vector<NodeId> inputs) {
  std::vector<const Node*> input_nodes;
  std::vector<const HostTensor*> constants;
  for (const NodeId input : inputs) {
    require(input >= 0 && input < size(), "there is no node {}", input);
    input_nodes.push_back(nodes_[input].get());
    if (const auto tensor = constant(input)) constants.push_back(tensor.get());
  }
  TensorType type = infer_type(op, input_nodes);
  const int64_t elements = element_count(type.shape);
  if (!inputs.empty() && elements == 0) return add_constant(HostTensor(type.shape, type.numeric));
  if (!inputs.empty() && constants.size() == inputs.size() && !is<op::Custom>(op)) {
    require(elements <= kMaxFoldedElements, "a constant of shape {} is past the limit of {} values",
            to_string(type.shape), kMaxFoldedElements);
    return add_constant(evaluate(op, constants, type));
  }
  nodes_.push_back(std::make_shared<const Node>(
      Node{std::move(type), next_name_, std::move(op), std::move(inputs)}));
  origins_.push_back(-1);
  return size() - 1;
}

std::optional<NodeId> Topology::find_value(const std::string& name) const {
  const auto found = values_.find(name);
  return found != values_.end() ? std::optional(found->second) : std::nullopt;
}

void Topology::mark_as_original() { std::iota(origins_.begin(), origins_.end(), 0); }

void Topology::add_output(std::string name, NodeId node, DataType type) {
  require(node >= 0 && node < size(), "there is no node {}", node);
  outputs_.push_back({std::move(name), node, type});
}

std::shared_ptr<const HostTensor> Topology::constant(NodeId id) const {
  const auto* constant = std::get_if<op::Constant>(&(*this)[id].op);
  return constant != nullptr ? constant->tensor : nullptr;
}

std::vector<std::vector<NodeId>> Topology::readers() const {
  std::vector<std::vector<NodeId>> readers(size());
  for (NodeId id = 0; id < size(); ++id) {
    for (const NodeId input : nodes_[id]->inputs) readers[input].push_back(id);
  }
  for (const Port& output : outputs_) readers[output.node].push_back(-1);
  return readers;
}

}  // namespace clnn
