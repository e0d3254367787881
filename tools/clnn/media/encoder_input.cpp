#include "tools/clnn/media/encoder_input.h"

#include "gst/files/rewrite_caps.h"
#include "gst/video/unpacked_frame.h"
#include "gst/video/video_format.h"

namespace clnn::tool {
namespace {

using gst::adopt;

constexpr int kLargestSide = 16384;  // x264's.
constexpr const char* kFullRangeBt709 = "1:3:5:1";

const char* encoded_format(const GstVideoInfo& info, Fidelity fidelity) {
  if (fidelity == Fidelity::preview) return "I420";
  const GstVideoFormatInfo& format = *info.finfo;
  const bool deep = format.depth[0] > 8;
  const bool is_yuv = GST_VIDEO_INFO_IS_YUV(&info);
  // Subsampled chroma needs even sizes.
  if (info.width % 2 != 0 || info.height % 2 != 0 || (is_yuv && format.w_sub[1] == 0))
    return deep ? "Y444_10LE" : "Y444";
  if (is_yuv && format.h_sub[1] == 0) return deep ? "I422_10LE" : "Y42B";
  return deep ? "I420_10LE" : "I420";
}

std::string yuv_colorimetry(const GstVideoInfo& info) {
  const OwnedString own(gst_video_colorimetry_to_string(&info.colorimetry));
  if (GST_VIDEO_INFO_IS_YUV(&info) && own) return own.get();
  const bool is_full_grey =
      GST_VIDEO_INFO_IS_GRAY(&info) && info.colorimetry.range != GST_VIDEO_COLOR_RANGE_16_235;
  return is_full_grey ? kFullRangeBt709 : "bt709";
}

gst::Ref<GstCaps> encoded_caps(const GstCaps* input, Fidelity fidelity) {
  const GstVideoInfo info = gst::parse_video_caps(input);
  const int step = fidelity == Fidelity::preview ? 2 : 1;
  auto caps = adopt(gst_caps_from_string(
      fmt::format("video/x-raw,format={0},width=[{1},{2},{1}],height=[{1},{2},{1}]",
                  encoded_format(info, fidelity), step, kLargestSide)
          .c_str()));
  gst_caps_set_simple(caps.get(), "colorimetry", G_TYPE_STRING, yuv_colorimetry(info).c_str(),
                      nullptr);
  return caps;
}

// Unless the caps name a matrix, videoconvert takes the range for limited, and flattens grey.
void complete_colorimetry(GstCaps* caps) try {
  const GstVideoInfo info = gst::parse_video_caps(caps);
  if (!GST_VIDEO_INFO_IS_RGB(&info))
    gst_caps_set_simple(caps, "colorimetry", G_TYPE_STRING, yuv_colorimetry(info).c_str(), nullptr);
} catch (const Error&) {
  // cloverlay has refused such caps.
}

// GStreamer's converters and encoders take no buffers of single fields.
void stretch_fields(Playback& playback, GstElement* queue) {
  playback.probe(queue, "sink", GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, [](const Passing& passing) {
    GstQuery* query = GST_PAD_PROBE_INFO_QUERY(passing.probe);
    if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS) {
      GstCaps* filter = nullptr;
      gst_query_parse_caps(query, &filter);
      auto all = gst::with_unpackable(gst::supported_caps());
      if (filter) all = adopt(gst_caps_intersect_full(filter, all.get(), GST_CAPS_INTERSECT_FIRST));
      gst_query_set_caps_result(query, all.get());
    } else if (GST_QUERY_TYPE(query) == GST_QUERY_ACCEPT_CAPS) {
      GstCaps* caps = nullptr;
      gst_query_parse_accept_caps(query, &caps);
      gst_query_set_accept_caps_result(query, gst::in_system_memory(caps));
    } else if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION) {
      return GST_PAD_PROBE_OK;
    }
    return GST_PAD_PROBE_HANDLED;
  });
  const auto fields = std::make_shared<std::optional<GstVideoInfo>>();
  gst::rewrite_caps(queue, "sink", [=](GstCaps* caps) {
    GstVideoInfo info;
    fields->reset();
    if (!gst_video_info_from_caps(&info, caps) ||
        info.interlace_mode != GST_VIDEO_INTERLACE_MODE_ALTERNATE)
      return;
    *fields = info;
    gst_caps_set_features(caps, 0, nullptr);
    gst_caps_set_simple(caps, "interlace-mode", G_TYPE_STRING, "progressive", "format",
                        G_TYPE_STRING, gst_video_format_to_string(gst::unpacked_format(info)),
                        nullptr);
  });
  playback.probe(queue, "sink", GST_PAD_PROBE_TYPE_BUFFER, [=](const Passing& field) {
    if (!*fields) return GST_PAD_PROBE_OK;
    const gst::UnpackedFrame frame(field.buffer(), **fields);
    gst_buffer_copy_into(frame.buffer(), adopt(field.buffer()).get(), GST_BUFFER_COPY_TIMESTAMPS, 0,
                         -1);
    field.probe->data = gst_buffer_ref(frame.buffer());
    return GST_PAD_PROBE_OK;
  });
}

}  // namespace

void append_encoder_input(Playback& playback, Fidelity fidelity) {
  stretch_fields(playback, playback.append("queue"));
  GstElement* first = playback.append("videoconvert");
  gst::rewrite_caps(first, "sink", complete_colorimetry);
  // mp4mux would drop the tag that turns a phone's video upright.
  set(playback.append("videoflip"), "video-direction", "auto");
  playback.append("videoconvertscale");
  GstElement* filter = playback.append("capsfilter");
  playback.probe(first, "sink", GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, [=](const Passing& event) {
    const GstCaps* input = event.new_caps();
    if (!input) return GST_PAD_PROBE_OK;
    g_object_set(filter, "caps", encoded_caps(input, fidelity).get(), nullptr);
    return GST_PAD_PROBE_REMOVE;
  });
  // A track has one size, so later sizes are scaled to the first. Their rate may differ.
  playback.probe(filter, "src", GST_PAD_PROBE_TYPE_BUFFER, [=](const Passing& frame) {
    const auto caps = adopt(gst_caps_make_writable(gst_pad_get_current_caps(frame.pad)));
    gst_structure_remove_fields(gst_caps_get_structure(caps.get(), 0), "framerate",
                                "interlace-mode", "field-order", "multiview-mode",
                                "multiview-flags", nullptr);
    g_object_set(filter, "caps", caps.get(), nullptr);
    return GST_PAD_PROBE_REMOVE;
  });
}

}  // namespace clnn::tool
