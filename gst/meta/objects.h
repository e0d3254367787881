#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/vision/geometry.h"

// The objects found in a frame, as buffer metadata. No other module knows the metadata's forms.

namespace clnn::gst {

struct Object {
  Box box;            // In the pixels of the picture that the caps describe.
  std::string label;  // UTF-8.
  std::optional<int> label_id;
  std::optional<float> confidence;
  std::optional<uint64_t> track_id;
  int region_id = 0;  // Tells the objects of one frame apart. attach_objects() chooses it.
};

// The box with each edge on the nearest pixel boundary.
Rect whole_pixels(const Box& box);

// Adds each object as a GstVideoRegionOfInterestMeta and, in a build with GstAnalytics, to the
// GstAnalyticsRelationMeta. Boxes are clipped to the picture; those left empty are dropped. The
// buffer must be writable.
void attach_objects(GstBuffer* buffer, Size picture, std::span<const Object> objects);

// The objects in either form, whoever attached them: each once, clipped, and none empty.
std::vector<Object> read_objects(GstBuffer* buffer, Size picture);

}  // namespace clnn::gst
