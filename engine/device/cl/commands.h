#pragma once

#include <utility>
#include <vector>

#include "engine/device/cl/api.h"

namespace clnn::opencl {

// Commands of one queue, whose end is still to be checked. OpenCL promises to tell of a failure
// only in the failed command's own event: a later marker, or clFinish, may succeed.
class Commands {
 public:
  // Without `keeps_events`, for a driver that does fail all later calls, it checks nothing.
  Commands(cl_command_queue queue, bool keeps_events)
      : queue_(queue), keeps_events_(keeps_events) {}

  cl_command_queue queue() const { return queue_; }
  // The `event` argument of the next command, which may be null.
  cl_event* next_event() { return keeps_events_ ? &events_.emplace_back()() : nullptr; }
  void add(const cl::Event& event) {
    if (keeps_events_) events_.push_back(event);
  }

  // Moves out those so far.
  Commands take() { return std::exchange(*this, {queue_, keeps_events_}); }

  // CL_COMPLETE, or the first one's error. All must have ended.
  cl_int status() const {
    for (const cl::Event& event : events_) {
      const cl_int status = event() != nullptr ? status_of(event()) : CL_COMPLETE;
      if (status < CL_COMPLETE) return status;
    }
    return CL_COMPLETE;
  }

 private:
  cl_command_queue queue_;
  bool keeps_events_;
  std::vector<cl::Event> events_;
};

}  // namespace clnn::opencl
