#pragma once

#include <gst/gst.h>

#include <vector>

#include "gst/files/photo.h"

namespace clnn::gst {

// Adds a source to the bin that gives these frames, each after its `image-orientation` tag, and
// returns its pad.
Ref<GstPad> add_photo_source(GstBin* bin, std::vector<PhotoFrame> frames);

}  // namespace clnn::gst
