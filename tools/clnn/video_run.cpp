#include "tools/clnn/video_run.h"

#include <gst/video/video.h>

#include <algorithm>
#include <chrono>

#include "gst/meta/objects.h"
#include "tools/clnn/report.h"

namespace clnn::tool {
namespace {

using gst::adopt;

constexpr GstClockTime kProgressInterval = 100 * GST_MSECOND;
// decodebin can swallow the error of a demuxer that fails at once, and then waits for ever.
constexpr std::chrono::seconds kTimeToFindVideo(30);

void set(GstElement* element, const char* property, const std::string& text) {
  if (!text.empty()) g_object_set(element, property, text.c_str(), nullptr);
}

void set_parsed(GstElement* element, const char* property, const std::string& value) {
  gst_util_set_object_arg(G_OBJECT(element), property, value.c_str());
}

void add_probe(GstElement* element, const char* pad, GstPadProbeType type,
               GstPadProbeCallback callback, gpointer data) {
  gst_pad_add_probe(adopt(gst_element_get_static_pad(element, pad)).get(), type, callback, data,
                    nullptr);
}

gst::Owned<GError, g_error_free> error_in(GstMessage* message) {
  GError* error = nullptr;
  gst_structure_get(gst_message_get_structure(message), "gerror", G_TYPE_ERROR, &error, nullptr);
  return gst::Owned<GError, g_error_free>(error);
}

// An MP4 track has one size, so later sizes are scaled to the first.
GstPadProbeReturn keep_first_caps(GstPad* pad, GstPadProbeInfo* /*info*/, gpointer filter) {
  g_object_set(filter, "caps", adopt(gst_pad_get_current_caps(pad)).get(), nullptr);
  return GST_PAD_PROBE_REMOVE;
}

}  // namespace

VideoRun::VideoRun(const Options& options, const VideoFiles& files)
    : pipeline_(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr)))),
      frame_limit_(options.frames) {
  append_decoder(files.video);
  append_detector(options);
  append("cltrack");
  GstElement* publisher = append("clpublish");
  set(publisher, "file-path", std::filesystem::absolute(files.results));
  set(publisher, "source", files.video);
  set_parsed(publisher, "add-system-timestamp", "false");
  add_probe(
      publisher, "src", GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad* pad, GstPadProbeInfo* info, gpointer self) {
        return static_cast<VideoRun*>(self)->count_frame(pad, GST_PAD_PROBE_INFO_BUFFER(info));
      },
      this);
  if (files.annotated.empty()) {
    append("fakesink");
  } else {
    append_encoder(files.annotated);
  }
}

VideoRun::~VideoRun() { gst_element_set_state(pipeline_.get(), GST_STATE_NULL); }

// Building.

GstElement* VideoRun::add(const char* factory) {
  GstElement* element = gst_element_factory_make(factory, nullptr);
  require(element != nullptr, "the GStreamer element {} is not installed", factory);
  gst_bin_add(GST_BIN(pipeline_.get()), element);
  return element;
}

GstElement* VideoRun::append(const char* factory) {
  GstElement* element = add(factory);
  require(last_ == nullptr || gst_element_link(last_, element), "cannot link {}", factory);
  return last_ = element;
}

void VideoRun::append_decoder(const std::filesystem::path& video) {
  set(append("filesrc"), "location", video);
  decoder_ = append("decodebin");
  set_parsed(decoder_, "caps", "video/x-raw(ANY)");
  set_parsed(decoder_, "expose-all-streams", "false");
  // Its pads come later. Only the first is linked.
  const auto link = +[](GstElement* /*decoder*/, GstPad* pad, GstElement* next) {
    gst_pad_link(pad, adopt(gst_element_get_static_pad(next, "sink")).get());
  };
  const auto note = +[](GstElement* /*decoder*/, GstPad* /*pad*/, GstCaps* caps, VideoRun* self) {
    const std::string format = gst_structure_get_name(gst_caps_get_structure(caps, 0));
    const std::lock_guard lock(self->mutex_);
    if (!format.starts_with("audio/")) self->unknown_format_ = format;
  };
  g_signal_connect(decoder_, "unknown-type", G_CALLBACK(note), this);
  last_ = add("identity");
  g_signal_connect(decoder_, "pad-added", G_CALLBACK(link), last_);
  add_probe(
      last_, "sink", GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad* pad, GstPadProbeInfo* /*info*/, gpointer self) {
        return static_cast<VideoRun*>(self)->admit_frame(pad);
      },
      this);
}

void VideoRun::append_detector(const Options& options) {
  detector_ = append("cldetect");
  set(detector_, "model", options.model);
  set(detector_, "device", options.device);
  set(detector_, "preset", options.preset);
  set(detector_, "labels-file", options.labels_file);
  if (options.precision != Precision::automatic)
    set_parsed(detector_, "precision", std::string(precision_name(options.precision)));
  if (options.threshold) set_parsed(detector_, "threshold", fmt::format("{}", *options.threshold));
}

void VideoRun::append_encoder(const std::filesystem::path& annotated) {
  require(static_cast<bool>(adopt(gst_element_factory_find("x264enc"))),
          "the annotated video needs x264enc, from gstreamer1.0-plugins-ugly. Or add --no-video");
  append("cloverlay");
  append("cldownload");
  append("queue");
  append("videoconvert");
  // mp4mux would drop the tag that turns a phone's video upright.
  set_parsed(append("videoflip"), "video-direction", "auto");
  append("videoscale");
  // Players need 4:2:0, and that needs even sizes.
  GstElement* filter = append("capsfilter");
  set_parsed(filter, "caps", "video/x-raw,format=I420,width=[2,16384,2],height=[2,16384,2]");
  add_probe(filter, "src", GST_PAD_PROBE_TYPE_BUFFER, keep_first_caps, filter);
  GstElement* encoder = append("x264enc");
  set_parsed(encoder, "speed-preset", "veryfast");
  set_parsed(encoder, "pass", "qual");
  set_parsed(encoder, "bitrate", "20000");
  // With B-frames, mp4mux cuts the last frames off a video whose rate varies.
  set_parsed(encoder, "bframes", "0");
  append("mp4mux");
  set(append("filesink"), "location", annotated);
}

// On the streaming threads.

GstPadProbeReturn VideoRun::admit_frame(GstPad* input) {
  if (!ending_ && (frame_limit_ == 0 || admitted_++ < frame_limit_)) return GST_PAD_PROBE_OK;
  // From now on the pad answers GST_FLOW_EOS, which stops the decoder.
  gst_pad_send_event(input, gst_event_new_eos());
  return GST_PAD_PROBE_DROP;
}

GstPadProbeReturn VideoRun::count_frame(GstPad* output, GstBuffer* frame) {
  GstVideoInfo info;
  gst_video_info_from_caps(&info, adopt(gst_pad_get_current_caps(output)).get());
  const std::vector<gst::Object> objects = gst::read_objects(frame, {info.width, info.height});
  const GstSegment* segment = nullptr;
  const auto event = adopt(gst_pad_get_sticky_event(output, GST_EVENT_SEGMENT, 0));
  gst_event_parse_segment(event.get(), &segment);

  const std::lock_guard lock(mutex_);
  ++tally_.frames;
  if (segment->format == GST_FORMAT_TIME)
    tally_.position = gst_segment_to_stream_time(segment, GST_FORMAT_TIME, GST_BUFFER_PTS(frame));
  for (const gst::Object& object : objects) {
    ++tally_.detections[object.label];
    if (object.track_id) tally_.tracks.insert(*object.track_id);
  }
  return GST_PAD_PROBE_OK;
}

// Playing.

Tally VideoRun::play(const Progress& progress) {
  const gst::Ref<GstBus> bus(gst_element_get_bus(pipeline_.get()));
  gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
  const auto deadline = std::chrono::steady_clock::now() + kTimeToFindVideo;
  constexpr auto kWanted =
      static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);
  while (true) {
    const auto message = adopt(gst_bus_timed_pop_filtered(bus.get(), kProgressInterval, kWanted));
    if (!message) {
      const Tally so_far = tally();
      require(so_far.frames > 0 || has_video() ||
                  (!ending_ && std::chrono::steady_clock::now() < deadline),
              "no video was found in this file");
      if (!progress(so_far, fraction_done(so_far))) ending_ = true;
    } else if (message->type == GST_MESSAGE_WARNING) {
      fmt::print(stderr, "clnn: warning: {}\n", error_in(message.get())->message);
    } else if (message->type == GST_MESSAGE_ERROR) {
      fail_with(message.get());
    } else {
      return tally();
    }
  }
}

bool VideoRun::has_video() const {
  const auto any = [](GstElement* /*decoder*/, GstPad* /*pad*/, gpointer /*data*/) -> gboolean {
    return TRUE;
  };
  return gst_element_foreach_src_pad(decoder_, any, nullptr) != FALSE;
}

Tally VideoRun::tally() const {
  const std::lock_guard lock(mutex_);
  return tally_;
}

std::optional<double> VideoRun::fraction_done(const Tally& tally) const {
  gint64 duration = 0;
  std::optional<double> fraction;
  if (GST_CLOCK_TIME_IS_VALID(tally.position) &&
      gst_element_query_duration(detector_, GST_FORMAT_TIME, &duration) && duration > 0) {
    fraction = static_cast<double>(tally.position) / static_cast<double>(duration);
  }
  if (frame_limit_ == 0) return fraction;
  return std::max(fraction.value_or(0),
                  static_cast<double>(tally.frames) / static_cast<double>(frame_limit_));
}

void VideoRun::fail_with(GstMessage* message) const {
  const auto error = error_in(message);
  if (message->src == GST_OBJECT(detector_)) throw DetectorError(error->message);
  // decodebin says this of a file with only sound too.
  if (g_error_matches(error.get(), GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN)) {
    const std::lock_guard lock(mutex_);
    require(unknown_format_.empty(), "no installed GStreamer plugin decodes {}", unknown_format_);
    fail("this file holds no video");
  }
  throw Error(error->message);
}

}  // namespace clnn::tool
