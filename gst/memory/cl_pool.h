#pragma once

#include "gst/memory/cl_memory.h"
#include "gst/support/ref.h"

namespace clnn::gst {

// A new frame with undefined pixels. Throws Error, with the remedy, if the device cannot hold it.
Ref<GstBuffer> allocate_cl_frame(cl_context context, ClnnClStorage storage,
                                 const GstVideoInfo& info);

// A pool of such frames. It retains the context.
Ref<GstBufferPool> make_cl_pool(cl_context context, ClnnClStorage storage);

}  // namespace clnn::gst
