#include "tests/support/onnx_builder.h"

#include "engine/base/files.h"
#include "engine/onnx.pb.h"

namespace clnn::test {
namespace {

int onnx_code(DataType type) {
  // In the order of DataType.
  constexpr int kCodes[] = {1, 10, 11, 3, 2, 5, 4, 6, 12, 7, 13, 9};
  return kCodes[static_cast<int>(type)];
}

void fill(onnx::TensorProto& proto, const OnnxTensor& tensor) {
  proto.set_data_type(onnx_code(tensor.type));
  for (const int64_t extent : tensor.values->shape()) proto.add_dims(extent);
  const std::vector<std::byte> bytes = tensor.values->to_bytes(tensor.type);
  proto.set_raw_data(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
}

void fill(onnx::ValueInfoProto& proto, const OnnxPort& port) {
  proto.set_name(port.name);
  auto& tensor = *proto.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(onnx_code(port.type));
  for (const int64_t extent : port.shape) {
    auto& dimension = *tensor.mutable_shape()->add_dim();
    extent == kDynamicExtent ? dimension.set_dim_param("any") : dimension.set_dim_value(extent);
  }
}

void fill(onnx::AttributeProto& proto, const OnnxAttribute& attribute) {
  if (const auto* integer = std::get_if<int64_t>(&attribute)) {
    proto.set_type(onnx::AttributeProto::INT);
    proto.set_i(*integer);
  } else if (const auto* real = std::get_if<float>(&attribute)) {
    proto.set_type(onnx::AttributeProto::FLOAT);
    proto.set_f(*real);
  } else if (const auto* text = std::get_if<std::string>(&attribute)) {
    proto.set_type(onnx::AttributeProto::STRING);
    proto.set_s(*text);
  } else {
    proto.set_type(onnx::AttributeProto::INTS);
    for (const int64_t each : std::get<Shape>(attribute)) proto.add_ints(each);
  }
}

}  // namespace

std::string OnnxBuilder::input(const std::string& name, const Shape& shape, DataType type) {
  model_.inputs.push_back({name, type, shape});
  return name;
}

std::string OnnxBuilder::constant(HostTensor tensor) {
  std::string name = "weights" + std::to_string(model_.initializers.size());
  const DataType type = tensor.numeric() == Numeric::real ? DataType::f32 : DataType::i64;
  model_.initializers[name] = {std::make_shared<HostTensor>(std::move(tensor)), type};
  return name;
}

std::string OnnxBuilder::reals(const Shape& shape, std::vector<float> values) {
  return constant(HostTensor::of_reals(shape, std::move(values)));
}

std::string OnnxBuilder::integers(const Shape& values) {
  return constant(HostTensor::of_integers({std::ssize(values)}, values));
}

std::string OnnxBuilder::node(const std::string& type, const std::vector<std::string>& inputs,
                              const std::map<std::string, OnnxAttribute>& attributes) {
  std::string name = "node" + std::to_string(model_.nodes.size());
  model_.nodes.push_back({name, type, inputs, {name}, attributes});
  return name;
}

void OnnxBuilder::output(const std::string& value, DataType type) {
  model_.outputs.push_back({value, type});
}

void OnnxBuilder::save(const std::filesystem::path& path) const {
  onnx::ModelProto proto;
  proto.set_ir_version(8);
  proto.add_opset_import()->set_version(model_.opset);
  for (const auto& [key, value] : model_.metadata) {
    auto& entry = *proto.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  onnx::GraphProto& graph = *proto.mutable_graph();
  for (const OnnxPort& port : model_.inputs) fill(*graph.add_input(), port);
  for (const OnnxPort& port : model_.outputs) fill(*graph.add_output(), port);
  for (const auto& [name, tensor] : model_.initializers) {
    onnx::TensorProto& initializer = *graph.add_initializer();
    initializer.set_name(name);
    fill(initializer, tensor);
  }
  for (const OnnxNode& node : model_.nodes) {
    onnx::NodeProto& added = *graph.add_node();
    added.set_name(node.name);
    added.set_op_type(node.type);
    for (const std::string& input : node.inputs) added.add_input(input);
    for (const std::string& output : node.outputs) added.add_output(output);
    for (const auto& [name, value] : node.attributes) {
      onnx::AttributeProto& attribute = *added.add_attribute();
      attribute.set_name(name);
      fill(attribute, value);
    }
  }
  write_file(path, proto.SerializeAsString());
}

}  // namespace clnn::test
