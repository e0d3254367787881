#pragma once

#include <filesystem>

#include "clnn/model_description.hpp"

// What a model's folder on Hugging Face says: config.json, and preprocessor_config.json.

namespace clnn {

// Either text may be empty. Throws Error with the file at fault.
void parse_hub_config(std::string_view config, std::string_view preprocessor, SideFile& side_file);

// For the folder, or a file in it whose name starts with "model". Returns the last file that was
// read, or an empty path.
std::filesystem::path read_hub_config(const std::filesystem::path& model, SideFile& side_file);

}  // namespace clnn
