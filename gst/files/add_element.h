#pragma once

#include <gst/gst.h>

#include "engine/base/error.h"

namespace clnn::gst {

// A new element, which the bin owns. Throws Error if there is no such kind.
inline GstElement* add_element(GstBin* bin, const char* factory) {
  GstElement* element = gst_element_factory_make(factory, nullptr);
  require(element != nullptr, "the GStreamer element {} is not installed", factory);
  gst_bin_add(bin, element);
  return element;
}

}  // namespace clnn::gst
