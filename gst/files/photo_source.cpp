#include "gst/files/photo_source.h"

#include "gst/files/add_element.h"
#include "gst/support/subtype.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

struct Playback {
  std::vector<PhotoFrame> frames;
  size_t next = 0;
};

// appsrc asks only once the last frame has left.
void give_next_frame(GstElement* source, guint /*bytes*/, Playback* playback) {
  GstFlowReturn flow{};
  if (playback->next == playback->frames.size()) {
    g_signal_emit_by_name(source, "end-of-stream", &flow);
    return;
  }
  PhotoFrame& frame = playback->frames[playback->next++];
  g_object_set(source, "caps", adopt(gst_video_info_to_caps(&frame.info)).get(), nullptr);
  const Ref<GstBuffer> pixels = std::move(frame.pixels);
  g_signal_emit_by_name(source, "push-buffer", pixels.get(), &flow);
}

GstPadProbeReturn tag_frame(GstPad* pad, GstPadProbeInfo* /*info*/, gpointer data) {
  const auto& playback = *static_cast<Playback*>(data);
  const std::string name = orientation_tag(playback.frames[playback.next - 1].orientation);
  gst_pad_push_event(
      pad, gst_event_new_tag(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, name.c_str(), nullptr)));
  return GST_PAD_PROBE_OK;
}

}  // namespace

Ref<GstPad> add_photo_source(GstBin* bin, std::vector<PhotoFrame> frames) {
  GstElement* source = add_element(bin, "appsrc");
  const GstBuffer* last = frames.back().pixels.get();
  g_object_set(source, "format", GST_FORMAT_TIME, "duration", last->pts + last->duration, nullptr);
  auto* playback = new Playback{std::move(frames)};
  set_state_of(source, playback);
  g_signal_connect(source, "need-data", G_CALLBACK(give_next_frame), playback);
  auto pad = adopt(gst_element_get_static_pad(source, "src"));
  gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_BUFFER, tag_frame, playback, nullptr);
  return pad;
}

}  // namespace clnn::gst
