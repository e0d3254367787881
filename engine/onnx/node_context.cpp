#include "engine/onnx/node_context.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "engine/graph/shape_rules.h"

namespace clnn {
namespace {

constexpr std::string_view kLengthIsUnknown =
    "it needs the number of boxes that NonMaxSuppression kept, which is not known when the model "
    "is built; export the model without its post-processing";

}  // namespace

const Lowerings& lowerings() {
  static const Lowerings all = [] {
    Lowerings merged;
    for (const auto part :
         {arithmetic_lowerings, early_lowerings, filter_lowerings, fused_lowerings,
          matrix_lowerings, quantized_lowerings, reduction_lowerings, sampling_lowerings,
          shape_lowerings, suppression_lowerings}) {
      merged.merge(part());
    }
    return merged;
  }();
  return all;
}

std::vector<Value> lower_alone(const OnnxNode& node, int64_t opset,
                               const std::vector<std::optional<Value>>& inputs) {
  std::vector<std::optional<TypedValue>> typed;
  typed.reserve(inputs.size());
  for (const std::optional<Value>& input : inputs)
    typed.push_back(input ? std::optional(TypedValue{*input, DataType::f32}) : std::nullopt);
  NodeContext context(node, opset, inputs.at(0).value().topology(), std::move(typed));
  return lowerings().at(node.type)(context).values;
}

std::pair<double, double> narrow_integer_range(DataType type) {
  if (type == DataType::boolean) return {0, 1};
  const double count = size_of(type) == 1 ? 256 : 65536;
  const double least = type == DataType::u8 || type == DataType::u16 ? 0 : -count / 2;
  return {least, least + count - 1};
}

Value saturate(Value x, DataType type) {
  if (numeric_of(type) == Numeric::real || size_of(type) > 2) return x;
  const auto [least, most] = narrow_integer_range(type);
  return min(max(x, least), most);
}

Value TypedValue::plain() const {
  if (!grid) return value;
  const double zero_point = grid->zero_point + narrow_integer_range(type).first;
  const Value level = compute(Opcode::round, {value / value.make_scalar(grid->scale)}) + zero_point;
  return convert(saturate(level, type), Numeric::integer);
}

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

std::optional<Value> NodeContext::transposed_input(size_t number) const {
  const HostTensor* weights = typed_input(number).value.constant().get();
  if (transposed_ == nullptr || !transposed_->contains(weights)) return {};
  return Value(topology_, topology_.add(op::Constant{transposed_->at(weights)}, {}));
}

Value NodeContext::real_input(size_t number) const {
  require(input(number).numeric() == Numeric::real,
          "it is not supported on integers; cast its input {} to float", number);
  return input(number);
}

std::vector<Value> NodeContext::inputs() const {
  std::vector<Value> values{input(0)};
  for (size_t number = 1; number < inputs_.size(); ++number) values.push_back(input(number));
  return values;
}

const HostTensor& NodeContext::constant(size_t number) const {
  const auto tensor = input(number).constant();
  if (!tensor) {
    throw NeedsConstant(fmt::format(
        "its input \"{}\" depends on the picture, but must be a constant; export with fixed shapes",
        node_.inputs[number]));
  }
  return *tensor;
}

Value NodeContext::make_constant(const OnnxTensor& tensor) const {
  return {topology_, topology_.add(op::Constant{tensor.values}, {})};
}

Value NodeContext::make_constant(HostTensor tensor) const {
  return {topology_, topology_.add_constant(std::move(tensor))};
}

std::string_view NodeContext::choice(const std::string& name,
                                     std::initializer_list<std::string_view> values) const {
  const std::string stated = attribute(name, std::string());
  const auto* found = stated.empty() ? values.begin() : std::ranges::find(values, stated);
  require(found != values.end(), "the attribute {} is \"{}\", but must be one of {}", name, stated,
          fmt::join(values.begin(), values.end(), ", "));
  return *found;
}

size_t NodeContext::axis(int64_t otherwise) const {
  return normalize_axis(integer("axis", otherwise), typed_input(0).value.rank());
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

NodeContext NodeContext::on_reals() const {
  NodeContext other = *this;
  for (std::optional<TypedValue>& input : other.inputs_) {
    if (input && input->grid) input = TypedValue{input->value, DataType::f32, input->length};
  }
  return other;
}

Value NodeContext::lower_as(const std::string& type, const std::vector<Value>& inputs,
                            const std::map<std::string, OnnxAttribute>& defaults) const {
  OnnxNode node = node_;
  node.attributes.insert(defaults.begin(), defaults.end());
  NodeContext other(node, integer("opset", opset_), topology_, {});
  for (const Value& input : inputs) other.inputs_.emplace_back(TypedValue{input, DataType::f32});
  return lowerings().at(type)(other).values.at(0);
}

void NodeContext::require_fixed_length(size_t axis) const {
  const std::optional<Length>& length = typed_input(0).length;
  require(!length || length->extent != input(0).extent(axis), "{}", kLengthIsUnknown);
}

TypedValue NodeContext::typed_output(size_t number, const Value& output) const {
  TypedValue typed{output, output_type(number, output), output_length_, output_grid_};
  for (const auto& input : inputs_) {
    if (!input || !input->length) continue;
    // These would mix the unused entries into the others, and still keep the axis.
    const bool mixes = node_.type.ends_with("Softmax") || node_.type.ends_with("Normalization") ||
                       node_.type == "TopK";
    require(
        !mixes && (!typed.length || typed.length->used.id() == input->length->used.id()) &&
            std::count(output.shape().begin(), output.shape().end(), input->length->extent) == 1,
        "{}", kLengthIsUnknown);
    typed.length = input->length;
  }
  return typed;
}

DataType NodeContext::output_type(size_t number, const Value& output) const {
  if (output_types_.contains(number)) return output_types_.at(number);
  if (output_grid_) return input_type(0);
  if (has_input(0) && numeric_of(input_type(0)) == output.numeric()) return input_type(0);
  return output.numeric() == Numeric::real ? DataType::f32 : DataType::i64;
}

}  // namespace clnn
