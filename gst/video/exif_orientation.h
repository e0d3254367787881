#pragma once

#include <gst/gst.h>

#include <optional>
#include <string_view>

#include "clnn/results.hpp"

namespace clnn::gst {

// `tags` may be null.
std::optional<Orientation> orientation_in(const GstTagList* tags);
// `exif` starts with its TIFF header, or is empty.
std::optional<Orientation> orientation_in_exif(std::string_view exif);

// jpegdec ignores EXIF. From this call on, each jpegdec in a pipeline with one of our elements tags
// every picture with its own orientation.
void make_jpeg_decoders_tag_orientation();

}  // namespace clnn::gst
