#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clnn/graph.hpp"
#include "engine/base/data_type.h"
#include "engine/base/error.h"
#include "engine/base/shape.h"
#include "engine/onnx/model.h"
#include "engine/onnx/transposed_weights.h"

namespace clnn {

// How much is in use of the one axis that has this extent.
struct Length {
  Value used;
  int64_t extent = 0;
};

struct TypedValue {
  Value value;
  DataType type;
  std::optional<Length> length;
  // If set, `value` holds the real numbers that the file's 8-bit integers stand for.
  std::optional<Quantization> grid;

  // As the file has it.
  Value plain() const;
};

// One ONNX node, as the function that lowers it sees it. Every accessor throws Error where the
// file lacks what is asked for.
class NodeContext {
 public:
  NodeContext(const OnnxNode& node, int64_t opset, Topology& topology,
              std::vector<std::optional<TypedValue>> inputs,
              const TransposedWeights* transposed = nullptr)
      : node_(node),
        opset_(opset),
        topology_(topology),
        inputs_(std::move(inputs)),
        transposed_(transposed) {}

  const OnnxNode& node() const { return node_; }
  int64_t opset() const { return opset_; }
  size_t output_count() const { return node_.outputs.size(); }
  bool wants_output(size_t number) const {
    return number < output_count() && !node_.outputs[number].empty();
  }

  bool has_input(size_t number) const { return number < inputs_.size() && inputs_[number]; }
  Value input(size_t number) const { return typed_input(number).plain(); }
  const TypedValue& typed_input(size_t number) const;
  // For an operator that we compute only in floating point.
  Value real_input(size_t number) const;
  // That input's transpose, if it is weights that have been transposed ahead.
  std::optional<Value> transposed_input(size_t number) const;
  DataType input_type(size_t number) const { return typed_input(number).type; }
  std::vector<Value> inputs() const;
  // An input that must be known when the model is built.
  const HostTensor& constant(size_t number) const;
  Value make_constant(const OnnxTensor& tensor) const;
  Value make_constant(HostTensor tensor) const;
  // Call it before making a constant whose size the file dictates.
  void count_folding(const Shape& shape) const { topology_.count_folding(shape); }

  bool has(const std::string& name) const { return node_.attributes.contains(name); }
  template <typename Type>
  const Type& attribute(const std::string& name) const {
    require(has(name), "the attribute {} is missing", name);
    const auto* value = std::get_if<Type>(&node_.attributes.at(name));
    if (value == nullptr) fail("the attribute {} has the wrong type", name);
    return *value;
  }
  template <typename Type>
  Type attribute(const std::string& name, Type otherwise) const {
    return has(name) ? attribute<Type>(name) : otherwise;
  }
  int64_t integer(const std::string& name, int64_t otherwise) const {
    return attribute(name, otherwise);
  }
  bool flag(const std::string& name, bool otherwise = false) const {
    return integer(name, otherwise ? 1 : 0) != 0;
  }
  double real(const std::string& name, float otherwise) const { return attribute(name, otherwise); }
  // A text that must be one of `values`. The first is the default.
  std::string_view choice(const std::string& name,
                          std::initializer_list<std::string_view> values) const;
  // The attribute `axis`, counted from the front of input 0.
  size_t axis(int64_t otherwise) const;
  // Later opsets moved many attributes to inputs. These read whichever the node has.
  std::optional<Shape> integers(const std::string& name, size_t input_number) const;
  std::optional<double> scalar(const std::string& name, size_t input_number) const;

  // Without it, a result has input 0's type where that fits, else f32 or i64.
  void set_output_type(DataType type, size_t number = 0) { output_types_[number] = type; }
  void set_output_grid(const Quantization& grid) { output_grid_ = grid; }
  void set_output_length(Length length) { output_length_ = length; }
  // For a node that would move the unused entries of this axis of input 0 among the others.
  void require_fixed_length(size_t axis) const;
  // A length that depends on the data passes from the inputs to the output.
  TypedValue typed_output(size_t number, const Value& output) const;

  // The same node on the real numbers that its quantised inputs stand for.
  NodeContext on_reals() const;
  // What another operator gives for these inputs, with this node's attributes over `defaults`.
  Value lower_as(const std::string& type, const std::vector<Value>& inputs,
                 const std::map<std::string, OnnxAttribute>& defaults = {}) const;

 private:
  DataType output_type(size_t number, const Value& output) const;

  const OnnxNode& node_;
  int64_t opset_;
  Topology& topology_;
  std::vector<std::optional<TypedValue>> inputs_;
  const TransposedWeights* transposed_;
  std::map<size_t, DataType> output_types_;
  std::optional<Length> output_length_;
  std::optional<Quantization> output_grid_;
};

// A negative axis counts from the end.
size_t normalize_axis(int64_t axis, size_t rank);

// What a lowering returns: most operators have one output.
struct Outputs {
  Outputs(Value only) : values{only} {}                        // NOLINT(*-explicit-constructor)
  Outputs(std::vector<Value> all) : values(std::move(all)) {}  // NOLINT(*-explicit-constructor)
  std::vector<Value> values;
};

using Lowerings = std::map<std::string, Outputs (*)(NodeContext&)>;

Lowerings arithmetic_lowerings();
Lowerings early_lowerings();
Lowerings filter_lowerings();
Lowerings fused_lowerings();
Lowerings matrix_lowerings();
Lowerings quantized_lowerings();
Lowerings reduction_lowerings();
Lowerings sampling_lowerings();
Lowerings shape_lowerings();
Lowerings suppression_lowerings();
// All of the above.
const Lowerings& lowerings();

// The outputs of a node that is not in the file. The first input must be there.
std::vector<Value> lower_alone(const OnnxNode& node, int64_t opset,
                               const std::vector<std::optional<Value>>& inputs);

Outputs lower_einsum(NodeContext& node);
// For a node that only moves or picks quantised values. Nothing for any other.
std::optional<Outputs> lower_on_grid(NodeContext& node);

// The least and the greatest value of a truth value, or an integer type of 8 or 16 bits.
std::pair<double, double> narrow_integer_range(DataType type);
// Clamps to that range, if `type` is one of those.
Value saturate(Value x, DataType type);

// A one-dimensional `values`, shaped to broadcast along one axis of a tensor of `rank`.
Value along_axis(Value values, size_t axis, size_t rank);

}  // namespace clnn
