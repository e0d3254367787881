#include "gst/base/async_element.h"

#include <algorithm>

#include "gst/base/buffer_reserve.h"
#include "gst/meta/copies.h"

namespace clnn::gst {
namespace {

// After our error, any other result would make each element upstream post a vague one of its own.
constexpr GstFlowReturn kFlowAfterError = GST_FLOW_FLUSHING;

GstPad* add_pad(GstElement* element, const char* name) {
  GstPad* pad = gst_pad_new_from_template(gst_element_get_pad_template(element, name), name);
  gst_element_add_pad(element, pad);
  return pad;
}

GstClockTime frame_duration(const GstCaps* caps) {
  int frames = 0;
  int seconds = 1;
  gst_structure_get_fraction(gst_caps_get_structure(caps, 0), "framerate", &frames, &seconds);
  return frames > 0 ? gst_util_uint64_scale_int(GST_SECOND, seconds, frames) : 0;
}

}  // namespace

AsyncElement::AsyncElement(GstElement* element)
    : Element(element), sink_(add_pad(element, "sink")), source_(add_pad(element, "src")) {
  gst_pad_set_chain_function(sink_, [](GstPad*, GstObject* parent, GstBuffer* buffer) {
    return of<AsyncElement>(parent).chain(adopt(buffer));
  });
  gst_pad_set_event_function(sink_, [](GstPad*, GstObject* parent, GstEvent* event) -> gboolean {
    return of<AsyncElement>(parent).sink_event(adopt(event));
  });
  const GstPadQueryFunction on_query = [](GstPad* pad, GstObject* parent,
                                          GstQuery* query) -> gboolean {
    auto& self = of<AsyncElement>(parent);
    bool answered = false;
    self.attempt_in_stream([&] { answered = self.query(pad, query); });
    return answered;
  };
  gst_pad_set_query_function(sink_, on_query);
  gst_pad_set_query_function(source_, on_query);
  const GstPadActivateModeFunction on_activate = [](GstPad*, GstObject* parent, GstPadMode mode,
                                                    gboolean active) -> gboolean {
    return mode == GST_PAD_MODE_PUSH && of<AsyncElement>(parent).activate_source(active);
  };
  gst_pad_set_activatemode_function(source_, on_activate);
}

void AsyncElement::install_methods(gpointer element_class) {
  GST_ELEMENT_CLASS(element_class)->change_state = [](GstElement* element, GstStateChange change) {
    return of<AsyncElement>(element).change_state(change);
  };
}

template <typename Action>
bool AsyncElement::attempt_in_stream(Action action) {
  try {
    action();
    return true;
  } catch (const std::exception& error) {
    if (!failed_.exchange(true)) post(GST_MESSAGE_ERROR, error.what());
    return false;
  }
}

template <typename Action>
bool AsyncElement::attempt_in_order(Action action) {
  try {
    action();
    return true;
  } catch (const std::exception& error) {
    fifo_.wait_until_delivered();
    fail_after_output(error.what());
    return false;
  }
}

// Applications stop at an error, and would lose what is still on its way.
void AsyncElement::fail_after_output(const std::string& cause) {
  if (failed_.exchange(true)) return;
  gst_pad_peer_query(source_, adopt(gst_query_new_drain()).get());
  post(GST_MESSAGE_ERROR, cause);
}

// Starting and stopping.

GstStateChangeReturn AsyncElement::change_state(GstStateChange transition) {
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) {
    failed_ = output_ended_ = live_ = false;
    reserved_frames_ = INT_MAX;
    delay_.reset();
    take_time_held_up();
    const bool started = attempt([this] {
      start();
      change_setting(caps_while_started_, allowed_caps());
    });
    if (!started) return GST_STATE_CHANGE_FAILURE;
  }
  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS(g_type_class_peek(base_type()))->change_state(element(), transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
    attempt([this] {
      cancel();  // The streaming thread may have submitted once more before it left.
      fifo_.reset();
      fifo_.wait_for_dropped_work();
      outgoing_caps_event_ = {};
      change_setting(caps_while_started_, {});
      stop();
    });
  }
  return result;
}

// The source pad is deactivated before the sink pad, so this also frees the streaming thread.
bool AsyncElement::activate_source(bool active) {
  if (active) return start_task();
  fifo_.start_flush();
  return gst_pad_stop_task(source_);
}

bool AsyncElement::start_task() {
  fifo_.reset();
  returned_flow_ = GST_FLOW_OK;
  return gst_pad_start_task(
      source_, [](gpointer self) { static_cast<AsyncElement*>(self)->deliver_next(); }, this,
      nullptr);
}

void AsyncElement::start_flush() {
  fifo_.start_flush();
  gst_pad_pause_task(source_);
  cancel();
}

void AsyncElement::stop_flush() {
  // Caps and tags that were still in the FIFO stay valid. The sink pad has the newest of each.
  gst_pad_sticky_events_foreach(
      sink_,
      [](GstPad*, GstEvent** event, gpointer source) -> gboolean {
        const GstEventType type = GST_EVENT_TYPE(*event);
        if (type != GST_EVENT_SEGMENT && type != GST_EVENT_EOS && type != GST_EVENT_CAPS) {
          static_cast<void>(gst_pad_store_sticky_event(GST_PAD(source), *event));
        }
        return TRUE;
      },
      source_);
  if (outgoing_caps_event_)
    static_cast<void>(gst_pad_store_sticky_event(source_, outgoing_caps_event_.get()));
  if (!gst_pad_is_active(source_)) return;
  start_task();
  // A state change on another thread may just have stopped the task, and would wait for this one.
  if (!gst_pad_is_active(source_)) activate_source(false);
}

// The streaming thread.

GstFlowReturn AsyncElement::chain(Ref<GstBuffer> buffer) {
  if (failed_) return kFlowAfterError;
  fifo_.set_capacity(is_scarce(buffer.get()) ? std::min(wanted_frames_, reserved_frames_)
                                             : wanted_frames_);
  if (!fifo_.wait_for_frame_room()) return GST_FLOW_FLUSHING;
  const bool submitted = attempt_in_order([&] {
    const auto start = std::chrono::steady_clock::now();
    Work work = submit(buffer);
    time_in_calls_ += std::chrono::steady_clock::now() - start;
    fifo_.put({.buffer = std::move(buffer), .work = std::move(work)});
  });
  if (submitted) return returned_flow_ = fifo_.last_flow();
  fifo_.put({.event = adopt(gst_event_new_eos())});  // Lets muxers finish the frames before it.
  return kFlowAfterError;
}

bool AsyncElement::sink_event(Ref<GstEvent> event) {
  const GstEventType type = GST_EVENT_TYPE(event.get());
  if (type != GST_EVENT_FLUSH_STOP && GST_EVENT_IS_SERIALIZED(event.get())) {
    // Refusing an event would also give a second error, upstream.
    if (!failed_) attempt_in_order([&] { enqueue_event(std::move(event)); });
    return true;
  }
  // Again: a flush-stop may come alone, and a last frame may have slipped in.
  if (type == GST_EVENT_FLUSH_STOP) attempt_in_stream([this] { start_flush(); });
  const bool forwarded = gst_pad_push_event(source_, event.release());
  if (type == GST_EVENT_FLUSH_START) attempt_in_stream([this] { start_flush(); });
  if (type == GST_EVENT_FLUSH_STOP) attempt_in_stream([this] { stop_flush(); });
  return forwarded;
}

void AsyncElement::enqueue_event(Ref<GstEvent> event) {
  if (GST_EVENT_TYPE(event.get()) == GST_EVENT_CAPS) {
    GstCaps* caps = nullptr;
    gst_event_parse_caps(event.get(), &caps);
    const auto start = std::chrono::steady_clock::now();
    set_caps(caps);
    time_in_calls_ += std::chrono::steady_clock::now() - start;
    frame_duration_ = frame_duration(caps);
    const Ref<GstCaps> outgoing = outgoing_caps(caps);
    if (outgoing.get() != caps) event = adopt(gst_event_new_caps(outgoing.get()));
    outgoing_caps_event_ = event;
  }
  observe(event.get());
  if (fifo_.wait_for_event_room()) fifo_.put({.event = std::move(event)});
}

// The source pad's thread.

void AsyncElement::deliver_next() {
  std::optional<OutputFifo::Entry> entry = fifo_.take();
  if (!entry) {
    gst_pad_pause_task(source_);
    return;
  }
  std::optional<GstFlowReturn> flow;
  if (output_ended_) {
    entry.reset();
  } else if (entry->buffer) {
    flow = deliver_frame(std::move(*entry));
  } else {
    deliver_event(std::move(entry->event));
  }
  fifo_.delivered(flow);
}

GstFlowReturn AsyncElement::deliver_frame(OutputFifo::Entry entry) try {
  entry.work.done.wait();  // Throws the cause of a failure.
  if (entry.work.attach) {
    entry.buffer = make_writable(std::move(entry.buffer));
    entry.work.attach(entry.buffer.get());
    if (entry.work.ran_model && delay_.add(entry.delay) && live_) {
      gst_element_post_message(element(), gst_message_new_latency(GST_OBJECT(element())));
    }
  }
  return gst_pad_push(source_, entry.buffer.release());
} catch (const std::exception& error) {
  output_ended_ = true;
  fail_after_output(error.what());
  gst_pad_push_event(source_, gst_event_new_eos());
  return kFlowAfterError;
}

void AsyncElement::deliver_event(Ref<GstEvent> event) {
  // Upstream reports a refused frame, unless it had ended before it could learn of it.
  const GstFlowReturn flow = fifo_.last_flow();
  if (GST_EVENT_TYPE(event.get()) == GST_EVENT_EOS && flow != returned_flow_ &&
      (flow == GST_FLOW_NOT_NEGOTIATED || flow == GST_FLOW_NOT_LINKED)) {
    GST_ELEMENT_FLOW_ERROR(element(), flow);
  }
  gst_pad_push_event(source_, event.release());
}

// Queries.

bool AsyncElement::query(GstPad* pad, GstQuery* query) {
  // Unlike a buffer or an event, a query is also handed to an inactive pad, and so may meet stop().
  if (pad == sink_ && GST_QUERY_IS_SERIALIZED(query) &&
      (failed_ || !gst_pad_is_active(sink_) || !fifo_.wait_until_delivered())) {
    return false;
  }
  switch (GST_QUERY_TYPE(query)) {
    case GST_QUERY_CAPS: query_caps(pad == sink_ ? source_ : sink_, query); return true;
    case GST_QUERY_ALLOCATION: return pad == sink_ && query_allocation(query);
    case GST_QUERY_LATENCY: return pad == source_ && query_latency(query);
    default:
      return answer_context_query(pad, query) ||
             gst_pad_query_default(pad, GST_OBJECT(element()), query);
  }
}

void AsyncElement::query_caps(GstPad* other_pad, GstQuery* query) const {
  GstCaps* filter = nullptr;
  gst_query_parse_caps(query, &filter);
  Ref<GstCaps> ours = setting(caps_while_started_);
  if (!ours) ours = allowed_caps();
  if (filter) ours = adopt(gst_caps_intersect_full(filter, ours.get(), GST_CAPS_INTERSECT_FIRST));
  const auto theirs = adopt(gst_caps_make_writable(gst_pad_peer_query_caps(other_pad, ours.get())));
  // The tensors that a decoder downstream asks for are not for upstream to give.
  for (guint i = 0; other_pad == source_ && i < gst_caps_get_size(theirs.get()); ++i)
    gst_structure_remove_field(gst_caps_get_structure(theirs.get(), i), "tensors");
  const auto both =
      adopt(gst_caps_intersect_full(ours.get(), theirs.get(), GST_CAPS_INTERSECT_FIRST));
  gst_query_set_caps_result(query, both.get());
}

bool AsyncElement::query_allocation(GstQuery* query) {
  gst_pad_peer_query(source_, query);  // Many sinks have no answer.
  propose_allocation(query);
  reserved_frames_ = reserve_buffers(query, wanted_frames_ + 1) - 1;  // One is on its way out.
  return true;
}

bool AsyncElement::query_latency(GstQuery* query) {
  if (!gst_pad_peer_query(sink_, query)) return false;
  gboolean live = FALSE;
  GstClockTime minimum = 0;
  GstClockTime maximum = 0;
  gst_query_parse_latency(query, &live, &minimum, &maximum);
  live_ = live;
  const GstClockTime latency = delay_.latency();
  if (GST_CLOCK_TIME_IS_VALID(maximum)) {
    maximum += std::max(latency, fifo_.capacity() * frame_duration_);
  }
  gst_query_set_latency(query, live, minimum + latency, maximum);
  return true;
}

}  // namespace clnn::gst
