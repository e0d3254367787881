#pragma once

#include <gst/video/video.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "clnn/results.hpp"
#include "gst/support/ref.h"

// Photos, through GraphicsMagick. A `format` is one that photo_format_of() gives. All functions
// block, and throw Error with the reason; the caller says which file it was.

namespace clnn::gst {

struct PhotoFrame {
  Ref<GstBuffer> pixels;  // As they are stored, with a timestamp.
  GstVideoInfo info{};    // RGBx, RGBA, or RGBA64_LE for more than 8 bits.
  Orientation orientation;
};

// One frame, or each of an animated GIF, or each page of a TIFF.
std::vector<PhotoFrame> read_photo(const std::filesystem::path& file, std::string_view format);

std::vector<PhotoFrame> decode_photo(std::string_view bytes, std::string_view format);
// The first frame of any photo. Its errors name the file.
PhotoFrame load_photo(const std::filesystem::path& file);

// A file of the frame, turned upright, with no metadata. `quality` is for JPEG and WebP.
std::string encode_photo(const PhotoFrame& frame, std::string_view format, bool with_alpha,
                         unsigned quality = 95);

}  // namespace clnn::gst
