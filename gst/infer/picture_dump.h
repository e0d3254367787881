#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "clnn/results.hpp"

namespace clnn::gst {

// `rgb` is packed. Throws Error if the file cannot be written.
void write_png(const std::filesystem::path& path, std::span<const uint8_t> rgb, Size size);

}  // namespace clnn::gst
