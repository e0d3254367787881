#pragma once

#include <gst/gst.h>

#include <memory>
#include <string>

#include "gst/support/ref.h"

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
  std::string render_node;      // Empty if it is not known.
};

// Each pipeline would open a display of its own, and an engine that reads VA surfaces is bound to
// one. So the process keeps the first display of each GPU, for all later decoders.
void remember_va_display(const Ref<GstContext>& context);
bool is_for_va_display(GstQuery* query);
// For a decoder's question. False if there is none, or if only it could tell which GPU's it needs.
bool offer_va_display(GstQuery* query);

// Makes a decodebin or uridecodebin try the `va` decoders first, and gives them those displays.
void prefer_va_decoders(GstElement* decodebin);

}  // namespace clnn::gst
