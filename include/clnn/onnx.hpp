#pragma once

// ONNX files as plain structs, and their import.

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "clnn/graph.hpp"

#pragma GCC visibility push(default)

namespace clnn {

struct OnnxTensor {
  std::shared_ptr<const HostTensor> values;
  DataType type = DataType::f32;
};

using OnnxAttribute = std::variant<std::monostate, int64_t, float, std::string, Shape,
                                   std::vector<float>, std::vector<std::string>, OnnxTensor>;

struct OnnxNode {
  std::string name;
  std::string type;  // "domain.Operator" outside the default domain.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, OnnxAttribute> attributes;
};

constexpr int64_t kDynamicExtent = -1;

struct OnnxPort {
  std::string name;
  DataType type = DataType::f32;
  Shape shape;
};

struct OnnxModel {
  std::string producer;
  int64_t opset = 0;
  std::map<std::string, std::string> metadata;
  std::vector<OnnxPort> inputs;  // Without the weights that old exporters list as inputs.
  std::vector<OnnxPort> outputs;
  std::map<std::string, OnnxTensor> initializers;
  std::vector<OnnxNode> nodes;
};

// Throws Error, with the path and what the file seems to be, unless it is a whole ONNX model.
// External weights are read only from the model's folder.
OnnxModel read_onnx_model(const std::filesystem::path& path);

// By input name: its shape, or a value that makes it a constant of the network. An input that is
// left out keeps the file's shape, with 1 for a dynamic first extent.
using InputBindings = std::map<std::string, std::variant<Shape, HostTensor>>;

// The type of a custom operator's one output. Null gives that of its first input.
using ShapeRule =
    std::function<TensorType(const std::vector<TensorType>& inputs, const OnnxNode& node)>;
// The operators that the application has kernels for, by OnnxNode::type. They win over ours.
using CustomOperators = std::map<std::string, ShapeRule>;

// Lowers the model to primitives; opset differences end here. Throws Error with the node's name.
Topology import_onnx(const OnnxModel& model, const InputBindings& bindings = {},
                     const CustomOperators& custom = {});

// The names of the nodes that use each operator that import_onnx lacks.
std::map<std::string, std::vector<std::string>> unsupported_operators(
    const OnnxModel& model, const CustomOperators& custom = {});
// Throws Error that names them all, if there are any.
void refuse_unsupported_operators(const OnnxModel& model, const CustomOperators& custom = {});

std::vector<std::string> supported_operators();

}  // namespace clnn

#pragma GCC visibility pop
