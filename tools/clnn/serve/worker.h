#pragma once

#include <glib.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace clnn::tool {

using Chore = std::function<void()>;

// From any thread. It runs in the main loop, which serves HTTP.
inline void on_main_thread(Chore chore) {
  g_idle_add_full(
      G_PRIORITY_DEFAULT,
      [](gpointer data) -> gboolean {
        (*static_cast<Chore*>(data))();
        return G_SOURCE_REMOVE;
      },
      new Chore(std::move(chore)), [](gpointer data) { delete static_cast<Chore*>(data); });
}

// A thread for slow answers. Chores must not throw. Those that still wait at its end are dropped.
class Worker {
 public:
  Worker() : thread_([this](const std::stop_token& token) { run(token); }) {}

  void add(Chore chore) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(chore));
    changed_.notify_one();
  }

  size_t backlog() const {
    const std::lock_guard lock(mutex_);
    return waiting_.size();
  }

 private:
  void run(const std::stop_token& token) {
    while (true) {
      std::unique_lock lock(mutex_);
      if (!changed_.wait(lock, token, [&] { return !waiting_.empty(); }) || token.stop_requested())
        return;
      const Chore chore = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      chore();
    }
  }

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Chore> waiting_;
  std::jthread thread_;
};

}  // namespace clnn::tool
