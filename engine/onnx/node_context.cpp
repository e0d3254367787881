#include "engine/onnx/node_context.h"

namespace clnn {

size_t normalize_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  require(axis >= -count && axis < count, "axis {} is outside a tensor with {} axes", axis, rank);
  return axis < 0 ? axis + count : axis;
}

Value along_axis(Value values, size_t axis, size_t rank) {
  if (values.size() == 1) return reshape(values, {});
  require(axis < rank, "a tensor with {} axes has no axis {}", rank, axis);
  return reshape(values, with_extent(Shape(rank, 1), axis, values.size()));
}

const TypedValue& NodeContext::typed_input(size_t number) const {
  if (number < inputs_.size()) {
    if (const auto& input = inputs_[number]) return *input;
  }
  fail("input {} is missing", number);
}

std::vector<Value> NodeContext::inputs() const {
  std::vector<Value> values{input(0)};
  for (size_t number = 1; number < inputs_.size(); ++number) values.push_back(input(number));
  return values;
}

const HostTensor& NodeContext::constant(size_t number) const {
  const auto tensor = input(number).constant();
  if (!tensor) {
    fail(
        "its input \"{}\" depends on the picture, but must be a constant; export with fixed shapes",
        node_.inputs[number]);
  }
  return *tensor;
}

Value NodeContext::make_constant(const OnnxTensor& tensor) const {
  return {topology_, topology_.add(op::Constant{tensor.values}, {})};
}

Value NodeContext::make_constant(HostTensor tensor) const {
  return {topology_, topology_.add_constant(std::move(tensor))};
}

size_t NodeContext::axis(int64_t otherwise) const {
  return normalize_axis(integer("axis", otherwise), input(0).rank());
}

std::optional<Shape> NodeContext::integers(const std::string& name, size_t input_number) const {
  if (has(name)) return attribute<Shape>(name);
  if (has_input(input_number)) return constant(input_number).integers();
  return {};
}

std::optional<double> NodeContext::scalar(const std::string& name, size_t input_number) const {
  if (has(name)) return attribute<float>(name);
  if (!has_input(input_number)) return {};
  require(input(input_number).size() == 1, "input {} must be one number", input_number);
  return constant(input_number).at(0);
}

DataType NodeContext::output_type(const Value& output) const {
  if (output_type_) return *output_type_;
  if (has_input(0) && numeric_of(input_type(0)) == output.numeric()) return input_type(0);
  return output.numeric() == Numeric::real ? DataType::f32 : DataType::i64;
}

}  // namespace clnn
