#pragma once

#include <gst/video/video.h>

#include "gst/support/ref.h"

namespace clnn::gst {

// Whether the buffer has the default strides, offsets and size of `info`.
bool is_packed(GstBuffer* buffer, const GstVideoInfo& info);

// The same frame and metadata with the default strides and offsets of `info`, for elements that
// know no GstVideoMeta or GstVideoCropMeta. The pixels are copied only if someone maps them.
Ref<GstBuffer> packed_view(GstBuffer* buffer, const GstVideoInfo& info);

}  // namespace clnn::gst
