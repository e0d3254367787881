#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/base/host_tensor.h"

// An ONNX file in plain structs, so that only model.cpp knows protobuf.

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

// A file that holds one TensorProto, as in ONNX's test data.
OnnxTensor read_onnx_tensor(const std::filesystem::path& path);

// For a TensorProto.DataType. Throws Error for the types that the engine lacks.
DataType data_type_from_onnx(int64_t code);

}  // namespace clnn
