#include "clnn/graph.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"

#include <algorithm>
#include <limits>
#include <map>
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

struct Topology::State {
  std::vector<std::shared_ptr<const Node>> nodes;
  std::vector<NodeId> origins;
  std::map<std::string, NodeId> values;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::string next_name;
  int64_t foldable_values = std::numeric_limits<int64_t>::max();
};

Topology::Topology() : state_(std::make_unique<State>()) {}
Topology::Topology(const Topology& other) : state_(std::make_unique<State>(*other.state_)) {}
Topology::Topology(Topology&& other) noexcept = default;
Topology::~Topology() = default;

Topology& Topology::operator=(Topology other) noexcept {
  std::swap(state_, other.state_);
  return *this;
}

void Topology::clear_outputs() { state_->outputs.clear(); }
void Topology::name_next_nodes(std::string name) { state_->next_name = std::move(name); }
void Topology::name_value(std::string name, NodeId node) { state_->values[std::move(name)] = node; }
void Topology::limit_folding(int64_t values) { state_->foldable_values = values; }
NodeId Topology::origin(NodeId id) const { return state_->origins.at(id); }
void Topology::set_origin(NodeId id, NodeId origin) { state_->origins.at(id) = origin; }
int Topology::size() const { return static_cast<int>(state_->nodes.size()); }
const Node& Topology::operator[](NodeId id) const { return *state_->nodes.at(id); }
const std::vector<Port>& Topology::inputs() const { return state_->inputs; }
const std::vector<Port>& Topology::outputs() const { return state_->outputs; }

NodeId Topology::add_input(std::string name, Shape shape, DataType type) {
  name_next_nodes(name);
  const NodeId id = add(op::Input{std::move(shape), numeric_of(type)}, {});
  state_->inputs.push_back({std::move(name), id, type});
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
    input_nodes.push_back(state_->nodes[input].get());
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
  state_->nodes.push_back(std::make_shared<const Node>(
      Node{std::move(type), state_->next_name, std::move(op), std::move(inputs)}));
  state_->origins.push_back(-1);
  return size() - 1;
}

void Topology::count_folding(const Shape& shape, int64_t steps_for_each_value) {
  const double cost = static_cast<double>(element_count(shape)) *
                      std::max(static_cast<double>(steps_for_each_value) / kStepsForAValue, 1.0);
  require(cost < static_cast<double>(state_->foldable_values),
          "computing a constant of shape {} is past the limit for a model of this size; store it "
          "in the file as weights",
          to_string(shape));
  state_->foldable_values -= static_cast<int64_t>(cost);
}

std::optional<NodeId> Topology::find_value(const std::string& name) const {
  const auto found = state_->values.find(name);
  return found != state_->values.end() ? std::optional(found->second) : std::nullopt;
}

void Topology::mark_as_original() { std::iota(state_->origins.begin(), state_->origins.end(), 0); }

void Topology::add_output(std::string name, NodeId node, DataType type) {
  require(node >= 0 && node < size(), "there is no node {}", node);
  state_->outputs.push_back({std::move(name), node, type});
}

std::shared_ptr<const HostTensor> Topology::constant(NodeId id) const {
  const auto* constant = std::get_if<op::Constant>(&(*this)[id].op);
  return constant != nullptr ? constant->tensor : nullptr;
}

std::vector<std::vector<NodeId>> Topology::readers() const {
  std::vector<std::vector<NodeId>> readers(size());
  for (NodeId id = 0; id < size(); ++id) {
    for (const NodeId input : state_->nodes[id]->inputs) readers[input].push_back(id);
  }
  for (const Port& output : state_->outputs) readers[output.node].push_back(-1);
  return readers;
}

}  // namespace clnn
