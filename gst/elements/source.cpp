#include <gst/base/gstbasesink.h>
#include <malloc.h>

#include <atomic>
#include <condition_variable>
#include <optional>
#include <thread>

#include "engine/base/error.h"
#include "gst/elements/elements.h"
#include "gst/source/camera_connection.h"
#include "gst/source/certificate_check.h"
#include "gst/support/back_off.h"
#include "gst/support/secret_property.h"

namespace clnn::gst {
namespace {

using Clock = std::chrono::steady_clock;

bool uses_tls(std::string_view scheme) { return scheme == "https" || scheme.starts_with("rtsps"); }

// Each connection has new threads, and so other arenas of glibc's, which keep what is freed in
// them. Giving that back walks the whole heap, so all cameras together do it once a second at most.
void release_freed_memory() {
#ifdef __GLIBC__
  static std::atomic<Clock::time_point> next;
  Clock::time_point due = next;
  const Clock::time_point now = Clock::now();
  if (now >= due && next.compare_exchange_strong(due, now + std::chrono::seconds(1)))
    malloc_trim(0);
#endif
}

// A pipeline lets none of its sinks play until each has had a frame, so a camera that is away at
// the start would hold all others up. A gap event does not help: encoders and videorate keep it.
gboolean let_sinks_start_empty(GstPad* output, gpointer /*data*/) {
  const auto input = adopt(gst_pad_get_peer(output));
  if (!input) return FALSE;
  const auto element = adopt(gst_pad_get_parent_element(input.get()));
  if (GST_IS_BASE_SINK(element.get())) {
    gst_base_sink_set_async_enabled(GST_BASE_SINK(element.get()), FALSE);
  }
  return gst_pad_forward(input.get(), let_sinks_start_empty, nullptr);
}

// A thread of its own opens and closes the connections, so no state change waits for a camera.
class Source : public Element {
 public:
  explicit Source(GstElement* element)
      : Element(element),
        output_(gst_pad_new_from_template(gst_element_get_pad_template(element, "src"), "src")) {
    gst_pad_set_query_function(output_,
                               [](GstPad* /*pad*/, GstObject* parent, GstQuery* query) -> gboolean {
                                 return of<Source>(parent).answer(query);
                               });
    gst_pad_set_event_function(output_,
                               [](GstPad* /*pad*/, GstObject* parent, GstEvent* event) -> gboolean {
                                 return of<Source>(parent).pass_upstream(adopt(event));
                               });
    gst_element_add_pad(element, output_);
    GST_OBJECT_FLAG_SET(element, GST_ELEMENT_FLAG_SOURCE);
  }

  static ElementClass describe() {
    return {
        .name = "clsource",
        .type_name = "GstClSource",
        .title = "Camera that reconnects",
        .classification = "Source/Video",
        .description = "Decodes a camera, and reconnects when it fails",
        .source_caps = adopt(gst_caps_from_string("video/x-raw(ANY)")),
        .properties = {
            address_property(&Source::uri_, {"uri", "The camera, such as rtsp://host/stream"}),
            property(
                &Source::ca_file_,
                {"tls-ca-file", "PEM certificates to trust: an authority's, or the camera's own"}),
            property(&Source::latency_ms_,
                     {"latency", "Milliseconds that RTSP waits for late packets"},
                     {0, 60'000, 200}),
            property(&Source::timeout_,
                     {"timeout", "Seconds without a frame after which it reconnects"},
                     {1, 3600, 15}),
            property(&Source::max_reconnect_interval_,
                     {"max-reconnect-interval", "The longest wait between attempts, in seconds"},
                     {1, 300, 5}),
            property(&Source::stats, {"stats", "Frames, and connections that gave any"}),
        }};
  }

  static GType base_type() { return GST_TYPE_ELEMENT; }

  static void install_methods(gpointer element_class) {
    GstElementClass* methods = GST_ELEMENT_CLASS(element_class);
    methods->change_state = [](GstElement* element, GstStateChange change) {
      return of<Source>(element).change_state(change);
    };
    methods->send_event = [](GstElement* element, GstEvent* event) -> gboolean {
      const auto owned = adopt(event);
      if (GST_EVENT_TYPE(event) != GST_EVENT_EOS) return FALSE;
      auto& self = of<Source>(element);
      self.update([&] { self.state_.ending = true; });
      return TRUE;
    };
  }

 private:
  struct State {
    bool playing = false;
    bool ending = false;
    bool stopping = false;
    uint64_t frames = 0;
    uint64_t connections = 0;
    bool away = false;  // That has been reported.

    // Of the current connection.
    std::optional<std::string> failure;
    std::optional<Clock::time_point> quiet_since;  // Empty while the pipeline holds the camera up.
    bool gave_frames = false;
  };

  template <typename Change>
  void update(Change change) {
    const std::lock_guard lock(mutex_);
    change();
    changed_.notify_all();
  }

  GstStateChangeReturn change_state(GstStateChange change) {
    if (change == GST_STATE_CHANGE_READY_TO_PAUSED && !attempt([&] { start(); })) {
      return GST_STATE_CHANGE_FAILURE;
    }
    if (change == GST_STATE_CHANGE_NULL_TO_READY) let_sinks_start_empty(output_, nullptr);
    update([&] { state_.playing = GST_STATE_TRANSITION_NEXT(change) == GST_STATE_PLAYING; });
    const bool stops = change == GST_STATE_CHANGE_PAUSED_TO_READY;
    if (stops) update([&] { state_.stopping = true; });
    const auto result =
        GST_ELEMENT_CLASS(g_type_class_peek(base_type()))->change_state(element(), change);
    // Only now is the pad inactive, which frees a frame that a blocking probe holds.
    if (stops && thread_.joinable()) thread_.join();
    const bool paused = GST_STATE_TRANSITION_NEXT(change) == GST_STATE_PAUSED;
    return paused && result == GST_STATE_CHANGE_SUCCESS ? GST_STATE_CHANGE_NO_PREROLL : result;
  }

  void start() {
    options_ = {setting(uri_), setting(latency_ms_)};
    const char* uri = options_.uri.c_str();
    require(gst_uri_is_valid(uri), "uri must be like rtsp://host/stream or v4l2:///dev/video0");
    require(!gst_uri_has_protocol(uri, "file"), "clsource is for cameras. Use uridecodebin.");
    const OwnedString scheme(gst_uri_get_protocol(uri));
    require(gst_uri_protocol_is_supported(GST_URI_SRC, scheme.get()),
            "No installed GStreamer plugin reads {}://", scheme.get());
    const std::string ca_file = setting(ca_file_);
    if (uses_tls(scheme.get())) {
      options_.certificate_check = make_certificate_check(
          ca_file, [this](const std::string& cause) { note_failure(cause); });
    } else {
      require(ca_file.empty(),
              "tls-ca-file is for rtsps:// and https://, but uri begins with {}://", scheme.get());
    }
    update([&] { state_ = {}; });
    thread_ = std::thread([this] { attempt([&] { keep_connected(); }); });
  }

  bool is_wanted() const { return state_.playing && !state_.ending && !state_.stopping; }

  bool gave_frames() const {
    const std::lock_guard lock(mutex_);
    return state_.gave_frames;
  }

  void keep_connected() {
    BackOff back_off{std::chrono::seconds(setting(max_reconnect_interval_))};
    while (true) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return state_.playing || state_.ending || state_.stopping; });
      if (state_.stopping) return;
      if (state_.ending) break;
      state_.failure.reset();
      state_.quiet_since = Clock::now();
      state_.gave_frames = false;
      lock.unlock();
      play_once();
      if (gave_frames()) {
        release_freed_memory();
        back_off.reset();
      }
      lock.lock();
      changed_.wait_for(lock, back_off.next(), [&] { return !is_wanted(); });
    }
    begin_stream();
    gst_pad_push_event(output_, gst_event_new_eos());
  }

  // The first cause is the one that tells most.
  void note_failure(const std::string& cause) {
    update([&] { state_.failure = state_.failure.value_or(cause); });
  }

  void play_once() {
    begin_stream();
    const auto note_end = [this](const std::string& cause) { note_failure(cause); };
    const auto note_negotiation = [this](bool begins) {
      update([&] { state_.quiet_since = begins ? std::nullopt : std::optional(Clock::now()); });
    };
    const CameraConnection connection(
        element(), output_, options_,
        {[this](Ref<GstBuffer> frame) { return push(std::move(frame)); }, note_end,
         note_negotiation});
    change_setting(input_, connection.input());
    if (const auto cause = wait_for_failure()) {
      GST_INFO_OBJECT(element(), "The camera failed: %s", cause->c_str());
      bool reported = false;
      update([&] { reported = std::exchange(state_.away, true); });
      if (!reported) {
        post(GST_MESSAGE_WARNING, fmt::format("No video from {}, so it is tried again: {}",
                                              without_credentials(options_.uri), *cause));
      }
    }
    change_setting(input_, {});
  }

  // Nothing if the connection is no longer wanted.
  std::optional<std::string> wait_for_failure() {
    const std::chrono::seconds timeout(setting(timeout_));
    std::unique_lock lock(mutex_);
    while (is_wanted() && !state_.failure) {
      const auto deadline = state_.quiet_since.value_or(Clock::now()) + timeout;
      if (Clock::now() >= deadline) {
        state_.failure = fmt::format("no frame came for {} s", timeout.count());
      } else {
        changed_.wait_until(lock, deadline);
      }
    }
    return is_wanted() ? state_.failure : std::nullopt;
  }

  GstFlowReturn push(Ref<GstBuffer> frame) {
    std::unique_lock lock(mutex_);
    state_.quiet_since.reset();
    ++state_.frames;
    const bool first = !std::exchange(state_.gave_frames, true);
    const bool back = first && !state_.failure && std::exchange(state_.away, false);
    if (first) ++state_.connections;
    lock.unlock();
    if (back)
      post(GST_MESSAGE_INFO, "Video from " + without_credentials(options_.uri) + " is back");
    if (first) gst_element_post_message(element(), gst_message_new_latency(GST_OBJECT(element())));

    const GstFlowReturn flow = gst_pad_push(output_, frame.release());
    lock.lock();
    state_.quiet_since = Clock::now();
    if (flow == GST_FLOW_OK || flow == GST_FLOW_FLUSHING) return flow;
    // The pipeline wants no more, which no new connection would change.
    const bool was_ending = std::exchange(state_.ending, true);
    changed_.notify_all();
    lock.unlock();
    if (flow != GST_FLOW_EOS && !was_ending) GST_ELEMENT_FLOW_ERROR(element(), flow);
    return flow;
  }

  // All connections are one stream, so that tracks and counts go on after an outage.
  void begin_stream() {
    if (adopt(gst_pad_get_sticky_event(output_, GST_EVENT_STREAM_START, 0))) return;
    GstEvent* start = gst_event_new_stream_start(OwnedString(g_uuid_string_random()).get());
    gst_event_set_group_id(start, gst_util_group_id_next());
    gst_pad_push_event(output_, start);
  }

  bool answer(GstQuery* query) {
    const auto input = setting(input_);
    if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY) {
      GstClockTime least = setting(latency_ms_) * GST_MSECOND;
      if (input && gst_pad_peer_query(input.get(), query)) {
        gst_query_parse_latency(query, nullptr, &least, nullptr);
      }
      gst_query_set_latency(query, TRUE, least, GST_CLOCK_TIME_NONE);
      return true;
    }
    if (GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT) {
      return input && gst_pad_peer_query(input.get(), query);
    }
    return gst_pad_query_default(output_, GST_OBJECT(element()), query);
  }

  bool pass_upstream(Ref<GstEvent> event) const {
    const GstEventType type = GST_EVENT_TYPE(event.get());
    if (type == GST_EVENT_SEEK) return false;
    // The times in a QoS event are the pipeline's, not the decoder's.
    const auto input = setting(input_);
    if (input && type != GST_EVENT_QOS) gst_pad_push_event(input.get(), event.release());
    return true;
  }

  OwnedStructure stats() const {
    const std::lock_guard lock(mutex_);
    return OwnedStructure(gst_structure_new("stats", "frames", G_TYPE_UINT64, state_.frames,
                                            "connections", G_TYPE_UINT64, state_.connections,
                                            nullptr));
  }

  std::string uri_;
  std::string ca_file_;
  unsigned latency_ms_ = 0;
  unsigned timeout_ = 0;
  unsigned max_reconnect_interval_ = 0;

  GstPad* output_;
  CameraConnection::Options options_;
  Ref<GstPad> input_;  // The current connection's. Other threads take it with setting().
  std::thread thread_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  State state_;
};

}  // namespace

bool register_source(GstPlugin* plugin) { return register_element<Source>(plugin); }

}  // namespace clnn::gst
