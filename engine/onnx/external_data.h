#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace clnn {

// The bytes of a tensor that lies in a side file of `model`. `keys` is its external_data. Throws
// Error if that file is outside the model's folder, missing or too short.
std::string read_external_data(const std::filesystem::path& model,
                               const std::map<std::string, std::string>& keys, size_t size_bytes);

}  // namespace clnn
