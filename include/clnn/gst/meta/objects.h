#pragma once

#include <gst/gst.h>

#include <span>
#include <vector>

#include "gst/meta/results.h"

// The objects found in a frame, as buffer metadata. No other module knows the metadata's forms;
// docs/metadata.md describes them. `picture` is the size in the caps. A buffer that is written to
// must be writable.

namespace clnn::gst {

// The box with each edge on the nearest pixel boundary.
Rect whole_pixels(const Box& box);

// Adds objects, and chooses their region_ids. A parent_id is one that read_objects() gave. Boxes
// are clipped to the picture; those left empty are dropped.
void attach_objects(GstBuffer* buffer, Size picture, std::span<const Object> objects);

// The objects in either standard form, whoever attached them: each once, clipped, and none empty.
// Their region_ids differ, and are the same in every call.
std::vector<Object> read_objects(GstBuffer* buffer, Size picture);

// Takes some or all of what read_objects() gave, and stores their box (unless it is turned),
// track_id, track, ground, findings, keypoints, skeleton, first mask, zones and crossings. Throws
// Error for a region_id that the frame does not have.
void update_objects(GstBuffer* buffer, Size picture, std::span<const Object> objects);
// That and write_frame_results() in one step, which is quicker.
void update_results(GstBuffer* buffer, Size picture, std::span<const Object> objects,
                    const FrameResults& results);

}  // namespace clnn::gst
