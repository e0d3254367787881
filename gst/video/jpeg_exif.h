#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace clnn::gst {

constexpr std::string_view kExifPrefix("Exif\0\0", 6);

// The EXIF data, from its TIFF header on, in the first bytes of a file. Empty if the file is no
// JPEG or has none.
inline std::string_view exif_block(std::string_view jpeg) {
  if (!jpeg.starts_with("\xFF\xD8")) return {};
  const auto byte = [&](size_t at) { return static_cast<uint8_t>(jpeg[at]); };
  for (size_t at = 2; at + 4 < jpeg.size() && jpeg[at] == '\xFF' && jpeg[at + 1] != '\xDA';) {
    const size_t length = std::max<size_t>(byte(at + 2) << 8 | byte(at + 3), 2);
    const std::string_view segment = jpeg.substr(at + 4, length - 2);
    if (jpeg[at + 1] == '\xE1' && segment.starts_with(kExifPrefix))
      return segment.substr(kExifPrefix.size());
    at += 2 + length;
  }
  return {};
}

}  // namespace clnn::gst
