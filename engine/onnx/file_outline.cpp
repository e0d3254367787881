#include "engine/onnx/file_outline.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>

#include <fstream>

#include "engine/onnx.pb.h"

namespace clnn {
namespace {

namespace io = google::protobuf::io;
using Wire = google::protobuf::internal::WireFormatLite;

constexpr int kLargeBytes = 1 << 16;

// Seeks past what is skipped.
class FileStream : public io::CopyingInputStream {
 public:
  explicit FileStream(const std::filesystem::path& path) : file_(path, std::ios::binary) {}

  int Read(void* to, int size) override {
    return static_cast<int>(file_.read(static_cast<char*>(to), size).gcount());
  }
  int Skip(int count) override { return file_.seekg(count, std::ios::cur) ? count : 0; }

 private:
  std::ifstream file_;
};

uint32_t tag_of(int field) { return Wire::MakeTag(field, Wire::WIRETYPE_LENGTH_DELIMITED); }

// `visit` takes a field's tag and the stream for the fields that are kept.
template <typename Visit>
bool copy_fields(io::CodedInputStream& input, std::string& kept, Visit visit) {
  io::StringOutputStream stream(&kept);
  io::CodedOutputStream output(&stream);
  for (uint32_t tag = input.ReadTag(); tag != 0; tag = input.ReadTag()) {
    if (!visit(tag, output)) return false;
  }
  return input.ConsumedEntireMessage();
}

bool read_graph(io::CodedInputStream& input, FileOutline& outline) {
  if (!outline.graph) outline.graph.emplace();
  return copy_fields(input, *outline.graph, [&](uint32_t tag, io::CodedOutputStream& output) {
    if (tag == tag_of(onnx::GraphProto::kNodeFieldNumber)) ++outline.nodes;
    if (tag != tag_of(onnx::GraphProto::kInitializerFieldNumber))
      return Wire::SkipField(&input, tag, &output);
    int size = 0;
    if (!input.ReadVarintSizeAsInt(&size)) return false;
    if (size >= kLargeBytes) {
      outline.weights.push_back({input.CurrentPosition(), size});
      return input.Skip(size);
    }
    std::string tensor;
    if (!input.ReadString(&tensor, size)) return false;
    Wire::WriteBytes(onnx::GraphProto::kInitializerFieldNumber, tensor, &output);
    return true;
  });
}

}  // namespace

std::optional<FileOutline> read_outline(const std::filesystem::path& path) {
  FileStream file(path);
  io::CopyingInputStreamAdaptor adaptor(&file);
  io::CodedInputStream input(&adaptor);
  std::ignore = input.PushLimit(static_cast<int>(std::filesystem::file_size(path)));
  FileOutline outline;
  const bool whole =
      copy_fields(input, outline.model, [&](uint32_t tag, io::CodedOutputStream& output) {
        if (tag != tag_of(onnx::ModelProto::kGraphFieldNumber))
          return Wire::SkipField(&input, tag, &output);
        int size = 0;
        if (!input.ReadVarintSizeAsInt(&size) || size > input.BytesUntilLimit()) return false;
        const auto outer = input.PushLimit(size);
        return read_graph(input, outline) && input.CheckEntireMessageConsumedAndPopLimit(outer);
      });
  return whole ? std::optional(std::move(outline)) : std::nullopt;
}

}  // namespace clnn
