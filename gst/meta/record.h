#pragma once

#include <gst/video/video.h>

#include <optional>
#include <vector>

#include "gst/meta/results.h"
#include "gst/support/contribution.h"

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

// The mark of an inference element, whether or not it found anything or ran at all.
struct Stamp {
  const GstElement* element = nullptr;  // Only compared, as it may be gone.
  std::shared_ptr<const Vocabulary> vocabulary;
  bool gives_mattes = false;
  bool operator==(const Stamp&) const = default;
};

struct Record {
  Size picture;
  Point corner;  // Of the picture in the stored pixels, by the crop metadata.
  std::vector<Stamp> stamps;
  // A detector skipped the frame to keep up with a live source, which the user did not ask for.
  bool skipped_for_lag = false;
  bool matte_skipped_for_lag = false;  // The same for a model of mattes.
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

// Those that were added since the record was stored.
std::vector<GstVideoRegionOfInterestMeta*> regions_after_record(GstBuffer* buffer);

}  // namespace clnn::gst
