#pragma once

#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/operators.h"

namespace clnn {

// A node, and also the one value that it produces.
using NodeId = int;

struct TensorType {
  Shape shape;
  Numeric numeric = Numeric::real;
};

struct Node : TensorType {
  std::string name;
  Operator op;
  std::vector<NodeId> inputs;
};

// An input or output as the user sees it.
struct Port {
  std::string name;
  NodeId node = 0;
  DataType type = DataType::f32;
};

// An output whose length depends on the data has room for the most that it can hold. One more
// output, of this name, then gives the shape of the part that is in use.
inline std::string shape_output_name(const std::string& output) { return output + ":shape"; }

// A network for one sample, with static shapes. A node's inputs come before it.
class Topology {
 public:
  NodeId add_input(std::string name, Shape shape, DataType type = DataType::f32);
  NodeId add_constant(HostTensor tensor);
  // Works out the shape, and computes the node at once if its inputs are constants. Throws Error
  // if the inputs do not suit the operator.
  NodeId add(Operator op, std::vector<NodeId> inputs);
  void add_output(std::string name, NodeId node, DataType type = DataType::f32);
  void clear_outputs() { outputs_.clear(); }
  // The name of the nodes that are added from now on.
  void name_next_nodes(std::string name) { next_name_ = std::move(name); }
  // Lets the build options choose a node's value by this name. Passes do not keep it.
  void name_value(std::string name, NodeId node) { values_[std::move(name)] = node; }
  std::optional<NodeId> find_value(const std::string& name) const;

  // Caps the host's work on constants from now on, so that a few bytes of model cannot ask for
  // gigabytes or hours. The unit is one value that is written.
  void limit_folding(int64_t values) { foldable_values_ = values; }
  // Call it before computing a constant. Throws Error past the limit.
  void count_folding(const Shape& shape, int64_t steps_for_each_value = 1);

  // A node's origin is the node with the same value in the topology that the passes started from,
  // or -1. It tells what was fused into what.
  void mark_as_original();
  NodeId origin(NodeId id) const { return origins_.at(id); }
  void set_origin(NodeId id, NodeId origin) { origins_.at(id) = origin; }

  int size() const { return static_cast<int>(nodes_.size()); }
  // The reference stays valid when nodes are added.
  const Node& operator[](NodeId id) const { return *nodes_.at(id); }
  // Null unless the node is a constant.
  std::shared_ptr<const HostTensor> constant(NodeId id) const;
  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  // For each node, the nodes that read it, once for each use. An output counts as reader -1.
  std::vector<std::vector<NodeId>> readers() const;

 private:
  std::vector<std::shared_ptr<const Node>> nodes_;
  std::vector<NodeId> origins_;
  std::map<std::string, NodeId> values_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::string next_name_;
  int64_t foldable_values_ = std::numeric_limits<int64_t>::max();
};

}  // namespace clnn
