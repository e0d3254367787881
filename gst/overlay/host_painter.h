#pragma once

#include "gst/overlay/scene.h"
#include "gst/video/mapped_frame.h"

namespace clnn::gst {

// Paints in the frame's own format, and touches no other samples than the scene's. `picture` is
// where the scene's picture lies in the frame.
void paint_on_host(Scene scene, const MappedFrame& frame, const Rect& picture);

}  // namespace clnn::gst
