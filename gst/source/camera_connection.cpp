#include "gst/source/camera_connection.h"

#include "engine/base/error.h"
#include "gst/source/failure_cause.h"
#include "gst/support/element.h"
#include "gst/support/va_display.h"
#include "gst/video/packet_tap.h"

namespace clnn::gst {
namespace {

bool has_property(GstElement* element, const char* name) {
  return g_object_class_find_property(G_OBJECT_GET_CLASS(element), name) != nullptr;
}

}  // namespace

CameraConnection::CameraConnection(GstElement* owner, GstPad* output, Options options,
                                   Handlers handlers)
    : owner_(owner),
      output_(output),
      options_(std::move(options)),
      handlers_(std::move(handlers)),
      input_(sink_reference(gst_pad_new("input", GST_PAD_SINK))),
      bin_(sink_reference(gst_bin_new(nullptr))),
      bus_(adopt(GST_BUS(
          gst_object_ref_sink(g_object_new(GST_TYPE_BUS, "enable-async", FALSE, nullptr))))) {
  make_input();
  make_decoder();
  gst_bus_set_sync_handler(
      bus_.get(),
      [](GstBus* /*bus*/, GstMessage* message, gpointer data) {
        of(data).handle(adopt(message).get());
        return GST_BUS_DROP;
      },
      this, nullptr);
  gst_element_set_bus(bin_.get(), bus_.get());

  GList* contexts = gst_element_get_contexts(owner);
  for (GList* link = contexts; link; link = link->next) {
    gst_element_set_context(bin_.get(), adopt(static_cast<GstContext*>(link->data)).get());
  }
  g_list_free(contexts);

  // Every source starts at 0 in the bin, whether it stamps frames by the clock or counts them.
  auto clock = adopt(gst_element_get_clock(owner));
  if (!clock) clock = adopt(gst_system_clock_obtain());
  const GstClockTime now = gst_clock_get_time(clock.get());
  started_at_ = now - std::min(now, gst_element_get_base_time(owner));
  gst_element_set_clock(bin_.get(), clock.get());
  gst_element_set_base_time(bin_.get(), now);
  if (gst_element_set_state(bin_.get(), GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE) {
    handlers_.ended("it cannot be opened");
  }
}

CameraConnection::~CameraConnection() {
  gst_element_set_state(bin_.get(), GST_STATE_NULL);
  gst_pad_set_active(input_.get(), FALSE);
  gst_element_set_bus(bin_.get(), nullptr);
}

void CameraConnection::make_input() {
  GstPad* pad = input_.get();
  gst_pad_set_element_private(pad, this);
  gst_pad_set_chain_function(pad, [](GstPad* input, GstObject* /*parent*/, GstBuffer* buffer) {
    auto& self = of(input->element_private);
    return self.handlers_.frame(self.with_times(adopt(buffer)));
  });
  gst_pad_set_event_function(pad,
                             [](GstPad* input, GstObject* /*parent*/, GstEvent* event) -> gboolean {
                               return of(input->element_private).pass_event(adopt(event));
                             });
  gst_pad_set_query_function(pad,
                             [](GstPad* input, GstObject* /*parent*/, GstQuery* query) -> gboolean {
                               return of(input->element_private).pass_query(query);
                             });
  gst_pad_set_active(pad, TRUE);
}

void CameraConnection::make_decoder() {
  GstElement* decoder = gst_element_factory_make("uridecodebin", nullptr);
  require(decoder != nullptr, "The element uridecodebin is missing. Install gst-plugins-base.");
  gst_bin_add(GST_BIN(bin_.get()), decoder);
  g_object_set(decoder, "uri", options_.uri.c_str(), "expose-all-streams", FALSE, "caps",
               adopt(gst_caps_from_string("video/x-raw(ANY)")).get(), nullptr);
  const auto source_made = +[](GstElement* /*decoder*/, GstElement* source, gpointer data) {
    of(data).configure_source(source);
  };
  const auto pad_added = +[](GstElement* /*decoder*/, GstPad* pad, gpointer data) {
    // A second video stream finds the pad taken.
    gst_pad_link_full(pad, of(data).input_.get(), GST_PAD_LINK_CHECK_NOTHING);
  };
  const auto element_added =
      +[](GstBin* /*decoder*/, GstBin* /*parent*/, GstElement* element, gpointer data) {
        tap_private_decoder(of(data).owner_, element);
        // It would wait for further kinds of part, until a queue of frames is full.
        if (std::string_view(G_OBJECT_TYPE_NAME(element)) == "GstMultipartDemux") {
          g_object_set(element, "single-stream", TRUE, nullptr);
        }
      };
  prefer_va_decoders(decoder);
  g_signal_connect(decoder, "deep-element-added", G_CALLBACK(element_added), this);
  g_signal_connect(decoder, "source-setup", G_CALLBACK(source_made), this);
  g_signal_connect(decoder, "pad-added", G_CALLBACK(pad_added), this);
}

void CameraConnection::configure_source(GstElement* source) {
  if (options_.certificate_check && has_property(source, "tls-database")) {
    g_object_set(source, "tls-database", options_.certificate_check.get(), nullptr);
  }
  const std::string_view type = G_OBJECT_TYPE_NAME(source);
  if (type == "GstRTSPSrc") configure_rtsp(source);
  // MJPEG has no times but those of its arrival.
  if (type == "GstSoupHTTPSrc")
    g_object_set(source, "is-live", TRUE, "do-timestamp", TRUE, nullptr);
}

void CameraConnection::configure_rtsp(GstElement* source) {
  g_object_set(source, "latency", options_.latency_ms, "add-reference-timestamp-meta", TRUE,
               nullptr);
  // TCP loses no packets among many cameras, and tells at once of one that has gone.
  if (gst_uri_has_protocol(options_.uri.c_str(), "rtsp")) {
    gst_util_set_object_arg(G_OBJECT(source), "protocols", "tcp");
  }
  const auto select =
      +[](GstElement* /*source*/, guint index, GstCaps* caps, gpointer data) -> gboolean {
    const char* media = gst_structure_get_string(gst_caps_get_structure(caps, 0), "media");
    if (g_strcmp0(media, "video") != 0) return FALSE;
    int first = -1;
    const auto stream = static_cast<int>(index);
    return of(data).video_stream_.compare_exchange_strong(first, stream) || first == stream;
  };
  g_signal_connect(source, "select-stream", G_CALLBACK(select), this);
}

// MJPEG has no durations, on which videorate aborts, and only one time for frames that come at
// once.
Ref<GstBuffer> CameraConnection::with_times(Ref<GstBuffer> frame) {
  constexpr GstClockTime kLeastInterval = GST_MSECOND;
  constexpr GstClockTime kUsualInterval = GST_SECOND / 30;
  if (!GST_BUFFER_PTS_IS_VALID(frame.get()) || !GST_BUFFER_DURATION_IS_VALID(frame.get())) {
    frame = adopt(gst_buffer_make_writable(frame.release()));
    const GstClockTime earliest = last_pts_ ? *last_pts_ + kLeastInterval : 0;
    if (!GST_BUFFER_PTS_IS_VALID(frame.get()) || frame->pts < earliest) frame->pts = earliest;
    if (!GST_BUFFER_DURATION_IS_VALID(frame.get())) {
      frame->duration = last_pts_ ? frame->pts - *last_pts_ : kUsualInterval;
    }
  }
  last_pts_ = frame->pts;
  return frame;
}

bool CameraConnection::pass_query(GstQuery* query) const {
  if (GST_QUERY_TYPE(query) == GST_QUERY_ACCEPT_CAPS) {
    // Caps that the pipeline refuses then fail with the first frame, as its own fault.
    gst_query_set_accept_caps_result(query, TRUE);
    return true;
  }
  if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION) return gst_pad_peer_query(output_, query);
  handlers_.negotiation(true);
  const bool answered = gst_pad_peer_query(output_, query);
  handlers_.negotiation(false);
  return answered;
}

bool CameraConnection::pass_event(Ref<GstEvent> event) {
  switch (GST_EVENT_TYPE(event.get())) {
    case GST_EVENT_EOS: handlers_.ended("its stream ended"); return true;
    case GST_EVENT_STREAM_START:
    case GST_EVENT_CUSTOM_DOWNSTREAM_STICKY:  // That of HTTP's headers holds the whole address.
    case GST_EVENT_FLUSH_START:
    case GST_EVENT_FLUSH_STOP:
    case GST_EVENT_STREAM_GROUP_DONE: return true;
    case GST_EVENT_CAPS:
      handlers_.negotiation(true);
      gst_pad_push_event(output_, event.release());
      handlers_.negotiation(false);
      return true;
    case GST_EVENT_SEGMENT: {
      last_pts_.reset();
      GstSegment segment;
      gst_event_copy_segment(event.get(), &segment);
      segment.base += started_at_;
      segment.time = segment.base;
      event = adopt(gst_event_new_segment(&segment));
      break;
    }
    default: break;
  }
  gst_pad_push_event(output_, event.release());
  return true;
}

void CameraConnection::handle(GstMessage* message) {
  switch (GST_MESSAGE_TYPE(message)) {
    case GST_MESSAGE_ERROR: handlers_.ended(failure_cause(message, options_.uri)); break;
    case GST_MESSAGE_NEED_CONTEXT:
    case GST_MESSAGE_HAVE_CONTEXT:
      gst_element_post_message(owner_, gst_message_ref(message));
      break;
    case GST_MESSAGE_LATENCY:
      gst_element_post_message(owner_, gst_message_new_latency(GST_OBJECT(owner_)));
      break;
    default: break;
  }
}

}  // namespace clnn::gst
