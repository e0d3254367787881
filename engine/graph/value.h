#pragma once

#include <vector>

#include "engine/graph/topology.h"

namespace clnn {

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
