#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace clnn {

// An ONNX file without its large weights, which can then be read side by side.
struct FileOutline {
  struct Extent {
    int start = 0;
    int size = 0;
  };

  std::string model;                 // A ModelProto with no graph.
  std::optional<std::string> graph;  // A GraphProto.
  std::vector<Extent> weights;       // Where the graph's other TensorProtos lie in the file.
  size_t nodes = 0;
};

// Nothing if the file is no whole protobuf message. It must be under 2 GiB.
std::optional<FileOutline> read_outline(const std::filesystem::path& path);

}  // namespace clnn
