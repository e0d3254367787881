#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace clnn {

// Both throw Error with the system's reason; the caller says which file it was and what for.
std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace clnn
