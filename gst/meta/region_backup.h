#pragma once

#include <vector>

#include "gst/meta/objects.h"

// The videoconvert and videoscale of GStreamer 1.22 keep a region but drop its parameters, and with
// them the confidence, class and track. These travel a second time, in metadata that has no tags
// and so is copied as it is.

namespace clnn::gst {

void back_up_regions(GstBuffer* buffer, std::vector<Object> objects);

// Completes the regions that lost their parameters.
void restore_regions(GstBuffer* buffer, std::vector<Object>& regions);

}  // namespace clnn::gst
