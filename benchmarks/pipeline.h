#pragma once

#include <string>

#include "engine/base/error.h"
#include "gst/elements/elements.h"
#include "gst/support/ref.h"

// Runs the benchmarks' pipelines. What fails throws Error with GStreamer's message.

namespace clnn::gst {

// So that a benchmark can be copied to another machine without the plugin.
inline void register_linked_elements() {
  gst_plugin_register_static(GST_VERSION_MAJOR, GST_VERSION_MINOR, "clnn", "Measured",
                             register_elements, "0", "Apache 2.0", "gst-clnn", "gst-clnn",
                             "benchmarks");
}

inline void stop(GstElement* pipeline) {
  gst_element_set_state(pipeline, GST_STATE_NULL);
  gst_object_unref(pipeline);
}

inline Owned<GstElement, stop> launch(const std::string& description) {
  GError* error = nullptr;
  Owned<GstElement, stop> pipeline(gst_parse_launch(description.c_str(), &error));
  if (const Owned<GError, g_error_free> cause{error}) fail("{}", cause->message);
  return pipeline;
}

inline Ref<GstElement> child(GstElement* pipeline, const std::string& name) {
  return adopt(gst_bin_get_by_name(GST_BIN(pipeline), name.c_str()));
}

// Returns at the message `end`, or when the time is over.
inline void wait_for(GstElement* pipeline, GstMessageType end,
                     GstClockTime timeout = GST_CLOCK_TIME_NONE) {
  const auto message =
      adopt(gst_bus_timed_pop_filtered(adopt(gst_element_get_bus(pipeline)).get(), timeout,
                                       static_cast<GstMessageType>(end | GST_MESSAGE_ERROR)));
  if (!message || GST_MESSAGE_TYPE(message.get()) != GST_MESSAGE_ERROR) return;
  GError* error = nullptr;
  gst_message_parse_error(message.get(), &error, nullptr);
  fail("{}", Owned<GError, g_error_free>(error)->message);
}

}  // namespace clnn::gst
