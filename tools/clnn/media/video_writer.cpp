#include "tools/clnn/media/video_writer.h"

#include "tools/clnn/media/interrupts.h"
#include "tools/clnn/media/rising_times.h"
#include "tools/clnn/media/sound_track.h"

namespace clnn::tool {
namespace {

using gst::adopt;

// Ticks a second: a whole number for each frame at all usual rates, such as 24000/1001.
constexpr unsigned kTimeScale = 360'000;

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
  append_encoder_input(playback, fidelity);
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
  playback.remove_limits(encoded);
  playback.drop_tags_after(encoded);

  GstElement* mixer = playback.append(muxer);
  const auto track =
      adopt(gst_pad_get_peer(adopt(gst_element_get_static_pad(encoded, "src")).get()));
  if (g_object_class_find_property(G_OBJECT_GET_CLASS(track.get()), "trak-timescale"))
    g_object_set(track.get(), "trak-timescale", kTimeScale, nullptr);
  keep_sound(playback, encoded, mixer);
  set(playback.append("filesink"), "location", file);
}

}  // namespace clnn::tool
