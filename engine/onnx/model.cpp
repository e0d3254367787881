#include "engine/onnx/model.h"

#include <bit>
#include <fstream>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/parallel.h"
#include "engine/onnx.pb.h"
#include "engine/onnx/external_data.h"
#include "engine/onnx/file_outline.h"
#include "engine/onnx/foreign_files.h"
#include "engine/onnx/model_folder.h"
#include "engine/onnx/node_order.h"

namespace clnn {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "ONNX stores tensors little-endian");

// Protobuf's own limit. Larger models keep their weights in side files.
constexpr uintmax_t kMaxFileBytes = (uintmax_t{1} << 31) - 1;
constexpr int64_t kMaxWeights = int64_t{1} << 31;
constexpr size_t kMaxNodes = 50'000;

Shape shape_of(const onnx::TensorProto& tensor) {
  return {tensor.dims().begin(), tensor.dims().end()};
}

HostTensor values_of(const onnx::TensorProto& tensor, DataType type, const fs::path& file) {
  const Shape shape = shape_of(tensor);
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
    std::map<std::string, std::string> keys;
    for (const auto& entry : tensor.external_data()) keys[entry.key()] = entry.value();
    return from_bytes(read_external_data(file, keys, element_count(shape) * size_of(type)));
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

OnnxTensor convert(const onnx::TensorProto& tensor, const fs::path& file) {
  return with_context(fmt::format("tensor \"{}\"", tensor.name()), [&] {
    const DataType type = data_type_from_onnx(tensor.data_type());
    return OnnxTensor{std::make_shared<HostTensor>(values_of(tensor, type, file)), type};
  });
}

OnnxAttribute convert(const onnx::AttributeProto& attribute, const fs::path& file) {
  switch (attribute.type()) {
    case onnx::AttributeProto::INT: return attribute.i();
    case onnx::AttributeProto::FLOAT: return attribute.f();
    case onnx::AttributeProto::STRING: return attribute.s();
    case onnx::AttributeProto::INTS: return Shape(attribute.ints().begin(), attribute.ints().end());
    case onnx::AttributeProto::FLOATS:
      return std::vector<float>(attribute.floats().begin(), attribute.floats().end());
    case onnx::AttributeProto::STRINGS:
      return std::vector<std::string>(attribute.strings().begin(), attribute.strings().end());
    case onnx::AttributeProto::TENSOR: return convert(attribute.t(), file);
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

OnnxNode convert(const onnx::NodeProto& proto, const fs::path& file) {
  OnnxNode node{
      proto.name(),
      is_default_domain(proto.domain()) ? proto.op_type() : proto.domain() + "." + proto.op_type(),
      {proto.input().begin(), proto.input().end()},
      {proto.output().begin(), proto.output().end()}};
  if (node.name.empty() && !node.outputs.empty()) node.name = node.outputs[0];
  for (const auto& attribute : proto.attribute()) {
    node.attributes[attribute.name()] = convert(attribute, file);
  }
  return node;
}

[[noreturn]] void refuse_damaged(const fs::path& path) {
  constexpr char kIrVersionTag = 0x08;
  require(!read_start(path, 1).starts_with(kIrVersionTag),
          "the file is truncated or damaged after at most {} bytes; download it again",
          fs::file_size(path));
  fail("it is not an ONNX file; export the model to ONNX");
}

struct ParsedModel {
  onnx::ModelProto proto;
  std::vector<FileOutline::Extent> large_weights;
};

ParsedModel parse_model(const fs::path& path) {
  std::error_code error;
  require(fs::exists(path, error), "the file does not exist; check the path");
  require(fs::is_regular_file(path, error), "it is not a regular file");
  refuse_foreign_model(path);
  require(fs::file_size(path, error) <= kMaxFileBytes,
          "it is past ONNX's limit of 2 GiB; save its weights as external data");
  const std::optional<FileOutline> outline = read_outline(path);
  if (!outline || !outline->graph) refuse_damaged(path);
  // Parsed nodes take far more memory than their bytes.
  require(outline->nodes <= kMaxNodes, "it has {} nodes, and the limit is {}", outline->nodes,
          kMaxNodes);
  ParsedModel model{.large_weights = outline->weights};
  // The opsets are stored after the graph, so a cut that happens to parse still lacks them.
  if (!model.proto.ParseFromString(outline->model) || model.proto.opset_import().empty() ||
      !model.proto.mutable_graph()->ParseFromString(outline->graph.value()))
    refuse_damaged(path);
  return model;
}

void add_large_weights(OnnxModel& model, std::span<const FileOutline::Extent> extents,
                       const fs::path& file) {
  std::vector<std::pair<std::string, OnnxTensor>> tensors(extents.size());
  for_each_in_parallel(extents.size(), host_threads(), [&](size_t i) {
    onnx::TensorProto tensor;
    {
      const auto bytes = std::make_unique_for_overwrite<char[]>(extents[i].size);
      std::ifstream stream(file, std::ios::binary);
      if (!stream.seekg(extents[i].start).read(bytes.get(), extents[i].size) ||
          !tensor.ParseFromArray(bytes.get(), extents[i].size) ||
          tensor.data_location() == onnx::TensorProto::EXTERNAL)
        refuse_damaged(file);
    }
    tensors[i] = {tensor.name(), convert(tensor, file)};
  });
  for (auto& [name, tensor] : tensors) model.initializers[name] = std::move(tensor);
}

OnnxModel convert(ParsedModel parsed, const fs::path& file) {
  onnx::ModelProto& proto = parsed.proto;
  OnnxModel model{proto.producer_name()};
  for (const auto& opset : proto.opset_import()) {
    if (is_default_domain(opset.domain())) model.opset = opset.version();
  }
  for (const auto& entry : proto.metadata_props()) model.metadata[entry.key()] = entry.value();
  require(proto.graph().sparse_initializer().empty(),
          "sparse weights are not supported; export it with dense ones");
  int64_t weights = 0;
  for (const auto& tensor : proto.graph().initializer()) weights += element_count(shape_of(tensor));
  require(weights <= kMaxWeights, "it has {} weights, and the limit is {}", weights, kMaxWeights);
  for (auto& tensor : *proto.mutable_graph()->mutable_initializer()) {
    model.initializers[tensor.name()] = convert(tensor, file);
    onnx::TensorProto().Swap(&tensor);  // So that the weights are never all held twice.
  }
  add_large_weights(model, parsed.large_weights, file);
  for (const auto& input : proto.graph().input()) {
    if (!model.initializers.contains(input.name())) model.inputs.push_back(convert(input));
  }
  for (const auto& output : proto.graph().output()) model.outputs.push_back(convert(output));
  for (const auto& node : proto.graph().node()) model.nodes.push_back(convert(node, file));
  model.nodes = in_running_order(std::move(model.nodes));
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
  const fs::path file = onnx_file_of(path);
  return with_context(fmt::format("cannot read the model {}", file.string()),
                      [&] { return convert(parse_model(file), file); });
}

OnnxTensor read_onnx_tensor(const fs::path& path) {
  return with_context(path.string(), [&] {
    onnx::TensorProto tensor;
    require(tensor.ParseFromString(read_file(path)), "it is not an ONNX tensor");
    return convert(tensor, path);
  });
}

}  // namespace clnn
