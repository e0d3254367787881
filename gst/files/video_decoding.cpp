#include "gst/files/video_decoding.h"

#include <algorithm>

#include "engine/base/files.h"
#include "gst/files/add_element.h"
#include "gst/support/ref.h"
#include "gst/support/va_display.h"

namespace clnn::gst {
namespace {

constexpr int kIdleSecondsBeforeGivingUp = 15;

// The length of other formats is a guess from the bit rate, or from timestamps that may jump.
constexpr std::string_view kFormatsThatStateTheirLength[] = {
    "application/mxf", "application/x-3gp", "video/quicktime", "video/webm",
    "video/x-flv",     "video/x-matroska",  "video/x-ms-asf",  "video/x-msvideo"};

std::string_view media_type(const GstCaps* caps) {
  return caps && gst_caps_get_size(caps) > 0
             ? gst_structure_get_name(gst_caps_get_structure(caps, 0))
             : "";
}

bool shows_pictures(std::string_view type) {
  return type.starts_with("video/") || type.starts_with("image/");
}

// An unlinked pad would stop the demuxer at the end of the video, before the other streams' ends.
void discard_buffers(GstPad* pad) {
  gst_pad_add_probe(
      pad, GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad*, GstPadProbeInfo*, gpointer) { return GST_PAD_PROBE_DROP; }, nullptr, nullptr);
}

bool is_a(gpointer element, const char* kind) {
  const char* kinds = gst_element_get_metadata(GST_ELEMENT(element), GST_ELEMENT_METADATA_KLASS);
  return kinds && std::string_view(kinds).find(kind) != std::string_view::npos;
}

Owned<GError, g_error_free> error_in(GstMessage* message) {
  GError* error = nullptr;
  gst_message_parse_error(message, &error, nullptr);
  return Owned<GError, g_error_free>(error);
}

double seconds(GstClockTime time) { return static_cast<double>(time) / GST_SECOND; }

}  // namespace

VideoDecoding::VideoDecoding(GstBin* bin, GstGhostPad* output, const std::filesystem::path& file,
                             Handlers handlers)
    : output_(GST_PAD(output)), handlers_(std::move(handlers)) {
  GstElement* source = add_element(bin, "filesrc");
  g_object_set(source, "location", file.c_str(), nullptr);
  decoder_ = add_element(bin, "decodebin");
  gst_element_link(source, decoder_);
  prefer_va_decoders(decoder_);
  connect_signals();

  if (!std::filesystem::is_regular_file(file)) return;  // A pipe's writer may take its time.
  avi_length_ = length_in_avi_header(read_start(file, 64)).value_or(0);
  gst_pad_add_probe(
      adopt(gst_element_get_static_pad(source, "src")).get(), GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad*, GstPadProbeInfo*, gpointer self) {
        static_cast<VideoDecoding*>(self)->has_read_ = true;
        return GST_PAD_PROBE_OK;
      },
      this, nullptr);
  watchdog_ = std::jthread([this](const std::stop_token& stop) { watch_for_stall(stop); });
}

void VideoDecoding::connect_signals() {
  const auto found = +[](GstElement*, GstPad*, GstCaps* caps, VideoDecoding* self) -> gboolean {
    return self->should_decode(caps);
  };
  const auto unknown = +[](GstElement*, GstPad*, GstCaps* caps, VideoDecoding* self) {
    self->note_undecodable(caps);
  };
  const auto added = +[](GstElement*, GstPad* pad, VideoDecoding* self) { self->take_stream(pad); };
  const auto all_added = +[](GstElement*, VideoDecoding* self) {
    if (!adopt(gst_ghost_pad_get_target(GST_GHOST_PAD(self->output_)))) self->fail_without_video();
  };
  const auto plugged =
      +[](GstBin*, GstElement* element, VideoDecoding* self) { self->repair(element); };
  overhear_errors(decoder_, [this](GstMessage* error) {
    if (!has_video_ && GST_IS_ELEMENT(error->src) && is_a(error->src, "Demux")) fail_to_open(error);
  });
  g_signal_connect(decoder_, "element-added", G_CALLBACK(plugged), this);
  g_signal_connect(decoder_, "autoplug-continue", G_CALLBACK(found), this);
  g_signal_connect(decoder_, "unknown-type", G_CALLBACK(unknown), this);
  g_signal_connect(decoder_, "pad-added", G_CALLBACK(added), this);
  g_signal_connect(decoder_, "no-more-pads", G_CALLBACK(all_added), this);
}

void VideoDecoding::observe(GstEvent* event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_SEEK || type == GST_EVENT_EOS) plays_a_part_ = true;
  GstClockTimeDiff lateness = 0;
  if (type == GST_EVENT_QOS) gst_event_parse_qos(event, nullptr, nullptr, &lateness, nullptr);
  if (lateness > 0) lost_frames_.ignore();
}

void VideoDecoding::repair(GstElement* element) {
  if (states_its_length_ && is_a(element, "Demux")) {
    const auto added =
        +[](GstElement*, GstPad* pad, LostFrames* lost) { lost->follow_demuxed(pad); };
    g_signal_connect(element, "pad-added", G_CALLBACK(added), &lost_frames_);
  }
  if (std::string_view(G_OBJECT_TYPE_NAME(element)) == "GstQTDemux") {
    is_quicktime_ = true;
    intercept_movie_header(element, movie_);
  } else if (is_quicktime_ && is_a(element, "Parser")) {
    keep_full_range(element, movie_);
  }
}

bool VideoDecoding::should_decode(const GstCaps* caps) {
  const std::string_view type = media_type(caps);
  // Only a pipe brings one here, and libav's demuxer never ends.
  if (type == "image/gif") {
    fail_once("a GIF cannot be read from a pipe. Save it as a file");
    return false;
  }
  if (std::ranges::count(kFormatsThatStateTheirLength, type) > 0) states_its_length_ = true;
  const bool is_whole_file = !knows_format_.exchange(true);
  return is_whole_file || shows_pictures(type);
}

void VideoDecoding::take_stream(GstPad* pad) {
  auto caps = adopt(gst_pad_get_current_caps(pad));
  if (!caps) caps = adopt(gst_pad_query_caps(pad, nullptr));
  const std::string_view type = media_type(caps.get());
  length_.follow(pad);
  if (type.starts_with("audio/") && handlers_.sound) return handlers_.sound(pad);
  // When a file's streams change, decodebin removes the old pads before it adds the new.
  if (type != "video/x-raw" || adopt(gst_ghost_pad_get_target(GST_GHOST_PAD(output_))))
    return discard_buffers(pad);

  gst_ghost_pad_set_target(GST_GHOST_PAD(output_), pad);
  lost_frames_.follow_decoded(pad);
  gst_pad_add_probe(
      pad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
      [](GstPad* video, GstPadProbeInfo* info, gpointer data) {
        auto& self = *static_cast<VideoDecoding*>(data);
        if (!GST_IS_EVENT(info->data)) {
          self.gave_frame_ = true;
          self.note_refusal();
        } else if (GST_EVENT_TYPE(info->data) == GST_EVENT_EOS) {
          self.check_end(video);
        }
        return GST_PAD_PROBE_OK;
      },
      this, nullptr);
  gst_pad_add_probe(
      pad, GST_PAD_PROBE_TYPE_QUERY_UPSTREAM,
      [](GstPad*, GstPadProbeInfo* info, gpointer self) {
        return static_cast<VideoDecoding*>(self)->answer(GST_PAD_PROBE_INFO_QUERY(info))
                   ? GST_PAD_PROBE_HANDLED
                   : GST_PAD_PROBE_OK;
      },
      this, nullptr);
  const std::lock_guard lock(mutex_);
  has_video_ = true;
  changed_.notify_all();
}

void VideoDecoding::note_undecodable(const GstCaps* caps) {
  if (!shows_pictures(media_type(caps))) return;
  const std::lock_guard lock(mutex_);
  undecodable_ = media_type(caps);
}

// What follows the first error only says that the stream has stopped.
void VideoDecoding::fail_once(const std::string& cause) {
  if (!failed_.exchange(true)) handlers_.failed(cause);
}

void VideoDecoding::fail_without_video() {
  std::unique_lock lock(mutex_);
  const std::string format = undecodable_;
  lock.unlock();
  fail_once(format.empty() ? "this file holds no video"
                           : "no installed GStreamer plugin decodes " + format);
}

void VideoDecoding::fail_to_open(GstMessage* message) {
  fail_once(
      fmt::format("it is damaged, or neither a video nor a photo: {}", error_in(message)->message));
}

bool VideoDecoding::take_error(GstMessage* message) {
  const auto error = error_in(message);
  // decodebin says this of a file with no video at all too.
  if (g_error_matches(error.get(), GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN)) {
    fail_without_video();
  } else if (!has_video_ && error->domain == GST_STREAM_ERROR) {
    fail_to_open(message);
  } else {
    return failed_.exchange(true);
  }
  return true;
}

bool VideoDecoding::answer(GstQuery* query) const {
  GstFormat format{};
  if (GST_QUERY_TYPE(query) == GST_QUERY_DURATION)
    gst_query_parse_duration(query, &format, nullptr);
  if (format != GST_FORMAT_TIME || movie_.length == 0) return false;
  gst_query_set_duration(query, format, static_cast<gint64>(movie_.length));
  return true;
}

// An element downstream has had enough, or has failed.
void VideoDecoding::note_refusal() {
  if (gst_pad_get_last_flow_return(output_) != GST_FLOW_OK) plays_a_part_ = true;
}

// Empty if there is none.
std::string VideoDecoding::describe_damage(GstPad* video) {
  if (!gave_frame_) return "no frame of it can be decoded";
  gint64 duration = 0;
  if (states_its_length_ && gst_pad_query_duration(video, GST_FORMAT_TIME, &duration)) {
    const auto stated = std::max<GstClockTime>(std::max<gint64>(duration, 0), avi_length_);
    if (const auto end = length_.early_end(stated)) {
      return fmt::format("the file is cut off or damaged: it ends at {:.1f} s of {:.1f} s",
                         seconds(*end), seconds(stated));
    }
  }
  const std::optional<GstClockTime> loss = lost_frames_.first_loss();
  if (!loss) return {};
  return fmt::format("the file is damaged: frames at {:.1f} s cannot be decoded", seconds(*loss));
}

void VideoDecoding::check_end(GstPad* video) {
  note_refusal();
  const std::string damage = plays_a_part_ ? "" : describe_damage(video);
  if (damage.empty()) return;
  // An application stops at the error, so the frames must have reached the sink before it.
  gst_pad_peer_query(output_, adopt(gst_query_new_drain()).get());
  fail_once(damage);
}

// A demuxer may stop with neither a stream nor an error.
void VideoDecoding::watch_for_stall(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  for (int idle_seconds = 0; idle_seconds < kIdleSecondsBeforeGivingUp; ++idle_seconds) {
    const auto is_settled = [&] { return has_video_ || failed_; };
    if (changed_.wait_for(lock, stop, std::chrono::seconds(1), is_settled) || stop.stop_requested())
      return;
    if (has_read_.exchange(false)) idle_seconds = 0;
  }
  lock.unlock();
  fail_once("no video was found in this file, which may be damaged");
}

}  // namespace clnn::gst
