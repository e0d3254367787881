#pragma once

#include <CL/cl.h>

#include <chrono>
#include <functional>
#include <memory>
#include <thread>

namespace clnn::opencl {

// A thread that runs a handler when an OpenCL event ends. A driver's callback only wakes it, since
// almost nothing may be done inside one.
class Completions {
 public:
  // Gets CL_COMPLETE or a negative error code. Must not throw.
  using Handler = std::function<void(cl_int status)>;

  // While events are pending the thread also looks at them once in each `patience`, because
  // drivers call back late, or not at all after a failure. It sleeps when there are none.
  Completions(std::chrono::microseconds patience, bool use_callbacks);
  // Runs the handlers of ended events and drops the others. Waits for that, unless it is called
  // from a handler.
  ~Completions();

  // Retains `event`. Handlers with the same `sequence` run in the order of these calls.
  void watch(cl_event event, const void* sequence, Handler handler);

 private:
  struct Watchlist;
  bool use_callbacks_;
  std::shared_ptr<Watchlist> watchlist_;
  std::thread thread_;
};

}  // namespace clnn::opencl
