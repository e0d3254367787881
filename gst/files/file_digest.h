#pragma once

#include <filesystem>
#include <string>

namespace clnn::gst {

// Of the size and the content, which in a large file is sampled evenly. A pipe's is its own.
std::string digest_of(const std::filesystem::path& file);

}  // namespace clnn::gst
