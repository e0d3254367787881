#include "gst/support/va_display.h"

#include "gst/support/peer_context.h"

namespace clnn::gst {

VaDisplay VaDisplay::of(const GstContext* context) {
  if (!context || !gst_context_has_context_type(context, kContextType)) return {};
  const GstStructure* fields = gst_context_get_structure(context);
  const GValue* object = gst_structure_get_value(fields, "gst-display");
  if (object && G_VALUE_HOLDS_OBJECT(object)) return of(GST_OBJECT(g_value_get_object(object)));
  VaDisplay display;
  gst_structure_get(fields, "va-display", G_TYPE_POINTER, &display.handle, nullptr);
  return display;
}

VaDisplay VaDisplay::of(GstObject* gst_va_display) {
  if (!gst_va_display) return {};
  VaDisplay display{.owner = {gst_object_ref(gst_va_display), gst_object_unref}};
  g_object_get(gst_va_display, "va-display", &display.handle, nullptr);
  return display;
}

VaDisplay VaDisplay::upstream_of(GstPad* sink) {
  return of(peer_context(sink, kContextType).get());
}

}  // namespace clnn::gst
