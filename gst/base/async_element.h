#pragma once

#include <atomic>
#include <climits>

#include "gst/base/delay_estimate.h"
#include "gst/base/output_fifo.h"
#include "gst/support/element.h"

namespace clnn::gst {

// An element that starts work for each frame on the streaming thread, and pushes the frames from a
// thread of its own, in order, as soon as their work is done. The video's caps pass through.
//
// The virtual methods may throw, which posts the element's one error and ends its stream.
class AsyncElement : public Element {
 public:
  static GType base_type() { return GST_TYPE_ELEMENT; }
  static void install_methods(gpointer element_class);

 protected:
  explicit AsyncElement(GstElement* element);

  // Around the PAUSED and PLAYING states. By stop(), all work has ended.
  virtual void start() = 0;
  virtual void stop() = 0;

  // These five run on the streaming thread.
  virtual void set_caps(GstCaps* caps) = 0;
  // After set_caps(). They may say more about the same video.
  virtual Ref<GstCaps> outgoing_caps(GstCaps* incoming) const { return share(incoming); }
  virtual void observe(GstEvent* serialized_event) = 0;
  // `query` holds downstream's answer.
  virtual void propose_allocation(GstQuery* query) = 0;
  // May put another buffer in this one's place.
  virtual Work submit(Ref<GstBuffer>& buffer) = 0;

  // These three run on any thread. cancel() ends whatever work it can, soon.
  virtual void cancel() = 0;
  // The answer at start() holds until stop().
  virtual Ref<GstCaps> allowed_caps() const = 0;
  virtual bool answer_context_query(GstPad* pad, GstQuery* query) const = 0;

  GstPad* sink_pad() const { return sink_; }
  // On the streaming thread. Of a hardware decoder's frames it may hold fewer.
  void set_frames_in_flight(int frames) { fifo_.set_capacity(wanted_frames_ = frames); }
  GstClockTime typical_delay() const { return delay_.typical(); }
  // Since the last call: for how long the stream has waited for work, and not for its neighbours.
  std::chrono::nanoseconds take_time_held_up() {
    return std::exchange(time_in_calls_, {}) + fifo_.take_time_waited_for_work();
  }

 private:
  GstStateChangeReturn change_state(GstStateChange transition);
  bool activate_source(bool active);
  void start_flush();
  void stop_flush();
  bool start_task();
  // As attempt(), but posts only the first error.
  template <typename Action>
  bool attempt_in_stream(Action action);
  // The same for the streaming thread, whose error waits for the frames before it.
  template <typename Action>
  bool attempt_in_order(Action action);
  // Posts it once those frames have also left the elements downstream.
  void fail_after_output(const std::string& cause);

  GstFlowReturn chain(Ref<GstBuffer> buffer);
  bool sink_event(Ref<GstEvent> event);
  void enqueue_event(Ref<GstEvent> event);

  void deliver_next();
  GstFlowReturn deliver_frame(OutputFifo::Entry entry);
  void deliver_event(Ref<GstEvent> event);

  bool query(GstPad* pad, GstQuery* query);
  void query_caps(GstPad* other_pad, GstQuery* query) const;
  bool query_allocation(GstQuery* query);
  bool query_latency(GstQuery* query);

  GstPad* sink_;
  GstPad* source_;
  OutputFifo fifo_;
  int wanted_frames_ = fifo_.capacity();
  int reserved_frames_ = INT_MAX;  // What upstream was asked to have buffers for.
  DelayEstimate delay_;
  Ref<GstCaps> caps_while_started_;               // Under the settings' lock.
  Ref<GstEvent> outgoing_caps_event_;             // The streaming thread's.
  std::chrono::nanoseconds time_in_calls_{};      // Its time in set_caps() and submit().
  std::atomic<GstClockTime> frame_duration_ = 0;  // 0 if the rate is not known.
  std::atomic<bool> live_ = false;
  std::atomic<bool> failed_ = false;        // No more input is taken.
  std::atomic<bool> output_ended_ = false;  // A frame failed, so none after it may leave.
  std::atomic<GstFlowReturn> returned_flow_ = GST_FLOW_OK;
};

}  // namespace clnn::gst
