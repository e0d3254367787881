#pragma once

#include <gst/gst.h>

#include <cstdint>

#include "gst/support/ref.h"

// The kinds of memory in which elements take frames, best first.

namespace clnn::gst {

// What an OpenCL engine imports, and system memory.
Ref<GstCaps> opencl_frame_caps();
// For an inference element. `gles` starts those drivers, to learn which tiled dma-bufs they take.
Ref<GstCaps> inference_caps(bool gles);
// Holds both of those, and touches no device.
Ref<GstCaps> any_inference_caps();

// The DRM modifier in the caps of the element's sink pad; 0, the linear layout, if they state none.
uint64_t incoming_modifier(GstElement* element);

}  // namespace clnn::gst
