#pragma once

// The primitives that every ONNX operator is lowered to. Each has one output. Pictures are NCHW
// here; how they lie in memory is decided later.

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "clnn/tensor.hpp"

#pragma GCC visibility push(default)

namespace clnn {

// In the order of the table in expression.cpp.
enum class Opcode {
  operand,
  constant,
  neg,
  abs,
  sign,
  sqrt,
  exp,
  log,
  sigmoid,
  silu,
  tanh,
  erf,
  sin,
  cos,
  floor,
  ceil,
  round,  // Halves go to even.
  to_real,
  to_integer,
  add,
  sub,
  mul,
  div,  // Integers truncate.
  pow,
  min,
  max,
  fmod,  // The sign is the dividend's.
  less,
  less_equal,
  equal,
  where,
};

std::string_view name_of(Opcode opcode);
int arity_of(Opcode opcode);

struct Instruction {
  Opcode opcode = Opcode::operand;
  Numeric numeric = Numeric::real;  // Of the result.
  std::array<int, 3> arguments{};   // Earlier instructions; for `operand`, the operand's number.
  double constant = 0;
  bool operator==(const Instruction&) const = default;
};

// Arithmetic on one element of each operand. The last instruction is the result.
class Expression {
 public:
  // Passes operand 0 through.
  static Expression identity(Numeric numeric = Numeric::real);

  // Each returns the number of an instruction, for use as an argument.
  int operand(int number, Numeric numeric);
  int constant(double value, Numeric numeric);
  // Throws Error if the arguments' number or kind does not suit the opcode.
  int apply(Opcode opcode, std::span<const int> arguments);
  // Appends `other`, with its operands replaced by the instructions `operands`.
  int inline_call(const Expression& other, std::span<const int> operands);
  // Only what `result` needs, with `result` last.
  Expression reduced_to(int result) const;

  const std::vector<Instruction>& instructions() const { return instructions_; }
  Numeric numeric() const { return instructions_.back().numeric; }
  bool is_identity() const;
  bool is_all_real() const;
  // The opcodes that compute, as "silu+add".
  std::string summary() const;

  // `scratch` is reused between calls.
  double evaluate(std::span<const double> operands, std::vector<double>& scratch) const;

  bool operator==(const Expression&) const = default;

 private:
  int append(const Instruction& instruction);

  std::vector<Instruction> instructions_;
};

}  // namespace clnn

namespace clnn::op {

struct Input {
  static constexpr std::string_view kName = "input";
  Shape shape;
  Numeric numeric = Numeric::real;
};

struct Constant {
  static constexpr std::string_view kName = "constant";
  std::shared_ptr<const HostTensor> tensor;
};

// How a filter slides along one axis.
struct Window {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  int64_t span() const { return (size - 1) * dilation + 1; }
  bool operator==(const Window&) const = default;
};

// Inputs: x, constant weights [M, C / groups, y.size, x.size], constant bias [M], then the
// epilogue's operands from number 1 on. Its operand 0 is the sum.
struct Conv {
  static constexpr std::string_view kName = "conv";
  Window y;
  Window x;
  int64_t groups = 1;
  Expression epilogue = Expression::identity();
};

// A depthwise convolution with an activation, then a pointwise one, whose inputs these are.
struct SeparableConv {
  static constexpr std::string_view kName = "separable_conv";
  Conv depthwise;  // Its epilogue has no further operands.
  std::shared_ptr<const HostTensor> filter;
  std::shared_ptr<const HostTensor> filter_bias;
  Expression epilogue = Expression::identity();
};

// x [..., K] times constant weights [M, K]. The other inputs are as for Conv.
struct Dense {
  static constexpr std::string_view kName = "dense";
  Expression epilogue = Expression::identity();
  // If set, each row of x is first brought to zero mean and unit variance, as by LayerNorm.
  std::optional<float> norm_epsilon;
};

// a [..., M, K] times b [..., K, N], with equal leading extents.
struct MatMul {
  static constexpr std::string_view kName = "matmul";
};

// softmax(scale x queries x keys' + bias) x values, for each of H heads. Inputs: queries
// [..., M, H, D], keys [..., N, H, D], values [..., N, H, E], and perhaps a bias [..., M, H, N].
struct Attention {
  static constexpr std::string_view kName = "attention";
  static constexpr size_t kBiasInput = 3;
  float scale = 1;
  // For self-attention in windows, on [W, N, H, D]. Unless it is empty, token n of window w is row
  // token_rows[w N + n] of the W x N rows of the queries, keys, values and output, but not the
  // bias.
  Shape token_rows;
};

// The first half of a squeeze-and-excitation block: constant weights [R, C] times the mean of x
// [1, C, H, W] over its pixels. The output [1, R, slices, bands] holds that as partial sums, each
// over one slice of the channels and one band of the pixels.
struct Squeeze {
  static constexpr std::string_view kName = "squeeze";
  static constexpr int64_t kMaxSliceChannels = 64;
  static constexpr int64_t kMaxHidden = 256;  // R.
  int64_t slice_channels = kMaxSliceChannels;
  int64_t bands = 1;
};

// The second half: x times gate(weights x activation(the total of the partial sums + hidden bias) +
// bias). Inputs: x, Squeeze's output, then constants: hidden bias [R], weights [C, R], bias [C].
struct Excite {
  static constexpr std::string_view kName = "excite";
  int64_t slice_channels = Squeeze::kMaxSliceChannels;
  Expression activation = Expression::identity();
  Expression gate = Expression::identity();
};

struct Pool {
  static constexpr std::string_view kName = "pool";
  enum class Kind { max, mean, mean_with_padding };
  Kind kind = Kind::max;
  Window y;
  Window x;
  bool ceil_mode = false;  // Keep a last window that runs past the padding.
};

// Every resize mode, as a weighted sum of source rows and columns. Inputs: x, then constants:
// integer sources [H', taps] and weights [H', taps] for the rows, and the same for the columns.
struct Resample {
  static constexpr std::string_view kName = "resample";
};

// Bilinear samples of x [N, C, H, W], which is zero outside, at places [N, H', W', 2]: a column and
// a row, with the pixels' centres on whole numbers. With weights [N, 1, H', W'] as a third input,
// the output [N, C, H', 1] is the weighted sum of each row of samples, as in deformable attention.
struct GridSample {
  static constexpr std::string_view kName = "grid_sample";
};

// The inputs are the expression's operands, and are broadcast.
struct Elementwise {
  static constexpr std::string_view kName = "elementwise";
  Expression expression;
};

// The axis stays, with an extent of 1. Among equal extremes the first is taken.
struct Reduce {
  static constexpr std::string_view kName = "reduce";
  enum class Kind { sum, mean, product, max, min, arg_max, arg_min };
  Kind kind = Kind::sum;
  size_t axis = 0;
};

struct Softmax {
  static constexpr std::string_view kName = "softmax";
  size_t axis = 0;
};

// The sum of constant values [extent], weighted by the softmax of x along the axis, which stays
// with an extent of 1. Detectors find a box's sides so. Inputs: x, values.
struct Expectation {
  static constexpr std::string_view kName = "expectation";
  size_t axis = 0;
};

// Zero mean and unit variance along the axis. Inputs: x, scale [extent], bias [extent].
struct LayerNorm {
  static constexpr std::string_view kName = "layer_norm";
  size_t axis = 0;
  float epsilon = 0;
};

// The indices of the `count` largest elements, largest first; ties go to the lower index.
struct TopIndices {
  static constexpr std::string_view kName = "top_indices";
  size_t axis = 0;
  int64_t count = 0;
};

// Greedy suppression of overlapping boxes. Inputs: scores [B, C, N, 1] and corners [B, C, N, 4],
// the lower two first. The output [B, C, limit, 1] holds the kept boxes' numbers, best first, then
// -1.
struct Suppress {
  static constexpr std::string_view kName = "suppress";
  int64_t limit = 0;
  float iou_threshold = 0;
  float score_threshold = 0;  // A box must be above it.
};

// Inputs: data, and indices of the output's shape that replace the index along the axis. Negative
// indices count from the end, and those out of range are clamped.
struct Gather {
  static constexpr std::string_view kName = "gather";
  size_t axis = 0;
  // The indices are then one line along the axis, which serves every line of the data.
  bool shares_indices = false;
};

struct Reshape {
  static constexpr std::string_view kName = "reshape";
  Shape shape;
};

// Output axis i is input axis order[i].
struct Transpose {
  static constexpr std::string_view kName = "transpose";
  std::vector<size_t> order;
};

struct Slice {
  static constexpr std::string_view kName = "slice";
  Shape starts;
  Shape steps;
  Shape shape;
};

struct Expand {
  static constexpr std::string_view kName = "expand";
  Shape shape;
};

struct Concat {
  static constexpr std::string_view kName = "concat";
  size_t axis = 0;
};

struct Pad {
  static constexpr std::string_view kName = "pad";
  Shape before;
  Shape after;
  double value = 0;
};

// Inputs: class scores [R, C] and factors [R, 1], both within 0..1, and a threshold [1]. Row r of
// the output [R, 2] is (factor x best score, that score's class). A row whose factor is below the
// threshold is (-1, 0), unread. The first is NaN if a value that was read is not finite.
struct BestClass {
  static constexpr std::string_view kName = "best_class";
};

// Inputs: BestClass's output, a payload [R, P] and a threshold [1]. The output [1 + R, 3 + P]
// starts with a row (count, 1 if a score was not finite), and goes on with `count` records (row,
// score, class, payload), in order, for the scores that reach the threshold. The rest is undefined.
struct KeepAbove {
  static constexpr std::string_view kName = "keep_above";
  static constexpr int64_t kPayloadColumn = 3;
};

// An operator of the application's, which only a kernel of the application's can run.
struct Custom {
  static constexpr std::string_view kName = "custom";
  std::string type;
  Shape shape;  // Of the output.
  Numeric numeric = Numeric::real;
  std::map<std::string, double> attributes;
};

}  // namespace clnn::op

namespace clnn {

using Operator =
    std::variant<op::Input, op::Constant, op::Conv, op::SeparableConv, op::Dense, op::MatMul,
                 op::Attention, op::Pool, op::Resample, op::GridSample, op::Elementwise, op::Reduce,
                 op::Softmax, op::Expectation, op::LayerNorm, op::TopIndices, op::Suppress,
                 op::Gather, op::Reshape, op::Transpose, op::Slice, op::Expand, op::Concat, op::Pad,
                 op::BestClass, op::KeepAbove, op::Custom, op::Squeeze, op::Excite>;

// Conv's and Dense's inputs before the epilogue's operands.
constexpr size_t kFirstEpilogueInput = 3;

template <typename... Ops>
bool is(const Operator& op) {
  return (std::holds_alternative<Ops>(op) || ...);
}

inline std::string_view name_of(const Operator& op) {
  return std::visit([](const auto& each) { return each.kName; }, op);
}

// As name_of, but a custom operator goes by its own type.
inline std::string_view operation_name(const Operator& op) {
  const auto* custom = std::get_if<op::Custom>(&op);
  return custom != nullptr ? std::string_view(custom->type) : name_of(op);
}

// Null for operators that have none.
inline const Expression* epilogue_of(const Operator& op) {
  if (const auto* conv = std::get_if<op::Conv>(&op)) return &conv->epilogue;
  if (const auto* separable = std::get_if<op::SeparableConv>(&op)) return &separable->epilogue;
  if (const auto* dense = std::get_if<op::Dense>(&op)) return &dense->epilogue;
  return nullptr;
}

// The axis of the channels, in the first input and the output, for the operators whose kernels
// treat a tensor as rows of channels.
inline size_t channel_axis(const Operator& op, size_t rank) {
  return is<op::Dense, op::MatMul, op::Attention>(op) ? rank - 1 : 1;
}

}  // namespace clnn

#pragma GCC visibility pop
