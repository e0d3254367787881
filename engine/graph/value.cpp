#include "clnn/graph.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"

#include <algorithm>
#include <numeric>

#include "engine/base/error.h"

namespace clnn {

int64_t Value::extent(size_t axis) const {
  if (axis >= rank()) fail("a tensor of shape {} has no axis {}", to_string(shape()), axis);
  return shape()[axis];
}

Value Value::make_constant(HostTensor tensor) const {
  return {*topology_, topology_->add_constant(std::move(tensor))};
}

Value Value::make_scalar(double value) const {
  HostTensor tensor({}, numeric());
  tensor.set(0, value);
  return make_constant(std::move(tensor));
}

Value Value::make_filled(const Shape& shape, double value) const {
  return expand(make_scalar(value), shape);
}

Value add_node(Operator op, const std::vector<Value>& inputs) {
  require(!inputs.empty(), "{} needs an input", name_of(op));
  std::vector<NodeId> ids;
  ids.reserve(inputs.size());
  for (const Value& input : inputs) ids.push_back(input.id());
  Topology& topology = inputs[0].topology();
  return {topology, topology.add(std::move(op), std::move(ids))};
}

Value reshape(Value x, const Shape& shape) {
  if (shape == x.shape()) return x;
  if (x.as<op::Reshape>() != nullptr) return reshape(x.input(0), shape);
  return add_node(op::Reshape{shape}, {x});
}

Value transpose(Value x, const std::vector<size_t>& order) {
  const Value result = add_node(op::Transpose{order}, {x});  // Checks the order.
  if (std::is_sorted(order.begin(), order.end())) return x;
  const auto* earlier = x.as<op::Transpose>();
  if (earlier == nullptr) return result;
  std::vector<size_t> both = order;
  for (size_t& axis : both) axis = earlier->order[axis];
  return transpose(x.input(0), both);
}

Value move_axis(Value x, size_t from, size_t to) {
  require(std::max(from, to) < x.rank(), "a tensor of shape {} has too few axes",
          to_string(x.shape()));
  std::vector<size_t> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::erase(order, from);
  order.insert(order.begin() + static_cast<ptrdiff_t>(to), from);
  return transpose(x, order);
}

Value slice(Value x, size_t axis, int64_t start, int64_t count, int64_t step) {
  if (count <= 1) step = 1;
  if (count == x.extent(axis) && start == 0 && step == 1) return x;
  op::Slice part{with_extent(Shape(x.rank(), 0), axis, start),
                 with_extent(Shape(x.rank(), 1), axis, step), with_extent(x.shape(), axis, count)};
  const Value result = add_node(part, {x});  // Checks the range.
  const auto* earlier = x.as<op::Slice>();
  if (earlier == nullptr || result.size() == 0) return result;
  for (size_t each = 0; each < x.rank(); ++each) {
    part.starts[each] = earlier->starts[each] + part.starts[each] * earlier->steps[each];
    part.steps[each] *= earlier->steps[each];
  }
  return add_node(part, {x.input(0)});
}

Value expand(Value x, const Shape& shape) {
  return shape == x.shape() ? x : add_node(op::Expand{shape}, {x});
}

Value concat(const std::vector<Value>& parts, size_t axis) {
  std::vector<Value> filled = parts;
  std::erase_if(filled, [](const Value& part) { return part.size() == 0; });
  if (filled.size() == 1) return filled[0];
  return add_node(op::Concat{axis}, filled.empty() ? parts : filled);
}

Value pad(Value x, const Shape& before, const Shape& after, double value) {
  const Shape none(x.rank(), 0);
  return before == none && after == none ? x : add_node(op::Pad{before, after, value}, {x});
}

Value take(Value x, size_t axis, Value indices) {
  const int64_t extent = x.extent(axis);
  const int64_t count = indices.size();
  if (const auto constant = indices.constant(); constant && !constant->integers().empty()) {
    Shape known = constant->integers();
    for (int64_t& index : known) {
      require(index >= -extent && index < extent, "index {} is outside an axis of {}", index,
              extent);
      if (index < 0) index += extent;
    }
    // Evenly spaced entries are a view, which needs no kernel.
    const int64_t step = count > 1 ? known[1] - known[0] : 1;
    const auto uneven = [&](int64_t a, int64_t b) { return b - a != step; };
    if (step != 0 && std::adjacent_find(known.begin(), known.end(), uneven) == known.end()) {
      return slice(x, axis, known[0], count, step);
    }
  }
  const Value line = reshape(indices, with_extent(Shape(x.rank(), 1), axis, count));
  return add_node(op::Gather{axis, true}, {x, line});
}

Value compute(Opcode opcode, const std::vector<Value>& arguments) {
  Expression expression;
  std::vector<int> operands;
  operands.reserve(arguments.size());
  for (const Value& argument : arguments) {
    operands.push_back(expression.operand(static_cast<int>(operands.size()), argument.numeric()));
  }
  expression.apply(opcode, operands);
  return add_node(op::Elementwise{std::move(expression)}, arguments);
}

Value convert(Value x, Numeric numeric) {
  if (x.numeric() == numeric) return x;
  return compute(numeric == Numeric::real ? Opcode::to_real : Opcode::to_integer, {x});
}

}  // namespace clnn
