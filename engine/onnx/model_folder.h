#pragma once

#include <filesystem>

namespace clnn {

// The path itself, or for a folder such as one of Hugging Face's, its model.onnx or onnx/model.onnx
// or else its only ONNX file. Throws Error if there is none, or a choice.
std::filesystem::path onnx_file_of(const std::filesystem::path& model);

}  // namespace clnn
