#pragma once

#include <gst/gst.h>

namespace clnn::gst {

// Raises the minimum of an allocation query's pools, as a decoder whose pool is no larger than its
// own need would wait for the frames that we hold. Returns how many of `wanted` it has added.
int reserve_buffers(GstQuery* query, int wanted);

// Whether the buffer is one of a fixed set, such as a camera's or a hardware decoder's.
bool is_scarce(GstBuffer* buffer);

}  // namespace clnn::gst
