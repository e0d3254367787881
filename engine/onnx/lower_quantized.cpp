// Quantised operators, as floating-point ones between the roundings that the model asks for. The
// compiler finds the integer arithmetic in that; see passes/byte_storage.h.

#include <cmath>
#include <set>

#include "engine/graph/quantization.h"
#include "engine/onnx/node_context.h"

namespace clnn {
namespace {

constexpr int64_t kOnnxUint8 = 2;

// Input `number`, a scale or zero point, ready to broadcast along an axis of `x`.
Value parameter(NodeContext& node, size_t number, Value x, int64_t axis) {
  const Value values = convert(node.input(number), Numeric::real);
  if (values.rank() > 1) return values;
  return along_axis(values, values.size() == 1 ? 0 : normalize_axis(axis, x.rank()), x.rank());
}

Value without_zero_point(NodeContext& node, size_t number, size_t zero_point, int64_t axis) {
  const Value x = convert(node.input(number), Numeric::real);
  return node.has_input(zero_point) ? x - parameter(node, zero_point, x, axis) : x;
}

// Nothing unless input `scale` and the zero point after it are constants for a whole 8-bit tensor.
std::optional<Quantization> stated_grid(NodeContext& node, size_t scale, DataType type) {
  const auto number = [&](size_t input) {
    const auto constant = node.typed_input(input).value.constant();
    return constant && constant->size() == 1 ? constant->at(0) : NAN;
  };
  const auto step = static_cast<float>(number(scale));
  if ((type != DataType::u8 && type != DataType::i8) || !std::isnormal(step) || step < 0) return {};
  const double zero_point =
      (node.has_input(scale + 1) ? number(scale + 1) : 0) - narrow_integer_range(type).first;
  if (!(zero_point >= 0 && zero_point <= kHighestLevel)) return {};
  return Quantization{step, static_cast<int32_t>(zero_point)};
}

// The input is followed by its scale and its zero point.
Value dequantized(NodeContext& node, size_t number, int64_t axis = 1) {
  const TypedValue& input = node.typed_input(number);
  if (input.grid && input.grid == stated_grid(node, number + 1, input.type)) return input.value;
  const Value x = without_zero_point(node, number, number + 2, axis);
  return x * parameter(node, number + 1, x, axis);
}

Value saturated(NodeContext& node, Value x, DataType type) {
  require(size_of(type) <= 2 && numeric_of(type) == Numeric::integer,
          "quantisation to {} is not supported", name_of(type));
  node.set_output_type(type);
  return convert(saturate(x, type), Numeric::integer);
}

// Input `scale` is followed by the zero point, whose type the result takes.
Value quantized(NodeContext& node, Value x, size_t scale, DataType otherwise, int64_t axis = 1) {
  const DataType type = node.has_input(scale + 1) ? node.input_type(scale + 1) : otherwise;
  if (const auto grid = stated_grid(node, scale, type); grid && !x.constant()) {
    node.set_output_type(type);
    node.set_output_grid(*grid);
    return rounded_to(x, *grid);
  }
  x = compute(Opcode::round, {x / parameter(node, scale, x, axis)});
  return saturated(node, node.has_input(scale + 1) ? x + parameter(node, scale + 1, x, axis) : x,
                   type);
}

Value quantized_like_input(NodeContext& node, Value x, size_t scale) {
  return quantized(node, x, scale, node.input_type(0));
}

int64_t stated_axis(NodeContext& node) {
  require(!node.flag("block_size"), "blocked quantisation is not supported");
  return node.integer("axis", 1);
}

Outputs quantize(NodeContext& node) {
  const int64_t stated = node.integer("output_dtype", 0);
  return quantized(node, convert(node.input(0), Numeric::real), 1,
                   data_type_from_onnx(stated != 0 ? stated : kOnnxUint8), stated_axis(node));
}

Outputs quantize_dynamically(NodeContext& node) {
  const Value x = node.input(0);
  const auto extreme = [&](op::Reduce::Kind kind) {
    return reshape(add_node(op::Reduce{kind, 0}, {reshape(x, {x.size()})}), {});
  };
  const Value least = min(extreme(op::Reduce::Kind::min), 0);
  const Value step = (max(extreme(op::Reduce::Kind::max), 0) - least) / x.make_scalar(255);
  const Value is_flat = compute(Opcode::equal, {step, x.make_scalar(0)});
  const Value scale = compute(Opcode::where, {is_flat, x.make_scalar(1), step});
  const Value zero_point = compute(Opcode::round, {-least / scale});
  node.set_output_type(DataType::u8, 2);
  return std::vector{
      saturated(node, compute(Opcode::round, {x / scale}) + zero_point, DataType::u8), scale,
      convert(zero_point, Numeric::integer)};
}

// The bias is in units of the two scales' product.
Value dequantized_bias(NodeContext& node, size_t number) {
  return convert(node.input(number), Numeric::real) * node.input(1) * node.input(4);
}

Outputs quantized_conv(NodeContext& node) {
  std::vector inputs{dequantized(node, 0), dequantized(node, 3, 0)};
  if (node.has_input(8)) inputs.push_back(dequantized_bias(node, 8));
  return quantized_like_input(node, node.lower_as("Conv", inputs), 6);
}

Outputs quantized_gemm(NodeContext& node) {
  Value x = node.lower_as(
      "Gemm", {dequantized(node, 0), dequantized(node, 3, node.flag("transB") ? 0 : 1)});
  if (node.has_input(6)) x = x + dequantized_bias(node, 6) * node.real("alpha", 1);
  return node.has_input(7) ? quantized_like_input(node, x, 7) : x;
}

Outputs integer_product(NodeContext& node, const char* type, int64_t first_axis,
                        int64_t second_axis) {
  node.set_output_type(DataType::i32);
  const Value product = node.lower_as(type, {without_zero_point(node, 0, 2, first_axis),
                                             without_zero_point(node, 1, 3, second_axis)});
  return convert(compute(Opcode::round, {product}), Numeric::integer);
}

Outputs quantized_unary(NodeContext& node, const char* type) {
  require(!node.flag("channels_last"), "channels_last is not supported");
  return quantized_like_input(node, node.lower_as(type, {dequantized(node, 0)}), 3);
}

// Unlike Softmax's, its default axis is the last in every opset.
Outputs quantized_softmax(NodeContext& node) {
  return quantized_like_input(
      node, node.lower_as("Softmax", {dequantized(node, 0)}, {{"axis", int64_t{-1}}}), 3);
}

Outputs quantized_binary(NodeContext& node, const char* type, int64_t second_axis = 1) {
  return quantized_like_input(
      node, node.lower_as(type, {dequantized(node, 0, -2), dequantized(node, 3, second_axis)}), 6);
}

Outputs quantized_concat(NodeContext& node) {
  std::vector<Value> parts;
  for (size_t number = 2; node.has_input(number); number += 3)
    parts.push_back(dequantized(node, number));
  return quantized(node, node.lower_as("Concat", parts), 0, node.input_type(2));
}

}  // namespace

std::optional<Outputs> lower_on_grid(NodeContext& node) {
  static const std::set<std::string> kMovers{
      "Concat", "DepthToSpace", "Flatten", "Gather",  "Identity",  "MaxPool",  "Reshape",
      "Resize", "Slice",        "Split",   "Squeeze", "Transpose", "Unsqueeze"};
  const std::string& type = node.node().type;
  const std::optional<Quantization> grid =
      node.has_input(0) ? node.typed_input(0).grid : std::nullopt;
  if (!grid || !kMovers.contains(type) || (type != "Split" && node.output_count() > 1)) return {};
  for (size_t number = 1; node.has_input(number); ++number) {
    if (node.typed_input(number).grid != (type == "Concat" ? grid : std::nullopt)) return {};
  }
  NodeContext real = node.on_reals();
  Outputs outputs = lowerings().at(type)(real);
  for (Value& output : outputs.values) output = rounded_to(output, *grid);
  node.set_output_grid(*grid);
  return outputs;
}

Lowerings quantized_lowerings() {
  using Node = NodeContext;
  return {
      {"ConvInteger", [](Node& node) { return integer_product(node, "Conv", 1, 0); }},
      {"DequantizeLinear",
       [](Node& node) -> Outputs { return dequantized(node, 0, stated_axis(node)); }},
      {"DynamicQuantizeLinear", quantize_dynamically},
      {"MatMulInteger", [](Node& node) { return integer_product(node, "MatMul", -2, -1); }},
      {"QLinearConv", quantized_conv},
      {"QLinearMatMul", [](Node& node) { return quantized_binary(node, "MatMul", -1); }},
      {"QuantizeLinear", quantize},
      // What ONNX Runtime's quantiser adds to those.
      {"com.microsoft.QGemm", quantized_gemm},
      {"com.microsoft.QLinearAdd", [](Node& node) { return quantized_binary(node, "Add"); }},
      {"com.microsoft.QLinearAveragePool",
       [](Node& node) { return quantized_unary(node, "AveragePool"); }},
      {"com.microsoft.QLinearConcat", quantized_concat},
      {"com.microsoft.QLinearGlobalAveragePool",
       [](Node& node) { return quantized_unary(node, "GlobalAveragePool"); }},
      {"com.microsoft.QLinearLeakyRelu",
       [](Node& node) { return quantized_unary(node, "LeakyRelu"); }},
      {"com.microsoft.QLinearMul", [](Node& node) { return quantized_binary(node, "Mul"); }},
      {"com.microsoft.QLinearSigmoid", [](Node& node) { return quantized_unary(node, "Sigmoid"); }},
      {"com.microsoft.QLinearSoftmax", quantized_softmax},
  };
}

}  // namespace clnn
