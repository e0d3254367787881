#pragma once

#include <gst/gst.h>

#include <string>

#include "engine/base/owned.h"

// Properties and messages as text, for the code that builds pipelines.

namespace clnn::gst {

// The value is as gst-launch-1.0 takes it. An empty one leaves the default.
inline void set(GstElement* element, const char* property, const std::string& value) {
  if (value.empty()) return;
  // A path may hold quotes and backslashes, and need not be UTF-8.
  if (G_IS_PARAM_SPEC_STRING(g_object_class_find_property(G_OBJECT_GET_CLASS(element), property))) {
    g_object_set(element, property, value.c_str(), nullptr);
  } else {
    gst_util_set_object_arg(G_OBJECT(element), property, value.c_str());
  }
}

// Of an error, a warning or an info message.
inline std::string text_of(GstMessage* message) {
  GError* error = nullptr;
  gst_structure_get(gst_message_get_structure(message), "gerror", G_TYPE_ERROR, &error, nullptr);
  return Owned<GError, g_error_free>(error)->message;
}

}  // namespace clnn::gst
