#include "gst/record/side_pipeline.h"

#include "engine/base/error.h"

namespace clnn::gst {
namespace {

constexpr std::chrono::seconds kFinishPatience{30};

Ref<GstElement> parse(const std::string& description) {
  GError* error = nullptr;
  GstElement* bin = gst_parse_bin_from_description_full(description.c_str(), TRUE, nullptr,
                                                        GST_PARSE_FLAG_FATAL_ERRORS, &error);
  const Owned<GError, g_error_free> owned(error);
  if (!bin) {
    fail(
        "Recording needs a plugin that is missing: {}. Install GStreamer's good, bad and ugly "
        "sets.",
        error->message);
  }
  return sink_reference(bin);
}

}  // namespace

SidePipeline::SidePipeline(const std::string& description, GstCaps* input, Output output)
    : output_(std::move(output)),
      bin_(parse(description)),
      source_(sink_reference(gst_pad_new("source", GST_PAD_SRC))),
      sink_(sink_reference(gst_pad_new("sink", GST_PAD_SINK))) {
  const auto bus =
      sink_reference(GST_BUS(g_object_new(GST_TYPE_BUS, "enable-async", FALSE, nullptr)));
  gst_bus_set_sync_handler(
      bus.get(),
      [](GstBus* /*bus*/, GstMessage* message, gpointer data) {
        const auto owned = adopt(message);
        if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_ERROR) return GST_BUS_DROP;
        GError* error = nullptr;
        gst_message_parse_error(message, &error, nullptr);
        static_cast<SidePipeline*>(data)->end(fmt::format(
            "{}: {}", GST_MESSAGE_SRC_NAME(message), Owned<GError, g_error_free>(error)->message));
        return GST_BUS_DROP;
      },
      this, nullptr);
  gst_element_set_bus(bin_.get(), bus.get());
  make_pads();
  gst_element_set_state(bin_.get(), GST_STATE_PLAYING);

  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  push(adopt(gst_event_new_stream_start("clip")));
  push(adopt(gst_event_new_caps(input)));
  push(adopt(gst_event_new_segment(&segment)));
}

SidePipeline::~SidePipeline() { gst_element_set_state(bin_.get(), GST_STATE_NULL); }

void SidePipeline::make_pads() {
  gst_pad_set_element_private(sink_.get(), this);
  gst_pad_set_chain_function(sink_.get(),
                             [](GstPad* pad, GstObject* /*parent*/, GstBuffer* buffer) {
                               return of(pad).receive(adopt(buffer));
                             });
  gst_pad_set_event_function(sink_.get(),
                             [](GstPad* pad, GstObject* /*parent*/, GstEvent* event) -> gboolean {
                               if (GST_EVENT_TYPE(adopt(event).get()) == GST_EVENT_EOS)
                                 of(pad).end({});
                               return TRUE;
                             });
  gst_pad_set_query_function(source_.get(), [](GstPad* pad, GstObject* parent, GstQuery* query) {
    // A muxer asks, and must hear that it need not hurry.
    return GST_QUERY_TYPE(query) == GST_QUERY_LATENCY ? TRUE
                                                      : gst_pad_query_default(pad, parent, query);
  });
  const auto pad_of_bin = [&](const char* name) {
    return adopt(gst_element_get_static_pad(bin_.get(), name));
  };
  gst_pad_link_full(source_.get(), pad_of_bin("sink").get(), GST_PAD_LINK_CHECK_NOTHING);
  gst_pad_link_full(pad_of_bin("src").get(), sink_.get(), GST_PAD_LINK_CHECK_NOTHING);
  gst_pad_set_active(sink_.get(), TRUE);
  gst_pad_set_active(source_.get(), TRUE);
}

GstFlowReturn SidePipeline::receive(Ref<GstBuffer> buffer) {
  try {
    output_(std::move(buffer), adopt(gst_pad_get_current_caps(sink_.get())).get());
    return GST_FLOW_OK;
  } catch (const std::exception& error) {
    end(error.what());
    return GST_FLOW_ERROR;
  }
}

void SidePipeline::push(Ref<GstBuffer> buffer) {
  const GstFlowReturn flow = gst_pad_push(source_.get(), buffer.release());
  throw_failure();
  require(flow == GST_FLOW_OK, "The video cannot be recorded: {}", gst_flow_get_name(flow));
}

void SidePipeline::push(Ref<GstEvent> event) { gst_pad_push_event(source_.get(), event.release()); }

void SidePipeline::finish() {
  push(adopt(gst_event_new_eos()));
  {
    std::unique_lock lock(mutex_);
    require(ended_.wait_for(lock, kFinishPatience, [&] { return has_ended_; }),
            "A clip was not finished within {} s", kFinishPatience.count());
  }
  throw_failure();
}

void SidePipeline::end(std::optional<std::string> failure) {
  const std::lock_guard lock(mutex_);
  has_ended_ = true;
  if (!failure_) failure_ = std::move(failure);
  ended_.notify_all();
}

void SidePipeline::throw_failure() {
  const std::lock_guard lock(mutex_);
  if (failure_) fail("{}", *failure_);
}

}  // namespace clnn::gst
