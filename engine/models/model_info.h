#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "clnn/model_description.hpp"

namespace clnn {

// Upstream GStreamer's description of a model.
struct ModelInfo {
  std::filesystem::path file;  // Empty if there is none.
  SideFile side_file;
  std::string group_id;
  std::map<std::string, std::string> tensor_ids;  // By output name.
};

// Reads a Hugging Face folder's files, then MODEL.onnx.modelinfo or MODEL.modelinfo, then
// MODEL.clnn.json. Throws Error, naming the file, if one is damaged.
ModelInfo read_model_info(const std::filesystem::path& path);

}  // namespace clnn
