#pragma once

#include <functional>
#include <memory>
#include <thread>

namespace clnn::gles {

// A thread that runs tasks in order, and sleeps when there are none.
class Worker {
 public:
  using Task = std::function<void()>;  // Must not throw.

  Worker();
  // The tasks that are left still run. Waits for them, unless it is called from one.
  ~Worker();

  void post(Task task);

 private:
  struct Backlog;
  std::shared_ptr<Backlog> backlog_;
  std::thread thread_;
};

}  // namespace clnn::gles
