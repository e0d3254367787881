#pragma once

#include <gst/video/video.h>

#include "clnn/results.hpp"

namespace clnn::gst {

// Where a scaler puts the picture in its output, between any borders. Before GStreamer 1.28 it
// tells metadata only the two sizes.
Rect scaled_area(const GstVideoMetaTransform& change);

}  // namespace clnn::gst
