#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// These throw Error with the reason; the caller says which file it was and what for.

namespace clnn {

// Also reads a pipe. Refuses more than `limit_mib` MiB.
std::string read_file(const std::filesystem::path& path, size_t limit_mib = 4096);
// At most the first `count` bytes.
std::string read_start(const std::filesystem::path& path, size_t count);
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace clnn
