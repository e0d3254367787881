#include "tools/clnn/media/playback.h"

#include <chrono>

#include "engine/base/text.h"
#include "gst/elements/elements.h"
#include "gst/files/add_element.h"
#include "tools/clnn/media/interrupts.h"
#include "tools/clnn/progress_bar.h"
#include "tools/clnn/report.h"

namespace clnn::tool {
namespace {

using gst::adopt;
using gst::text_of;
using Clock = std::chrono::steady_clock;

constexpr GstClockTime kProgressInterval = 100 * GST_MSECOND;
// Most demuxers and decoders end the stream after their error, but not all.
constexpr std::chrono::seconds kTimeToEndAfterDamage(5);
constexpr std::chrono::seconds kTimeToGiveUpAfterDamage(60);

// From then on the pad answers GST_FLOW_EOS, which stops what is upstream.
void end_stream_at(GstElement* element) {
  gst_pad_send_event(adopt(gst_element_get_static_pad(element, "sink")).get(), gst_event_new_eos());
}

std::string describe_progress(uint64_t frames, Clock::duration time) {
  if (frames == 0) return "starting; the first time, this compiles kernels";
  const double seconds = std::max(std::chrono::duration<double>(time).count(), 1.0);
  return fmt::format("frame {}, {:.1f} a second", frames, static_cast<double>(frames) / seconds);
}

}  // namespace

void start_gstreamer() {
  gst_init(nullptr, nullptr);
  require(gst::register_elements(nullptr), "cannot register the elements");
}

GstBuffer* Passing::writable() const {
  probe->data = gst_buffer_make_writable(buffer());
  return buffer();
}

GstVideoInfo Passing::info() const {
  GstVideoInfo info;
  gst_video_info_from_caps(&info, adopt(gst_pad_get_current_caps(pad)).get());
  return info;
}

GstClockTime Passing::running_time() const {
  const auto event = adopt(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
  const GstSegment* segment = nullptr;
  if (event) gst_event_parse_segment(event.get(), &segment);
  if (!segment || segment->format != GST_FORMAT_TIME) return GST_CLOCK_TIME_NONE;
  return gst_segment_to_running_time(segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer()));
}

GstCaps* Passing::new_caps() const {
  GstCaps* caps = nullptr;
  if (GST_EVENT_TYPE(probe->data) == GST_EVENT_CAPS)
    gst_event_parse_caps(GST_PAD_PROBE_INFO_EVENT(probe), &caps);
  return caps;
}

Playback::Playback(std::filesystem::path file, uint64_t frame_limit)
    : file_(std::move(file)),
      frame_limit_(frame_limit),
      pipeline_(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr)))) {
  source_ = append("clfilesrc");
  set(source_, "location", file_);
  gate_ = append("identity");
  probe(gate_, "sink", GST_PAD_PROBE_TYPE_BUFFER,
        [this](const Passing& frame) { return admit(frame); });
}

Playback::~Playback() { gst_element_set_state(pipeline_.get(), GST_STATE_NULL); }

// Building.

GstElement* Playback::add(const char* factory) {
  return gst::add_element(GST_BIN(pipeline_.get()), factory);
}

GstElement* Playback::append(const char* factory) {
  GstElement* element = add(factory);
  require(last_ == nullptr || gst_element_link(last_, element), "cannot link {}", factory);
  return last_ = element;
}

GstElement* Playback::append_detector(const Options& options) {
  detector_ = append("cldetect");
  set(detector_, "model", options.model);
  set(detector_, "device", options.device);
  set(detector_, "preset", options.preset);
  set(detector_, "labels-file", options.labels_file);
  set(detector_, "prompts", options.prompts);
  set(detector_, "text-model", options.text_model);
  set(detector_, "classes", options.classes);
  set(detector_, "min-size", std::to_string(options.min_size));
  if (options.precision != Precision::automatic)
    set(detector_, "precision", std::string(precision_name(options.precision)));
  if (options.threshold) set(detector_, "threshold", fmt::format("{}", *options.threshold));
  return detector_;
}

void Playback::post_error(const std::string& cause) {
  GST_ELEMENT_ERROR(gate_, RESOURCE, FAILED, ("%s", valid_text(cause.c_str()).c_str()), (nullptr));
}

template <typename Action>
void Playback::attempt(Action action) {
  try {
    action();
  } catch (const std::exception& error) {
    post_error(error.what());
  }
}

void Playback::probe(GstElement* element, const char* pad, GstPadProbeType type,
                     std::function<GstPadProbeReturn(const Passing&)> handler) {
  using Guarded = std::function<GstPadProbeReturn(const Passing&)>;
  auto* guarded = new Guarded([this, handler = std::move(handler)](const Passing& passing) {
    GstPadProbeReturn verdict = GST_PAD_PROBE_DROP;
    attempt([&] { verdict = handler(passing); });
    return verdict;
  });
  gst_pad_add_probe(
      adopt(gst_element_get_static_pad(element, pad)).get(), type,
      [](GstPad* at, GstPadProbeInfo* info, gpointer data) {
        return (*static_cast<Guarded*>(data))({at, info});
      },
      guarded, [](gpointer data) { delete static_cast<Guarded*>(data); });
}

void Playback::on_frame(std::function<void(const Passing&)> handler) {
  probe(last_, "src", GST_PAD_PROBE_TYPE_BUFFER,
        [handler = std::move(handler)](const Passing& frame) {
          handler(frame);
          return GST_PAD_PROBE_OK;
        });
}

void Playback::count_frames_here() {
  on_frame([this](const Passing& frame) {
    position_ = frame.running_time();
    ++done_;
    note_progress();
  });
}

void Playback::remove_limits(GstElement* queue) {
  for (const char* limit : {"max-size-buffers", "max-size-bytes", "max-size-time"})
    set(queue, limit, "0");
  probe(queue, "sink", GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, [](const Passing& query) {
    return GST_QUERY_IS_SERIALIZED(query.probe->data) ? GST_PAD_PROBE_HANDLED : GST_PAD_PROBE_OK;
  });
}

void Playback::drop_tags_after(GstElement* element) {
  probe(element, "src", GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, [](const Passing& event) {
    const GstEventType type = GST_EVENT_TYPE(event.probe->data);
    return type == GST_EVENT_TAG || type == GST_EVENT_TOC ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
  });
}

void Playback::on_sound(std::function<void(GstCaps*, GstElement*)> handler) {
  sound_handler_ = std::move(handler);
  set(source_, "sound", "true");
  const auto added = +[](GstElement* /*source*/, GstPad* stream, Playback* self) {
    self->attempt([&] { self->take_sound(stream); });
  };
  g_signal_connect(source_, "pad-added", G_CALLBACK(added), this);
}

// On the streaming threads.

GstPadProbeReturn Playback::admit(const Passing& frame) {
  if (frame_limit_ == 0 || admitted_ < frame_limit_) {
    ++admitted_;
    return GST_PAD_PROBE_OK;
  }
  const GstClockTime time = frame.running_time();
  limit_time_ = GST_CLOCK_TIME_IS_VALID(time) ? time : 0;
  end_stream_at(gate_);
  return GST_PAD_PROBE_DROP;
}

void Playback::take_sound(GstPad* stream) {
  GstElement* queue = add("queue");
  remove_limits(queue);
  probe(queue, "src", GST_PAD_PROBE_TYPE_BUFFER, [this](const Passing& sound) {
    const GstClockTime time = sound.running_time();
    if (!GST_CLOCK_TIME_IS_VALID(time) || time <= limit_time_) return GST_PAD_PROBE_OK;
    gst_pad_push_event(sound.pad, gst_event_new_eos());
    return GST_PAD_PROBE_DROP;
  });
  auto caps = adopt(gst_pad_get_current_caps(stream));
  if (!caps) caps = adopt(gst_pad_query_caps(stream, nullptr));
  sound_handler_(caps.get(), queue);
  gst_element_sync_state_with_parent(queue);
  gst_pad_link_full(stream, adopt(gst_element_get_static_pad(queue, "sink")).get(),
                    GST_PAD_LINK_CHECK_NOTHING);
  const std::lock_guard lock(mutex_);
  sound_queues_.push_back(queue);
}

// Playing.

Playback::Outcome Playback::play(const std::string& title) {
  const gst::Ref<GstBus> bus(gst_element_get_bus(pipeline_.get()));
  gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
  constexpr auto kWanted =
      static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);
  ProgressBar bar;
  Outcome outcome;
  Clock::time_point first_frame = Clock::now();
  Clock::time_point last_change = first_frame;
  bool ended = false;
  while (true) {
    const auto message = adopt(gst_bus_timed_pop_filtered(bus.get(), kProgressInterval, kWanted));
    if (const uint64_t done = done_; std::exchange(outcome.frames, done) != done || message)
      last_change = Clock::now();
    if (outcome.frames == 0) first_frame = Clock::now();
    if (!message) {
      bar.show(fraction_done(),
               title + ": " + describe_progress(outcome.frames, Clock::now() - first_frame));
    } else if (message->type == GST_MESSAGE_WARNING) {
      fmt::print(stderr, "clnn: {}: warning: {}\n", file_.string(), text_of(message.get()));
    } else if (message->type == GST_MESSAGE_ERROR) {
      const std::string damage = take_error(message.get());
      if (outcome.damage.empty()) outcome.damage = damage;
      // An error cancels a start that is still waiting for an encoder's first frame.
      gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
    } else {
      break;
    }
    require(!is_interrupted() || outcome.frames > 0, "interrupted");
    const auto idle = outcome.damage.empty() ? Clock::duration() : Clock::now() - last_change;
    require(idle < kTimeToGiveUpAfterDamage, "{}", outcome.damage);
    const bool stalled = idle > kTimeToEndAfterDamage;
    if ((is_interrupted() || stalled) && !std::exchange(ended, true)) end_streams();
  }
  require(outcome.frames > 0, "{}",
          outcome.damage.empty() ? "no frame was decoded" : outcome.damage);
  const bool limited = GST_CLOCK_TIME_IS_VALID(limit_time_.load());
  if (limited) outcome.damage.clear();  // It lies past the frames that were asked for.
  outcome.is_whole = !limited && !ended && outcome.damage.empty();
  return outcome;
}

void Playback::end_streams() {
  std::unique_lock lock(mutex_);
  const std::vector<GstElement*> queues = sound_queues_;
  lock.unlock();
  for (GstElement* queue : queues) end_stream_at(queue);
  end_stream_at(gate_);
}

std::optional<double> Playback::fraction_done() const {
  gint64 duration = 0;
  std::optional<double> fraction;
  if (const GstClockTime position = position_;
      GST_CLOCK_TIME_IS_VALID(position) &&
      gst_element_query_duration(gate_, GST_FORMAT_TIME, &duration) && duration > 0) {
    fraction = static_cast<double>(position) / static_cast<double>(duration);
  }
  if (frame_limit_ == 0) return fraction;
  return std::max(fraction.value_or(0),
                  static_cast<double>(done_) / static_cast<double>(frame_limit_));
}

// Throws, unless the file is damaged after some good frames.
std::string Playback::take_error(GstMessage* message) const {
  std::string text = text_of(message);
  if (message->src == GST_OBJECT(detector_)) throw DetectorError(text);
  if (const std::string name = valid_text(file_.c_str()) + ": "; text.starts_with(name))
    text.erase(0, name.size());
  const GstStructure* details = nullptr;
  gst_message_parse_error_details(message, &details);
  if (int flow = 0; details && gst_structure_get_int(details, "flow-return", &flow) &&
                    flow == GST_FLOW_NOT_NEGOTIATED) {
    const auto caps =
        adopt(gst_pad_get_current_caps(adopt(gst_element_get_static_pad(source_, "src")).get()));
    fail("its frames or its sound cannot be converted. The frames are {}",
         OwnedString(gst_caps_to_string(caps.get())).get());
  }
  // A sink or a muxer gives the cause only in the last line of its details.
  if (const std::string_view type = G_OBJECT_TYPE_NAME(message->src);
      type == "GstFileSink" || type.ends_with("Mux")) {
    const std::string debug =
        valid_text(gst_structure_get_string(gst_message_get_structure(message), "debug"));
    fail("cannot write the video: {} {}", text, debug.substr(debug.rfind('\n') + 1));
  }
  if (admitted_ == 0 || !gst_object_has_as_ancestor(message->src, GST_OBJECT(source_)))
    throw Error(text);
  return text;
}

}  // namespace clnn::tool
