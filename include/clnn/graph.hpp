#pragma once

// Networks as graphs, and formulas that add to them.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "clnn/operators.hpp"

#pragma GCC visibility push(default)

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
  Topology();
  Topology(const Topology& other);
  Topology(Topology&& other) noexcept;
  Topology& operator=(Topology other) noexcept;
  ~Topology();

  NodeId add_input(std::string name, Shape shape, DataType type = DataType::f32);
  NodeId add_constant(HostTensor tensor);
  // Works out the shape, and computes the node at once if its inputs are constants. Throws Error
  // if the inputs do not suit the operator.
  NodeId add(Operator op, std::vector<NodeId> inputs);
  void add_output(std::string name, NodeId node, DataType type = DataType::f32);
  void clear_outputs();
  // The name of the nodes that are added from now on.
  void name_next_nodes(std::string name);
  // Lets the build options choose a node's value by this name. Passes do not keep it.
  void name_value(std::string name, NodeId node);
  std::optional<NodeId> find_value(const std::string& name) const;

  // Caps the host's work on constants from now on, so that a few bytes of model cannot ask for
  // gigabytes or hours. The unit is one value that is written.
  void limit_folding(int64_t values);
  // Call it before computing a constant. Throws Error past the limit.
  void count_folding(const Shape& shape, int64_t steps_for_each_value = 1);

  // A node's origin is the node with the same value in the topology that the passes started from,
  // or -1. It tells what was fused into what.
  void mark_as_original();
  NodeId origin(NodeId id) const;
  void set_origin(NodeId id, NodeId origin);

  int size() const;
  // The reference stays valid when nodes are added.
  const Node& operator[](NodeId id) const;
  // Null unless the node is a constant.
  std::shared_ptr<const HostTensor> constant(NodeId id) const;
  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;
  // For each node, the nodes that read it, once for each use. An output counts as reader -1.
  std::vector<std::vector<NodeId>> readers() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A node of a topology, for writing graphs as formulas. The functions below add nodes to that
// topology, and none where the result would equal the argument.
class Value {
 public:
  Value(Topology& topology, NodeId id) : topology_(&topology), id_(id) {}

  Topology& topology() const { return *topology_; }
  NodeId id() const { return id_; }
  const Node& node() const { return (*topology_)[id_]; }
  const Shape& shape() const { return node().shape; }
  size_t rank() const { return shape().size(); }
  int64_t extent(size_t axis) const;
  int64_t size() const { return element_count(shape()); }
  Numeric numeric() const { return node().numeric; }
  Value input(size_t number) const { return {*topology_, node().inputs.at(number)}; }

  // Null unless the value is a constant.
  std::shared_ptr<const HostTensor> constant() const { return topology_->constant(id_); }
  // Null unless the node's operator is an Op.
  template <typename Op>
  const Op* as() const {
    return std::get_if<Op>(&node().op);
  }

  // New constants in the same topology. A scalar is of this value's numeric kind.
  Value make_constant(HostTensor tensor) const;
  Value make_scalar(double value) const;
  Value make_filled(const Shape& shape, double value) const;

 private:
  Topology* topology_;
  NodeId id_;
};

Value add_node(Operator op, const std::vector<Value>& inputs);

Value reshape(Value x, const Shape& shape);
Value transpose(Value x, const std::vector<size_t>& order);
// Takes the axis out and puts it back at position `to`.
Value move_axis(Value x, size_t from, size_t to);
Value slice(Value x, size_t axis, int64_t start, int64_t count, int64_t step = 1);
Value expand(Value x, const Shape& shape);
Value concat(const std::vector<Value>& parts, size_t axis);
Value pad(Value x, const Shape& before, const Shape& after, double value = 0);
// The entries of the axis that the one-dimensional `indices` name.
Value take(Value x, size_t axis, Value indices);

Value compute(Opcode opcode, const std::vector<Value>& arguments);
Value convert(Value x, Numeric numeric);

inline Value operator-(Value x) { return compute(Opcode::neg, {x}); }
inline Value operator+(Value a, Value b) { return compute(Opcode::add, {a, b}); }
inline Value operator-(Value a, Value b) { return compute(Opcode::sub, {a, b}); }
inline Value operator*(Value a, Value b) { return compute(Opcode::mul, {a, b}); }
inline Value operator/(Value a, Value b) { return compute(Opcode::div, {a, b}); }
inline Value operator+(Value a, double b) { return b == 0 ? a : a + a.make_scalar(b); }
inline Value operator-(Value a, double b) { return a + -b; }
inline Value operator*(Value a, double b) { return b == 1 ? a : a * a.make_scalar(b); }
inline Value min(Value a, double b) { return compute(Opcode::min, {a, a.make_scalar(b)}); }
inline Value max(Value a, double b) { return compute(Opcode::max, {a, a.make_scalar(b)}); }
inline Value exp(Value x) { return compute(Opcode::exp, {x}); }
inline Value log(Value x) { return compute(Opcode::log, {x}); }
inline Value sqrt(Value x) { return compute(Opcode::sqrt, {x}); }
inline Value tanh(Value x) { return compute(Opcode::tanh, {x}); }
inline Value sigmoid(Value x) { return compute(Opcode::sigmoid, {x}); }

}  // namespace clnn

#pragma GCC visibility pop
