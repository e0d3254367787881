#pragma once

#include <gst/gst.h>

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "clnn/event.hpp"
#include "gst/support/ref.h"

namespace clnn::gst {

// What was started for one frame. The default is that of a frame which only passes through.
struct Work {
  Event done;
  // Puts the results on the writable buffer, on the source pad's thread, once `done` succeeded.
  std::function<void(GstBuffer*)> attach;
  bool ran_model = false;  // Only such frames tell how long the work takes.
};

// The frames and serialized events between an element's pads, in order. One thread puts them in,
// another takes them out, and any thread may flush.
class OutputFifo {
 public:
  struct Entry {
    Ref<GstBuffer> buffer;  // Either this,
    Ref<GstEvent> event;    // or this.
    Work work;
    std::chrono::nanoseconds delay{};  // From put() to the end of the work.
  };

  void set_capacity(int frames);
  int capacity() const;

  // These block, and return false if a flush woke them.
  bool wait_for_frame_room();
  bool wait_for_event_room();
  bool wait_until_delivered();
  void put(Entry entry);

  // Blocks until the oldest entry's work is done. Returns nothing if a flush woke it.
  std::optional<Entry> take();
  // Ends the delivery of the taken entry, with the result of a buffer's push.
  void delivered(std::optional<GstFlowReturn> flow);
  // The last such result since the newest segment or stream began.
  GstFlowReturn last_flow() const;

  // For how long take() has had an entry whose work was not done, since the last call.
  std::chrono::nanoseconds take_time_waited_for_work();

  // Wakes every waiter, and keeps new ones from blocking until reset().
  void start_flush();
  // Drops every entry.
  void reset();
  // Blocks until the work of the dropped entries has ended.
  void wait_for_dropped_work();

 private:
  // Completion handlers hold only these two, so they may outlive the element.
  struct Signal {
    std::mutex mutex;
    std::condition_variable changed;
  };
  using Delay = std::optional<std::chrono::nanoseconds>;

  struct Slot {
    Entry entry;
    std::shared_ptr<Delay> delay;  // Has a value once the work is done.
    std::chrono::steady_clock::time_point put_at;
  };

  template <typename Condition>
  bool wait(Condition condition);

  std::shared_ptr<Signal> signal_ = std::make_shared<Signal>();  // Guards all below.
  std::deque<Slot> slots_;
  std::vector<Event> dropped_work_;
  std::chrono::nanoseconds waited_for_work_{};
  int capacity_ = 1;
  int frames_ = 0;
  int queued_restarts_ = 0;
  bool delivering_ = false;
  bool flushing_ = true;
  GstFlowReturn last_flow_ = GST_FLOW_OK;
};

}  // namespace clnn::gst
