#include "tools/clnn/media/video_writer.h"

#include "gst/files/rewrite_caps.h"
#include "gst/video/video_format.h"
#include "tools/clnn/media/interrupts.h"
#include "tools/clnn/media/rising_times.h"
#include "tools/clnn/media/sound_track.h"

namespace clnn::tool {
namespace {

using gst::adopt;

constexpr int kLargestSide = 16384;  // x264's.
constexpr const char* kFullRangeBt709 = "1:3:5:1";
// Ticks a second: a whole number for each frame at all usual rates, such as 24000/1001.
constexpr unsigned kTimeScale = 360'000;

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

gst::Ref<GstCaps> encoded_caps(const GstCaps* input, Fidelity fidelity) {
  const GstVideoInfo info = gst::parse_video_caps(input);
  const int step = fidelity == Fidelity::preview ? 2 : 1;
  auto caps = adopt(gst_caps_from_string(
      fmt::format("video/x-raw,format={0},width=[{1},{2},{1}],height=[{1},{2},{1}]",
                  encoded_format(info, fidelity), step, kLargestSide)
          .c_str()));
  const gst::OwnedString own(gst_video_colorimetry_to_string(&info.colorimetry));
  const char* colorimetry = GST_VIDEO_INFO_IS_YUV(&info) && own ? own.get() : "bt709";
  if (GST_VIDEO_INFO_IS_GRAY(&info) && info.colorimetry.range != GST_VIDEO_COLOR_RANGE_16_235)
    colorimetry = kFullRangeBt709;
  gst_caps_set_simple(caps.get(), "colorimetry", G_TYPE_STRING, colorimetry, nullptr);
  return caps;
}

// videoconvert takes the range for limited unless the caps name a matrix too.
void complete_colorimetry(GstCaps* caps) try {
  const GstVideoInfo info = gst::parse_video_caps(caps);
  const gst::OwnedString text(gst_video_colorimetry_to_string(&info.colorimetry));
  if (GST_VIDEO_INFO_IS_YUV(&info) && text)
    gst_caps_set_simple(caps, "colorimetry", G_TYPE_STRING, text.get(), nullptr);
} catch (const Error&) {
  // cloverlay has refused such caps.
}

void append_conversion(Playback& playback, Fidelity fidelity) {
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

// Its frames are stamped with those, and it must clip none.
void take_running_times(Playback& playback, GstElement* encoder) {
  playback.probe(encoder, "sink", GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, [](const Passing& event) {
    if (GST_EVENT_TYPE(event.probe->data) != GST_EVENT_SEGMENT) return GST_PAD_PROBE_OK;
    GstSegment unbounded;
    gst_segment_init(&unbounded, GST_FORMAT_TIME);
    gst_event_unref(GST_PAD_PROBE_INFO_EVENT(event.probe));
    event.probe->data = gst_event_new_segment(&unbounded);
    return GST_PAD_PROBE_OK;
  });
}

}  // namespace

void append_video_writer(Playback& playback, const std::filesystem::path& file, const char* muxer,
                         Fidelity fidelity) {
  require(static_cast<bool>(adopt(gst_element_factory_find("x264enc"))),
          "writing a video needs x264enc, from gstreamer1.0-plugins-ugly");
  playback.append("queue");
  append_conversion(playback, fidelity);
  // A muxer drops a frame that has no time, or none after the last one's.
  playback.on_frame([times = RisingTimes()](const Passing& frame) mutable {
    const GstClockTime time = times.time_of(frame.running_time(), frame.info());
    GstBuffer* buffer = frame.writable();
    GST_BUFFER_PTS(buffer) = time;
    if (!GST_BUFFER_DURATION_IS_VALID(buffer) || GST_BUFFER_DURATION(buffer) == 0)
      GST_BUFFER_DURATION(buffer) = RisingTimes::period_of(frame.info());
  });

  GstElement* encoder = playback.append("x264enc");
  take_running_times(playback, encoder);
  set(encoder, "speed-preset", "veryfast");
  set(encoder, "pass", "qual");
  set(encoder, "quantizer", fidelity == Fidelity::copy ? "14" : "21");
  set(encoder, "vbv-buf-capacity", "0");  // It would cap the bit rate.
  // With B-frames, mp4mux cuts the last frames off a video whose rate varies.
  set(encoder, "bframes", "0");
  playback.on_frame([](const Passing& /*frame*/) { note_progress(); });
  GstElement* encoded = playback.append("queue");
  remove_limits(encoded);
  playback.drop_tags_after(encoded);

  GstElement* mixer = playback.append(muxer);
  const auto track =
      adopt(gst_pad_get_peer(adopt(gst_element_get_static_pad(encoded, "src")).get()));
  if (g_object_class_find_property(G_OBJECT_GET_CLASS(track.get()), "trak-timescale"))
    g_object_set(track.get(), "trak-timescale", kTimeScale, nullptr);
  playback.on_sound([&playback, mixer](GstCaps* caps, GstElement* sound) {
    add_sound_track(playback, caps, sound, mixer);
  });
  set(playback.append("filesink"), "location", file);
}

}  // namespace clnn::tool
