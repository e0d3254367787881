#pragma once

#include <gst/gst.h>

#include <optional>
#include <vector>

#include "gst/meta/results.h"

// The standard forms of metadata have no place for keypoints or zones, and the videoconvert of
// GStreamer 1.22 drops a region's parameters. So every result also rides in one GstCustomMeta. The
// standard forms still decide which objects exist, and where.

namespace clnn::gst {

struct Entry {
  Object object;
  // Where the standard form had the object, which shows whether another element has moved it.
  Box anchor;
  bool has_region = false;
  std::optional<unsigned> detection;  // The id of its GstAnalyticsODMtd.
};

struct Record {
  Size picture;
  std::vector<Entry> entries;
  FrameResults frame;
  // The record holds all that the first so many items of the GstAnalyticsRelationMeta say.
  size_t analytics_length = 0;
  // The rounding, in pixels, that scaling may have added to the standard forms since.
  float slack = 0;
};

// False if not a whole pixel is left.
bool clip(Box& box, Size picture);

// Clipped, and none empty.
std::vector<Object> visible_objects(Record record);

// Null if none of our elements has written to the buffer. Valid until the next store_record().
const Record* stored_record(GstBuffer* buffer);

void store_record(GstBuffer* buffer, Record record);

}  // namespace clnn::gst
