#pragma once

#include <optional>
#include <span>
#include <vector>

#include "gst/meta/record.h"

// Results as GstAnalytics metadata. Turned boxes, masks and tensors need GStreamer 1.26. In a build
// without the library these find nothing and write nothing.

namespace clnn::gst {

// The number of items in the buffer's GstAnalyticsRelationMeta.
size_t analytics_length(GstBuffer* buffer);

// Nothing if that item is no detection.
std::optional<Box> detection_box(GstBuffer* buffer, unsigned detection);

// The detections from item `first` on, each with its own id as its region_id.
std::vector<Entry> read_detections(GstBuffer* buffer, size_t first);

// Adds to the record what the items from its analytics_length on say: parents, tracks, classes and
// masks. Their detections are among its entries already.
void read_relations(GstBuffer* buffer, Record& record);

// `copy` has just been given the metadata of `original`. Puts back the items that this lost.
void mend_analytics(GstBuffer* original, GstBuffer* copy);

// Sets each entry's `detection`. With no entries it still tells readers that a detector has looked.
void attach_detections(GstBuffer* buffer, std::span<Entry> entries);

void relate_to_parent(GstBuffer* buffer, unsigned detection, unsigned parent);

// These write what differs from `old`.
void update_detection(GstBuffer* buffer, Size picture, unsigned detection, const Object& old,
                      const Object& object);
void update_frame_analytics(GstBuffer* buffer, Size picture, const Findings& old,
                            const Findings& findings);

}  // namespace clnn::gst
