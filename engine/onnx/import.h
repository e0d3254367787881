#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "engine/graph/topology.h"
#include "engine/onnx/model.h"

namespace clnn {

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
