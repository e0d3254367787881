#pragma once

#include <gst/gst.h>

#include <memory>

namespace clnn::gst {

// The display of GStreamer's `va` elements, learnt without linking their library.
struct VaDisplay {
  static constexpr const char* kContextType = "gst.va.display.handle";

  // Each gives an empty display if there is none.
  static VaDisplay of(const GstContext* context);
  static VaDisplay of(GstObject* gst_va_display);
  static VaDisplay upstream_of(GstPad* sink);

  void* handle = nullptr;       // The VADisplay.
  std::shared_ptr<void> owner;  // Null if the application keeps it alive.
};

}  // namespace clnn::gst
