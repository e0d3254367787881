// Operators that work on one element at a time.

#include <cmath>
#include <numbers>
#include <numeric>

#include "engine/onnx/node_context.h"

namespace clnn {
namespace {

template <Opcode opcode>
Outputs direct(NodeContext& node) {
  return compute(opcode, node.inputs());
}

// Input `left` stands on the left of the comparison.
template <Opcode opcode, size_t left = 0>
Outputs compare(NodeContext& node) {
  node.set_output_type(DataType::boolean);
  return compute(opcode, {node.input(left), node.input(1 - left)});
}

template <Opcode opcode>
Value fold_inputs(NodeContext& node) {
  const std::vector<Value> inputs = node.inputs();
  return std::accumulate(inputs.begin() + 1, inputs.end(), inputs[0],
                         [](Value a, Value b) { return compute(opcode, {a, b}); });
}

template <Opcode opcode>
Outputs variadic(NodeContext& node) {
  return fold_inputs<opcode>(node);
}

Value equal(Value a, Value b) { return compute(Opcode::equal, {a, b}); }
Value less(Value a, Value b) { return compute(Opcode::less, {a, b}); }
Value is_zero(Value x) { return equal(x, x.make_scalar(0)); }
Value where(Value condition, Value a, Value b) { return compute(Opcode::where, {condition, a, b}); }
Value abs(Value x) { return compute(Opcode::abs, {x}); }
Value clamp(Value x, double least, double most) { return min(max(x, least), most); }

// Activations are written without comparisons, so that they can join a vector epilogue.
Value leaky(Value x, Value slope) { return max(x, 0) + min(x, 0) * slope; }
Value elu(Value x, double alpha) { return max(x, 0) + (exp(min(x, 0)) - 1) * alpha; }
Value softplus(Value x) { return max(x, 0) + log(exp(-abs(x)) + 1); }

Outputs gelu(NodeContext& node) {
  const Value x = node.input(0);
  const Value gate = node.choice("approximate", {"none", "tanh"}) == "tanh"
                         ? tanh((x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi))
                         : compute(Opcode::erf, {x * (1 / std::numbers::sqrt2)});
  return x * (gate + 1) * 0.5;
}

Outputs clip(NodeContext& node) {
  Value x = node.input(0);
  if (node.has("min")) x = max(x, node.real("min", 0));
  if (node.has("max")) x = min(x, node.real("max", 0));
  if (node.has_input(1)) x = compute(Opcode::max, {x, node.input(1)});
  if (node.has_input(2)) x = compute(Opcode::min, {x, node.input(2)});
  return x;
}

Outputs power(NodeContext& node) {
  const Value base = node.input(0);
  const auto known = node.input(1).constant();
  if (known && known->size() == 1 && known->shape().size() <= base.rank()) {
    if (known->at(0) == 1) return base;
    if (known->at(0) == 2) return base * base;
    if (known->at(0) == 3) return base * base * base;
  }
  const Value result =
      compute(Opcode::pow, {convert(base, Numeric::real), convert(node.input(1), Numeric::real)});
  if (base.numeric() == Numeric::real) return result;
  const Value whole = compute(Opcode::round, {result});
  if (node.input(1).numeric() == Numeric::integer) return convert(whole, Numeric::integer);
  // A fraction is cut off, but a device's pow may fall just short of a whole result.
  const Value is_whole = less(abs(result - whole), abs(whole) * 1e-5);
  return convert(where(is_whole, whole, result), Numeric::integer);
}

// The sign is the divisor's.
Value floor_mod(Value a, Value b) {
  const Value rest = compute(Opcode::fmod, {a, b});
  const Value zero = rest.make_scalar(0);
  return where(where(less(b, zero), less(zero, rest), less(rest, zero)), rest + b, rest);
}

Outputs cast(NodeContext& node, DataType to) {
  node.set_output_type(to);
  const Value x = node.input(0);
  if (to == DataType::boolean) return is_zero(is_zero(x));
  const Value converted = convert(x, numeric_of(to));
  if (to == node.input_type(0) || numeric_of(to) == Numeric::real || size_of(to) > 2) {
    return converted;
  }
  // Narrow integers wrap around.
  const auto [least, most] = narrow_integer_range(to);
  return floor_mod(converted - least, converted.make_scalar(most - least + 1)) + least;
}

Outputs batch_normalization(NodeContext& node) {
  require(!node.flag("training_mode"), "training mode is not supported; export in eval mode");
  const Value x = node.input(0);
  const Value scale = node.input(1) / sqrt(node.input(4) + node.real("epsilon", 1e-5F));
  const Value shift = node.input(2) - node.input(3) * scale;
  if (!node.flag("spatial", true) && scale.rank() > 1) return x * scale + shift;  // Opset 7.
  return x * along_axis(scale, 1, x.rank()) + along_axis(shift, 1, x.rank());
}

Outputs dropout(NodeContext& node) {
  require(node.scalar("", 2).value_or(0) == 0,
          "training mode is not supported; export in eval mode");
  const Value x = node.input(0);
  if (!node.wants_output(1)) return x;
  node.set_output_type(DataType::boolean, 1);
  return std::vector{x, convert(x.make_filled(x.shape(), 1), Numeric::integer)};
}

}  // namespace

Lowerings arithmetic_lowerings() {
  using Node = NodeContext;
  return {
      {"Abs", direct<Opcode::abs>},
      {"Add", direct<Opcode::add>},
      {"And", direct<Opcode::min>},
      {"BatchNormalization", batch_normalization},
      {"Cast",
       [](Node& node) { return cast(node, data_type_from_onnx(node.attribute<int64_t>("to"))); }},
      {"CastLike", [](Node& node) { return cast(node, node.input_type(1)); }},
      {"Ceil", direct<Opcode::ceil>},
      {"Celu",
       [](Node& node) -> Outputs {
         const double alpha = node.real("alpha", 1);
         const Value x = node.input(0);
         return max(x, 0) + (exp(min(x, 0) * (1 / alpha)) - 1) * alpha;
       }},
      {"Clip", clip},
      {"Cos", direct<Opcode::cos>},
      {"Div", direct<Opcode::div>},
      {"Dropout", dropout},
      {"Elu", [](Node& node) -> Outputs { return elu(node.input(0), node.real("alpha", 1)); }},
      {"Equal", compare<Opcode::equal>},
      {"Erf", direct<Opcode::erf>},
      {"Exp", direct<Opcode::exp>},
      {"Floor", direct<Opcode::floor>},
      {"Gelu", gelu},
      {"Greater", compare<Opcode::less, 1>},
      {"GreaterOrEqual", compare<Opcode::less_equal, 1>},
      {"HardSigmoid",
       [](Node& node) -> Outputs {
         return clamp(node.input(0) * node.real("alpha", 0.2F) + node.real("beta", 0.5F), 0, 1);
       }},
      {"HardSwish",
       [](Node& node) -> Outputs {
         return node.input(0) * clamp(node.input(0) * (1.0 / 6) + 0.5, 0, 1);
       }},
      {"Identity", [](Node& node) -> Outputs { return node.input(0); }},
      {"IsNaN",
       [](Node& node) -> Outputs {
         node.set_output_type(DataType::boolean);
         return is_zero(equal(node.input(0), node.input(0)));
       }},
      {"LeakyRelu",
       [](Node& node) -> Outputs {
         const Value x = node.input(0);
         const double slope = node.real("alpha", 0.01F);
         return slope > 0 && slope <= 1 ? compute(Opcode::max, {x, x * slope})
                                        : leaky(x, x.make_scalar(slope));
       }},
      {"Less", compare<Opcode::less>},
      {"LessOrEqual", compare<Opcode::less_equal>},
      {"Log", direct<Opcode::log>},
      {"Max", variadic<Opcode::max>},
      {"Mean",
       [](Node& node) -> Outputs {
         return fold_inputs<Opcode::add>(node) * (1.0 / static_cast<double>(node.inputs().size()));
       }},
      {"Min", variadic<Opcode::min>},
      {"Mish", [](Node& node) -> Outputs { return node.input(0) * tanh(softplus(node.input(0))); }},
      {"Mod",
       [](Node& node) -> Outputs {
         if (node.flag("fmod")) return compute(Opcode::fmod, node.inputs());
         return floor_mod(node.input(0), node.input(1));
       }},
      {"Mul", direct<Opcode::mul>},
      {"Neg", direct<Opcode::neg>},
      {"Not", [](Node& node) -> Outputs { return is_zero(node.input(0)); }},
      {"Or", direct<Opcode::max>},
      {"PRelu", [](Node& node) -> Outputs { return leaky(node.input(0), node.input(1)); }},
      {"Pow", power},
      {"Reciprocal",
       [](Node& node) -> Outputs { return node.input(0).make_scalar(1) / node.input(0); }},
      {"Relu", [](Node& node) -> Outputs { return max(node.input(0), 0); }},
      {"Round", direct<Opcode::round>},
      {"Selu",
       [](Node& node) -> Outputs {
         return elu(node.input(0), node.real("alpha", 1.6732632F)) * node.real("gamma", 1.050701F);
       }},
      {"Sigmoid", direct<Opcode::sigmoid>},
      {"Sign", direct<Opcode::sign>},
      {"Sin", direct<Opcode::sin>},
      {"Softplus", [](Node& node) -> Outputs { return softplus(node.input(0)); }},
      {"Softsign", [](Node& node) -> Outputs { return node.input(0) / (abs(node.input(0)) + 1); }},
      {"Sqrt", direct<Opcode::sqrt>},
      {"Sub", direct<Opcode::sub>},
      {"Sum", variadic<Opcode::add>},
      {"Swish",
       [](Node& node) -> Outputs {
         return node.input(0) * sigmoid(node.input(0) * node.real("alpha", 1));
       }},
      {"Tanh", direct<Opcode::tanh>},
      {"ThresholdedRelu",
       [](Node& node) -> Outputs {
         const Value x = node.input(0);
         return where(less(x.make_scalar(node.real("alpha", 1)), x), x, x.make_scalar(0));
       }},
      {"Where",
       [](Node& node) {
         node.set_output_type(node.input_type(1));
         return direct<Opcode::where>(node);
       }},
      {"Xor", [](Node& node) -> Outputs { return is_zero(equal(node.input(0), node.input(1))); }},
  };
}

}  // namespace clnn
