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

}  // namespace clnn::gst
