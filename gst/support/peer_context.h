#pragma once

#include "gst/support/ref.h"

namespace clnn::gst {

// The context of that type which the elements beyond `pad` have, or null.
inline Ref<GstContext> peer_context(GstPad* pad, const char* type) {
  const auto query = adopt(gst_query_new_context(type));
  GstContext* context = nullptr;
  if (gst_pad_peer_query(pad, query.get())) gst_query_parse_context(query.get(), &context);
  return share(context);
}

// A bin or the application answers by calling set_context(), before the message returns.
inline Ref<GstContext> application_context(GstElement* element, const char* type) {
  if (auto given = adopt(gst_element_get_context(element, type))) return given;
  gst_element_post_message(element, gst_message_new_need_context(GST_OBJECT(element), type));
  return adopt(gst_element_get_context(element, type));
}

}  // namespace clnn::gst
