#pragma once

#include <gst/gst.h>

#include "gst/meta/results.h"

// What is known about a frame as a whole, as buffer metadata. `picture` is the size in the caps.

namespace clnn::gst {

// Includes the classifications and semantic masks of other elements.
FrameResults read_frame_results(GstBuffer* buffer, Size picture);

// Replaces what read_frame_results() gave. The buffer must be writable.
void write_frame_results(GstBuffer* buffer, Size picture, const FrameResults& results);

}  // namespace clnn::gst
