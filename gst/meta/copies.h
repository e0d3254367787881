#pragma once

#include <gst/base/gstbasetransform.h>

#include "gst/support/ref.h"

// Copies of a buffer with all of its results. Those that GStreamer 1.28.1 makes lack the
// GstAnalytics detections.

namespace clnn::gst {

// As gst_buffer_make_writable().
Ref<GstBuffer> make_writable(Ref<GstBuffer> buffer);

// For the class of an element that leaves the picture's geometry as it is.
void keep_results_in_copies(GstBaseTransformClass* methods);

}  // namespace clnn::gst
