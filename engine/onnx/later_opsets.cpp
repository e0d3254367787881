#include "engine/onnx/later_opsets.h"

#include <algorithm>
#include <limits>
#include <string_view>

#include "engine/base/error.h"

namespace clnn {
namespace {

// All that some operators have taken in any opset. The names are separated by spaces.
struct Signature {
  std::string_view operators;
  size_t most_inputs = 1;
  std::string_view attributes;
};

constexpr size_t kAny = std::numeric_limits<size_t>::max();

// The others take one input and no attributes.
constexpr Signature kSignatures[] = {
    {"Add And Div Equal Expand Greater GreaterOrEqual Less LessOrEqual MatMul Mul Or PRelu Pow Sub "
     "Tile Xor",
     2, ""},
    {"ArgMax ArgMin", 1, "axis keepdims select_last_index"},
    {"AveragePool", 1, "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"},
    {"BatchNormalization", 5, "epsilon momentum spatial training_mode"},
    {"Cast", 1, "round_mode saturate to"},
    {"CastLike", 2, "round_mode saturate"},
    {"Celu Elu LeakyRelu Swish ThresholdedRelu", 1, "alpha"},
    {"Clip", 3, "max min"},
    {"Concat", kAny, "axis"},
    {"Constant", 0,
     "sparse_value value value_float value_floats value_int value_ints value_string value_strings"},
    {"ConstantOfShape", 1, "value"},
    {"Conv", 3, "auto_pad dilations group kernel_shape pads strides"},
    {"ConvInteger", 4, "auto_pad dilations group kernel_shape pads strides"},
    {"ConvTranspose", 3,
     "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
    {"CumSum", 2, "exclusive reverse"},
    {"DepthToSpace SpaceToDepth", 1, "blocksize mode"},
    {"DequantizeLinear", 3, "axis block_size output_dtype"},
    {"Dropout", 3, "ratio seed"},
    {"Einsum", kAny, "equation"},
    {"Flatten LogSoftmax Softmax", 1, "axis"},
    {"GRU", 6,
     "activation_alpha activation_beta activations clip direction hidden_size layout "
     "linear_before_reset"},
    {"Gather GatherElements", 2, "axis"},
    {"GatherND", 2, "batch_dims"},
    {"Gelu", 1, "approximate"},
    {"Gemm", 3, "alpha beta transA transB"},
    {"GridSample", 2, "align_corners mode padding_mode"},
    {"GroupNormalization", 3, "epsilon num_groups stash_type"},
    {"HardSigmoid", 1, "alpha beta"},
    {"InstanceNormalization", 3, "epsilon"},
    {"LRN", 1, "alpha beta bias size"},
    {"LSTM", 8,
     "activation_alpha activation_beta activations clip direction hidden_size input_forget layout"},
    {"LayerNormalization", 3, "axis epsilon stash_type"},
    {"MatMulInteger", 4, ""},
    {"Max Mean Min Sum", kAny, ""},
    {"MaxPool", 1, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
    {"Mod", 2, "fmod"},
    {"NonMaxSuppression", 5, "center_point_box"},
    {"Pad", 4, "mode pads value"},
    {"QLinearConv", 9, "auto_pad dilations group kernel_shape pads strides"},
    {"QLinearMatMul", 8, ""},
    {"QuantizeLinear", 3, "axis block_size output_dtype precision saturate"},
    {"Range", 3, "stash_type"},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
     "ReduceSum ReduceSumSquare",
     2, "axes keepdims noop_with_empty_axes"},
    {"Reshape", 2, "allowzero"},
    {"Resize", 4,
     "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
     "extrapolation_value keep_aspect_ratio_policy mode nearest_mode"},
    {"ScatterND", 3, "reduction"},
    {"Selu", 1, "alpha gamma"},
    {"Shape", 1, "end start"},
    {"Slice", 5, "axes ends starts"},
    {"Split", 2, "axis num_outputs split"},
    {"Squeeze Unsqueeze", 2, "axes"},
    {"TopK", 2, "axis k largest sorted"},
    {"Transpose", 1, "perm"},
    {"Upsample", 2, "mode scales"},
    {"Where", 3, ""},
};

bool lists(std::string_view names, std::string_view name) {
  return fmt::format(" {} ", names).find(fmt::format(" {} ", name)) != std::string::npos;
}

}  // namespace

void refuse_later_additions(const OnnxNode& node) {
  if (node.type.find('.') != std::string::npos) return;  // Other domains have their own versions.
  const auto* found = std::ranges::find_if(
      kSignatures, [&](const Signature& each) { return lists(each.operators, node.type); });
  const Signature signature = found != std::end(kSignatures) ? *found : Signature{};
  const auto refuse = [](std::string_view kind, const std::string& name) {
    fail("its {0} \"{1}\" is newer than opset {2}; export with opset {2} or older", kind, name,
         kNewestOpset);
  };
  for (const auto& [name, value] : node.attributes) {
    // ONNX's checker leaves names with two underscores to the tools that write them.
    if (!lists(signature.attributes, name) && !name.starts_with("__")) refuse("attribute", name);
  }
  for (size_t number = signature.most_inputs; number < node.inputs.size(); ++number) {
    if (!node.inputs[number].empty()) refuse("input", node.inputs[number]);
  }
}

}  // namespace clnn
