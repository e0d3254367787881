#pragma once

#include <deque>
#include <future>
#include <memory>

#include "clnn/sharing.hpp"
#include "engine/device/gles/api.h"
#include "engine/device/gles/worker.h"

namespace clnn::gles {

// A GL context with no surface, which is current on a thread of its own. All GL calls are tasks of
// that thread, and no task may hold the last reference to the context.
class Context {
 public:
  // In the share group of `parameters.context`, if that is given. Blocks.
  Context(const ContextParameters& parameters, std::shared_ptr<void> owner);
  ~Context();

  const ContextParameters& parameters() const { return parameters_; }

  void post(Worker::Task task) { gl_thread_.post(std::move(task)); }

  // Blocks, and passes on the result or the exception of `work`. Not for tasks.
  template <typename Work>
  auto run(Work work) {
    const auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
    auto result = task->get_future();
    post([task] { (*task)(); });
    return result.get();
  }

  // For tasks. `then` becomes one when the device has done all that came before, or has failed to.
  void after_fence(std::function<void(bool passed)> then);

  // Runs `task` on another thread, where it may wait for this one.
  void notify(Worker::Task task) { handler_thread_.post(std::move(task)); }

 private:
  struct Fence {
    GLsync sync;
    std::function<void(bool passed)> then;
  };

  using ResetStatus = GLenum (*)();

  void create();
  void watch_fences();

  ContextParameters parameters_;
  std::shared_ptr<void> owner_;
  EGLContext context_ = EGL_NO_CONTEXT;
  ResetStatus reset_status_ = nullptr;
  bool is_lost_ = false;
  std::deque<Fence> fences_;
  Worker handler_thread_;
  Worker gl_thread_;  // Last, so that it ends before what its tasks use.
};

}  // namespace clnn::gles
