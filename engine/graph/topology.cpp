#include "engine/graph/topology.h"

#include <algorithm>
#include <numeric>

#include "engine/base/error.h"
#include "engine/graph/reference.h"
#include "engine/graph/shape_rules.h"

namespace clnn {
namespace {

constexpr int kMaxNodes = 500'000;
constexpr size_t kMaxRank = 32;
// So many multiply-adds or comparisons take as long as writing one value.
constexpr double kStepsForAValue = 16;

int64_t steps_for_each_value(const Operator& op, std::span<const HostTensor* const> inputs) {
  const Shape& x = inputs[0]->shape();
  if (is<op::Conv, op::Dense>(op)) return inputs[1]->size() / inputs[1]->shape()[0];
  if (is<op::MatMul>(op)) return x.back();
  if (is<op::Resample>(op)) return inputs[1]->shape()[1] * inputs[3]->shape()[1];
  if (is<op::Suppress>(op)) return x[2];
  if (const auto* pool = std::get_if<op::Pool>(&op)) return pool->y.size * pool->x.size;
  if (const auto* reduce = std::get_if<op::Reduce>(&op)) return x[reduce->axis];
  if (const auto* top = std::get_if<op::TopIndices>(&op)) return x[top->axis] / top->count;
  return 1;
}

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
  require(size() < kMaxNodes, "the network is past the limit of {} primitives", kMaxNodes);
  std::vector<const Node*> input_nodes;
  std::vector<const HostTensor*> constants;
  for (const NodeId input : inputs) {
    require(input >= 0 && input < size(), "there is no node {}", input);
    input_nodes.push_back(nodes_[input].get());
    if (const auto tensor = constant(input)) constants.push_back(tensor.get());
  }
  TensorType type = infer_type(op, input_nodes);
  require(type.shape.size() <= kMaxRank, "a tensor has {} axes, and the limit is {}",
          type.shape.size(), kMaxRank);
  const int64_t elements = element_count(type.shape);
  if (!inputs.empty() && elements == 0) return add_constant(HostTensor(type.shape, type.numeric));
  if (!inputs.empty() && constants.size() == inputs.size() && !is<op::Custom>(op)) {
    count_folding(type.shape, steps_for_each_value(op, constants));
    return add_constant(evaluate(op, constants, type));
  }
  nodes_.push_back(std::make_shared<const Node>(
      Node{std::move(type), next_name_, std::move(op), std::move(inputs)}));
  origins_.push_back(-1);
  return size() - 1;
}

void Topology::count_folding(const Shape& shape, int64_t steps_for_each_value) {
  const double cost = static_cast<double>(element_count(shape)) *
                      std::max(static_cast<double>(steps_for_each_value) / kStepsForAValue, 1.0);
  require(cost < static_cast<double>(foldable_values_),
          "computing a constant of shape {} is past the limit for a model of this size; store it "
          "in the file as weights",
          to_string(shape));
  foldable_values_ -= static_cast<int64_t>(cost);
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
