#pragma once

#include <gst/video/video.h>

#include "clnn/results.hpp"
#include "gst/files/photo.h"
#include "gst/support/ref.h"

namespace clnn::gst {

// A copy of a part of a frame in system memory, in the format and the size of `wanted`. The frame
// may be in any memory that can be mapped; otherwise it throws Error.
Ref<GstBuffer> host_pixels(GstBuffer* frame, const GstVideoInfo& info, Rect part,
                           const GstVideoInfo& wanted);

// The same as RGBx with square pixels, shrunk if a side is longer than `longest_side`.
PhotoFrame host_photo(GstBuffer* frame, const GstVideoInfo& info, Orientation orientation,
                      Rect part, int longest_side);

}  // namespace clnn::gst
