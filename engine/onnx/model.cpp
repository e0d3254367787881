#include "engine/onnx/model.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <fstream>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/onnx.pb.h"

namespace clnn {
namespace {

namespace fs = std::filesystem;

// Protobuf's own limit. Larger models keep their weights in side files.
constexpr uintmax_t kMaxFileBytes = (uintmax_t{1} << 31) - 1;

void refuse_other_formats(std::string_view bytes) {
  require(!bytes.empty(), "the file is empty; download or export it again");
  require(!bytes.starts_with("version https://git-lfs"),
          "it is a Git LFS pointer, not the model; run `git lfs pull` in its repository");
  require(!bytes.starts_with("PK\x03\x04") && !bytes.starts_with("\x80\x02"),
          "it is a zip archive or a pickle, such as a PyTorch checkpoint; export it to ONNX first");
  const size_t text = bytes.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  require(text == std::string_view::npos || bytes[text] != '<',
          "it is a web page or XML, not ONNX; download the raw .onnx file");
  require(bytes.size() < 10 || bytes.substr(8, 2) != "{\"",
          "it is a safetensors file, which holds weights but no graph; export the model to ONNX");
  require(bytes.size() < 8 || bytes.substr(4, 4) != "TFL3",
          "it is a TensorFlow Lite model; convert it to ONNX first");
}

std::string read_external_data(const onnx::TensorProto& tensor, const fs::path& folder,
                               size_t size_bytes) {
  fs::path location;
  int64_t offset = 0;
  for (const auto& entry : tensor.external_data()) {
    const std::string& value = entry.value();
    if (entry.key() == "location") location = fs::path(value).lexically_normal();
    if (entry.key() == "offset") std::from_chars(value.data(), value.data() + value.size(), offset);
  }
  require(location.is_relative() && !location.empty() && *location.begin() != "..",
          "its weights are in \"{}\", outside the model's folder", location.string());
  std::error_code error;
  const uintmax_t available = fs::file_size(folder / location, error);
  require(!error, "its weights file \"{}\" cannot be read ({}); copy it next to the model",
          location.string(), error.message());
  const bool whole = offset >= 0 && offset + size_bytes <= available;
  std::string bytes(whole ? size_bytes : 0, '\0');
  std::ifstream file(folder / location, std::ios::binary);
  require(whole && file.seekg(offset).read(bytes.data(), std::ssize(bytes)),
          "its weights file \"{}\" is truncated; download it again", location.string());
  return bytes;
}

HostTensor values_of(const onnx::TensorProto& tensor, DataType type, const fs::path& folder) {
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  const auto from_bytes = [&](const auto& elements) {
    return HostTensor::from_bytes(shape, type, std::as_bytes(std::span(elements)));
  };
  const auto reals = [&](const auto& field) {
    return HostTensor::of_reals(shape, {field.begin(), field.end()});
  };
  const auto integers = [&](const auto& field) {
    return HostTensor::of_integers(shape, {field.begin(), field.end()});
  };
  if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
    return from_bytes(read_external_data(tensor, folder, element_count(shape) * size_of(type)));
  }
  if (tensor.has_raw_data()) return from_bytes(tensor.raw_data());
  switch (type) {
    case DataType::f32: return reals(tensor.float_data());
    case DataType::f64: return reals(tensor.double_data());
    case DataType::f16:
      return from_bytes(
          std::vector<uint16_t>(tensor.int32_data().begin(), tensor.int32_data().end()));
    case DataType::i64: return integers(tensor.int64_data());
    case DataType::u32:
    case DataType::u64: return integers(tensor.uint64_data());
    default: return integers(tensor.int32_data());
  }
}

OnnxTensor convert(const onnx::TensorProto& tensor, const fs::path& folder) {
  return with_context(fmt::format("tensor \"{}\"", tensor.name()), [&] {
    const DataType type = data_type_from_onnx(tensor.data_type());
    return OnnxTensor{std::make_shared<HostTensor>(values_of(tensor, type, folder)), type};
  });
}

OnnxAttribute convert(const onnx::AttributeProto& attribute, const fs::path& folder) {
  switch (attribute.type()) {
    case onnx::AttributeProto::INT: return attribute.i();
    case onnx::AttributeProto::FLOAT: return attribute.f();
    case onnx::AttributeProto::STRING: return attribute.s();
    case onnx::AttributeProto::INTS: return Shape(attribute.ints().begin(), attribute.ints().end());
    case onnx::AttributeProto::FLOATS:
      return std::vector<float>(attribute.floats().begin(), attribute.floats().end());
    case onnx::AttributeProto::STRINGS:
      return std::vector<std::string>(attribute.strings().begin(), attribute.strings().end());
    case onnx::AttributeProto::TENSOR: return convert(attribute.t(), folder);
    default: return {};
  }
}

OnnxPort convert(const onnx::ValueInfoProto& info) {
  require(info.type().has_tensor_type(), "\"{}\" is not a tensor", info.name());
  const auto& tensor = info.type().tensor_type();
  OnnxPort port{info.name(), data_type_from_onnx(tensor.elem_type())};
  for (const auto& extent : tensor.shape().dim()) {
    const bool known = extent.has_dim_value() && extent.dim_value() >= 0;
    port.shape.push_back(known ? extent.dim_value() : kDynamicExtent);
  }
  return port;
}

bool is_default_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

OnnxNode convert(const onnx::NodeProto& proto, const fs::path& folder) {
  OnnxNode node{
      proto.name(),
      is_default_domain(proto.domain()) ? proto.op_type() : proto.domain() + "." + proto.op_type(),
      {proto.input().begin(), proto.input().end()},
      {proto.output().begin(), proto.output().end()}};
  if (node.name.empty() && !node.outputs.empty()) node.name = node.outputs[0];
  for (const auto& attribute : proto.attribute()) {
    node.attributes[attribute.name()] = convert(attribute, folder);
  }
  return node;
}

onnx::ModelProto parse_model(const fs::path& path) {
  std::error_code error;
  require(fs::exists(path, error), "the file does not exist; check the path");
  require(!fs::is_directory(path, error), "it is a folder; name the .onnx file in it");
  require(fs::file_size(path, error) <= kMaxFileBytes || error,
          "it is past ONNX's limit of 2 GiB; save its weights as external data");
  const std::string bytes = read_file(path);
  refuse_other_formats(bytes);
  onnx::ModelProto model;
  // The opsets are stored after the graph, so a cut that happens to parse still lacks them.
  if (!model.ParseFromString(bytes) || !model.has_graph() || model.opset_import().empty()) {
    constexpr char kIrVersionTag = 0x08;
    require(bytes[0] != kIrVersionTag,
            "the file is truncated or damaged after at most {} bytes; download it again",
            bytes.size());
    fail("it is not an ONNX file; export the model to ONNX");
  }
  return model;
}

OnnxModel convert(onnx::ModelProto proto, const fs::path& folder) {
  OnnxModel model{proto.producer_name()};
  for (const auto& opset : proto.opset_import()) {
    if (is_default_domain(opset.domain())) model.opset = opset.version();
  }
  for (const auto& entry : proto.metadata_props()) model.metadata[entry.key()] = entry.value();
  for (auto& tensor : *proto.mutable_graph()->mutable_initializer()) {
    model.initializers[tensor.name()] = convert(tensor, folder);
    onnx::TensorProto().Swap(&tensor);  // So that the weights are never all held twice.
  }
  for (const auto& input : proto.graph().input()) {
    if (!model.initializers.contains(input.name())) model.inputs.push_back(convert(input));
  }
  for (const auto& output : proto.graph().output()) model.outputs.push_back(convert(output));
  for (const auto& node : proto.graph().node()) model.nodes.push_back(convert(node, folder));
  require(!model.outputs.empty(), "its graph has no outputs; export it again");
  return model;
}

}  // namespace

DataType data_type_from_onnx(int64_t code) {
  switch (code) {
    case onnx::TensorProto::FLOAT: return DataType::f32;
    case onnx::TensorProto::FLOAT16: return DataType::f16;
    case onnx::TensorProto::DOUBLE: return DataType::f64;
    case onnx::TensorProto::INT8: return DataType::i8;
    case onnx::TensorProto::UINT8: return DataType::u8;
    case onnx::TensorProto::INT16: return DataType::i16;
    case onnx::TensorProto::UINT16: return DataType::u16;
    case onnx::TensorProto::INT32: return DataType::i32;
    case onnx::TensorProto::UINT32: return DataType::u32;
    case onnx::TensorProto::INT64: return DataType::i64;
    case onnx::TensorProto::UINT64: return DataType::u64;
    case onnx::TensorProto::BOOL: return DataType::boolean;
    default: fail("ONNX data type {} is not supported; export in float32 or float16", code);
  }
}

OnnxModel read_onnx_model(const fs::path& path) {
  return with_context(fmt::format("cannot read the model {}", path.string()),
                      [&] { return convert(parse_model(path), path.parent_path()); });
}

OnnxTensor read_onnx_tensor(const fs::path& path) {
  return with_context(path.string(), [&] {
    onnx::TensorProto tensor;
    require(tensor.ParseFromString(read_file(path)), "it is not an ONNX tensor");
    return convert(tensor, path.parent_path());
  });
}

}  // namespace clnn
