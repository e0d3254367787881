// What ONNX Runtime's optimiser fuses, taken apart again, and the operators that early ONNX had.

#include "engine/onnx/node_context.h"

namespace clnn {
namespace {

Value activated(NodeContext& node, Value x, const std::vector<float>& parameters) {
  if (!node.has("activation")) return x;
  const std::string type(node.choice(
      "activation", {"Relu", "Clip", "Elu", "HardSigmoid", "HardSwish", "LeakyRelu", "Selu",
                     "Sigmoid", "Softplus", "Softsign", "Tanh", "ThresholdedRelu"}));
  const std::array names = type == "Clip"   ? std::array{"min", "max"}
                           : type == "Selu" ? std::array{"alpha", "gamma"}
                                            : std::array{"alpha", "beta"};
  OnnxNode activation{.type = type};
  for (size_t i = 0; i < std::min(parameters.size(), names.size()); ++i)
    activation.attributes[names[i]] = parameters[i];
  return lower_alone(activation, node.opset(), {x}).at(0);
}

std::vector<Value> first_inputs(NodeContext& node, size_t most) {
  std::vector<Value> inputs;
  while (inputs.size() < most && node.has_input(inputs.size()))
    inputs.push_back(node.input(inputs.size()));
  return inputs;
}

Outputs fused_conv(NodeContext& node) {
  Value sums = node.lower_as("Conv", first_inputs(node, 3));
  if (node.has_input(3)) sums = sums + node.input(3);
  return activated(node, sums, node.attribute("activation_params", std::vector<float>()));
}

Outputs fused_gemm(NodeContext& node) {
  std::vector<float> parameters;
  for (const char* name : {"activation_alpha", "activation_beta", "activation_gamma"}) {
    if (node.has(name)) parameters.push_back(node.attribute<float>(name));
  }
  return activated(node, node.lower_as("Gemm", first_inputs(node, 3)), parameters);
}

Outputs fused_matmul(NodeContext& node) {
  const auto operand = [&](size_t number, const std::string& letter) {
    Value x = node.input(number);
    if (x.rank() < 2) return x;
    if (node.flag("transBatch" + letter)) x = move_axis(x, 0, x.rank() - 2);
    return node.flag("trans" + letter) ? move_axis(x, x.rank() - 1, x.rank() - 2) : x;
  };
  return node.lower_as("MatMul", {operand(0, "A"), operand(1, "B")}) * node.real("alpha", 1);
}

Value gelu(NodeContext& node, const char* approximation) {
  const Value x = node.has_input(1) ? node.input(0) + node.input(1) : node.input(0);
  return node.lower_as("Gelu", {x}, {{"approximate", std::string(approximation)}});
}

Value root_mean_square_norm(NodeContext& node, Value x, Value scale, size_t axis, float epsilon) {
  Value squares = x * x;
  for (; axis < x.rank(); ++axis)
    squares = add_node(op::Reduce{op::Reduce::Kind::mean, axis}, {squares});
  return x / sqrt(squares + node.real("epsilon", epsilon)) * scale;
}

// The fourth output is the sum. The two before it are for training.
Outputs skip_norm(NodeContext& node, bool simplified) {
  constexpr float kEpsilon = 1e-12F;
  require(!node.wants_output(1) && !node.wants_output(2),
          "its outputs for training are not supported; export in eval mode");
  const size_t bias = simplified ? 3 : 4;
  Value sum = node.input(0) + node.input(1);
  if (node.has_input(bias)) sum = sum + node.input(bias);
  require(sum.rank() > 0, "its input has no axis");
  std::vector inputs{sum, node.input(2)};
  if (node.has_input(3)) inputs.push_back(node.input(3));
  const Value result =
      simplified ? root_mean_square_norm(node, sum, node.input(2), sum.rank() - 1, kEpsilon)
                 : node.lower_as("LayerNormalization", inputs, {{"epsilon", kEpsilon}});
  return std::vector{result, result, result, sum};
}

// Stored as [directions, inputs, gates], with a scale for each direction or for each gate.
Value lstm_weights(NodeContext& node, size_t number, size_t scale) {
  const Value stored = convert(node.input(number), Numeric::real);
  require(stored.rank() == 3, "its weights must have three axes");
  const auto parameter = [&](size_t which) {
    const Value values = convert(node.input(which), Numeric::real);
    return reshape(values,
                   {stored.extent(0), 1, values.size() / std::max<int64_t>(stored.extent(0), 1)});
  };
  return transpose((stored - parameter(scale + 1)) * parameter(scale), {0, 2, 1});
}

// The activations stay in floating point.
Outputs quantized_lstm(NodeContext& node) {
  std::vector<std::optional<Value>> inputs{node.input(0), lstm_weights(node, 1, 8),
                                           lstm_weights(node, 2, 10)};
  for (size_t number = 3; number < 8; ++number)
    inputs.push_back(node.has_input(number) ? std::optional(node.input(number)) : std::nullopt);
  OnnxNode plain = node.node();
  plain.type = "LSTM";
  return lower_alone(plain, node.opset(), inputs);
}

Outputs crop(NodeContext& node) {
  const Value x = node.input(0);
  const auto& border = node.attribute<Shape>("border");  // Left, top, right, bottom.
  require(x.rank() == 4 && border.size() == 4, "it needs a picture and four borders");
  const Shape size = node.attribute(
      "scale", Shape{x.extent(2) - border[1] - border[3], x.extent(3) - border[0] - border[2]});
  require(size.size() == 2 && std::ranges::min(border) >= 0 && std::ranges::min(size) > 0 &&
              size[0] <= x.extent(2) - border[1] && size[1] <= x.extent(3) - border[0],
          "its borders do not fit the picture");
  return slice(slice(x, 2, border[1], size[0]), 3, border[0], size[1]);
}

Outputs image_scaler(NodeContext& node) {
  const Value x = node.input(0) * node.real("scale", 1);
  const std::vector bias = node.attribute("bias", std::vector<float>());
  if (bias.empty()) return x;
  return x + along_axis(node.make_constant(HostTensor::of_reals({std::ssize(bias)}, bias)), 1,
                        x.rank());
}

}  // namespace

Lowerings fused_lowerings() {
  using Node = NodeContext;
  return {
      {"SimplifiedLayerNormalization",
       [](Node& node) -> Outputs {
         return root_mean_square_norm(node, node.input(0), node.input(1), node.axis(-1), 1e-5F);
       }},
      {"com.microsoft.BiasGelu", [](Node& node) -> Outputs { return gelu(node, "none"); }},
      {"com.microsoft.DynamicQuantizeLSTM", quantized_lstm},
      {"com.microsoft.FastGelu", [](Node& node) -> Outputs { return gelu(node, "tanh"); }},
      {"com.microsoft.FusedConv", fused_conv},
      {"com.microsoft.FusedGemm", fused_gemm},
      {"com.microsoft.FusedMatMul", fused_matmul},
      {"com.microsoft.Gelu", [](Node& node) -> Outputs { return gelu(node, "none"); }},
      {"com.microsoft.QuickGelu",
       [](Node& node) -> Outputs {
         return node.input(0) * sigmoid(node.input(0) * node.real("alpha", 1.702F));
       }},
      {"com.microsoft.SkipLayerNormalization", [](Node& node) { return skip_norm(node, false); }},
      {"com.microsoft.SkipSimplifiedLayerNormalization",
       [](Node& node) { return skip_norm(node, true); }},
  };
}

Lowerings early_lowerings() {
  return {
      {"Affine",
       [](NodeContext& node) -> Outputs {
         return node.input(0) * node.real("alpha", 1) + node.real("beta", 0);
       }},
      {"Crop", crop},
      {"ImageScaler", image_scaler},
  };
}

}  // namespace clnn
