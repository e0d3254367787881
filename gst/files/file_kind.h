#pragma once

#include <filesystem>
#include <string_view>

namespace clnn::gst {

// "JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP" or "PNM", by the first bytes of a file. Empty for
// anything else.
std::string_view photo_format_of(std::string_view start);

// The same of a file. Empty also for a Motion JPEG stream, and for a pipe, whose bytes are left to
// its reader. Throws Error if the file cannot be read, or is a kind of photo that is not supported.
std::string_view photo_format_in(const std::filesystem::path& file);

// With its dot.
std::string lowercase_extension(const std::filesystem::path& file);

}  // namespace clnn::gst
