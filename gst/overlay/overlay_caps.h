#pragma once

#include "gst/support/ref.h"

// Frames in system memory stay there. Those in any GPU memory come out in OpenCL memory.

namespace clnn::gst {

Ref<GstCaps> overlay_sink_caps();
Ref<GstCaps> overlay_source_caps();

// What `caps`, on the pad of that direction, allow on the other pad; best first.
Ref<GstCaps> overlay_caps_opposite(GstPadDirection direction, const GstCaps* caps);

}  // namespace clnn::gst
