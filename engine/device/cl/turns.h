#pragma once

#include <functional>
#include <mutex>
#include <span>

#include "engine/device/cl/api.h"

namespace clnn::opencl {

// PoCL 3.1 miscounts a kernel's users, and aborts, if several queues run it at once on grids of
// different sizes. So before version 7 the launches whose grid may vary run one after another,
// whatever their queues.
class Turns {
 public:
  // `enqueue` gets the events to wait for, and gives its launch's.
  cl::Event take(const std::function<cl::Event(std::span<const cl_event>)>& enqueue) {
    const std::lock_guard lock(mutex_);
    // A launch that has failed would fail all that follow it.
    const bool pending = last_() != nullptr && status_of(last_()) > CL_COMPLETE;
    return last_ = enqueue({&last_(), pending ? 1U : 0U});
  }

 private:
  std::mutex mutex_;
  cl::Event last_;
};

}  // namespace clnn::opencl
