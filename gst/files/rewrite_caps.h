#pragma once

#include <functional>

#include "gst/support/ref.h"

namespace clnn::gst {

// `change` edits the caps of each event that passes the pad. It must not throw.
inline void rewrite_caps(GstElement* element, const char* pad,
                         std::function<void(GstCaps*)> change) {
  using Change = std::function<void(GstCaps*)>;
  gst_pad_add_probe(
      adopt(gst_element_get_static_pad(element, pad)).get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
      [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer data) {
        if (GST_EVENT_TYPE(info->data) != GST_EVENT_CAPS) return GST_PAD_PROBE_OK;
        const auto event = adopt(GST_PAD_PROBE_INFO_EVENT(info));
        GstCaps* caps = nullptr;
        gst_event_parse_caps(event.get(), &caps);
        const auto copy = adopt(gst_caps_copy(caps));
        (*static_cast<Change*>(data))(copy.get());
        info->data = gst_event_new_caps(copy.get());
        return GST_PAD_PROBE_OK;
      },
      new Change(std::move(change)), [](gpointer data) { delete static_cast<Change*>(data); });
}

}  // namespace clnn::gst
