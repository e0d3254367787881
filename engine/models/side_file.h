#pragma once

#include <filesystem>

#include "clnn/model_description.hpp"

// The project's own description of a model, as docs/models.md gives it.

namespace clnn {

// MODEL.clnn.json for MODEL.onnx. It need not exist.
std::filesystem::path side_file_path(const std::filesystem::path& model);

// Puts what the text says over what `side_file` holds. Throws Error with the key at fault.
void parse_side_file(std::string_view text, SideFile& side_file);

// The property `inputs`: NAME=VALUE with commas between, or the side file's JSON object. A value is
// a number, a list of them, or the name of an output. Throws Error.
InputRoles parse_input_roles(std::string_view text);

// As parse_side_file(), from the file beside the model. False if there is none.
bool read_side_file(const std::filesystem::path& model, SideFile& side_file);

}  // namespace clnn
