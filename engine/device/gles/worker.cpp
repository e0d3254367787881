#include "engine/device/gles/worker.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

namespace clnn::gles {

struct Worker::Backlog {
  // Empty once there will be no more.
  Task next() {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return closed || !tasks.empty(); });
    if (tasks.empty()) return nullptr;
    Task task = std::move(tasks.front());
    tasks.pop_front();
    return task;
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Task> tasks;
  bool closed = false;
};

Worker::Worker()
    : backlog_(std::make_shared<Backlog>()), thread_([backlog = backlog_] {
        while (const Task task = backlog->next()) task();
      }) {}

Worker::~Worker() {
  {
    const std::lock_guard lock(backlog_->mutex);
    backlog_->closed = true;
    backlog_->changed.notify_one();
  }
  thread_.get_id() == std::this_thread::get_id() ? thread_.detach() : thread_.join();
}

void Worker::post(Task task) {
  const std::lock_guard lock(backlog_->mutex);
  backlog_->tasks.push_back(std::move(task));
  backlog_->changed.notify_one();
}

}  // namespace clnn::gles
