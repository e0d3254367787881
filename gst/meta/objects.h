#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gst/meta/results.h"

// The objects found in a frame, as buffer metadata. No other module knows the metadata's forms.

namespace clnn::gst {

// The box with each edge on the nearest pixel boundary.
Rect whole_pixels(const Box& box);

// Adds each object as a GstVideoRegionOfInterestMeta and, in a build with GstAnalytics, to the
// GstAnalyticsRelationMeta. Boxes are clipped to the picture; those left empty are dropped. The
// buffer must be writable.
void attach_objects(GstBuffer* buffer, Size picture, std::span<const Object> objects);

// The objects in either form, whoever attached them: each once, clipped, and none empty.
std::vector<Object> read_objects(GstBuffer* buffer, Size picture);

}  // namespace clnn::gst
