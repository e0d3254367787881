#pragma once

#include <span>
#include <vector>

#include "gst/meta/objects.h"

// The GstAnalytics half of gst/meta/objects.h. The functions exist only if kHasAnalytics.

namespace clnn::gst {

constexpr bool kHasAnalytics = CLNN_HAS_ANALYTICS;

// Sets each object's region_id to the id of its new detection.
void attach_analytics(GstBuffer* buffer, std::span<Object> objects);

// `objects` holds the buffer's regions. Completes those that are also detections, and appends the
// other detections.
void merge_analytics(GstBuffer* buffer, std::vector<Object>& objects);

}  // namespace clnn::gst
