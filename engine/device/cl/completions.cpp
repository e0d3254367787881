#include "engine/device/cl/completions.h"

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <vector>

#include "engine/device/cl/status.h"

namespace clnn::opencl {
namespace {

class Doorbell {
 public:
  void ring() {
    {
      const std::lock_guard lock(mutex_);
      ++rings_;
    }
    rung_.notify_all();
  }

  uint64_t rings() {
    const std::lock_guard lock(mutex_);
    return rings_;
  }

  void wait_for_ring_after(uint64_t seen, std::chrono::microseconds patience) {
    std::unique_lock lock(mutex_);
    rung_.wait_for(lock, patience, [&] { return rings_ != seen; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable rung_;
  uint64_t rings_ = 0;
};

// One for the process and never destroyed: a callback may arrive after its device has gone.
Doorbell& doorbell() {
  static auto* const instance = new Doorbell;
  return *instance;
}

// The status argument is ignored: PoCL passes CL_COMPLETE for an event that had already failed.
void CL_CALLBACK on_event_end(cl_event /*event*/, cl_int /*status*/, void* /*data*/) {
  doorbell().ring();
}

// Asking is no synchronisation point: only a wait makes what the commands wrote visible.
cl_int synchronised_status_of(cl_event event) {
  const cl_int status = status_of(event);
  return status == CL_COMPLETE ? clWaitForEvents(1, &event) : status;
}

struct Watch {
  cl_event event;
  const void* sequence;
  Completions::Handler handler;
  std::chrono::steady_clock::time_point since = std::chrono::steady_clock::now();
};

// Work that has run for long is asked after less often.
std::chrono::microseconds time_to_next_look(const Watch& oldest, std::chrono::microseconds least) {
  constexpr std::chrono::microseconds kMost{500};
  const auto age = std::chrono::duration_cast<std::chrono::microseconds>(
      std::chrono::steady_clock::now() - oldest.since);
  return std::max(least, std::min(age / 8, kMost));
}

// Handles and removes the watches whose event has ended, except those behind one that has not.
void handle_ended(std::list<Watch>& pending) {
  std::vector<const void*> running;
  for (auto watch = pending.begin(); watch != pending.end();) {
    const bool behind = std::find(running.begin(), running.end(), watch->sequence) != running.end();
    const cl_int status = behind ? CL_QUEUED : synchronised_status_of(watch->event);
    if (status > CL_COMPLETE) {
      if (!behind) running.push_back(watch->sequence);
      ++watch;
      continue;
    }
    clReleaseEvent(watch->event);
    watch->handler(status);
    watch = pending.erase(watch);
  }
}

}  // namespace

// Shared with the thread, which outlives Completions when a handler destroys that.
struct Completions::Watchlist {
  void run(std::chrono::microseconds patience) {
    std::list<Watch> pending;
    for (bool last_round = false; !last_round;) {
      const uint64_t rings = doorbell().rings();
      {
        std::unique_lock lock(mutex);
        changed.wait(lock, [&] { return closed || !added.empty() || !pending.empty(); });
        pending.splice(pending.end(), added);
        last_round = closed;
      }
      handle_ended(pending);
      if (!pending.empty() && !last_round)
        doorbell().wait_for_ring_after(rings, time_to_next_look(pending.front(), patience));
    }
    for (const Watch& watch : pending) clReleaseEvent(watch.event);
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::list<Watch> added;
  bool closed = false;
};

Completions::Completions(std::chrono::microseconds patience, bool use_callbacks)
    : use_callbacks_(use_callbacks),
      watchlist_(std::make_shared<Watchlist>()),
      thread_([watchlist = watchlist_, patience] { watchlist->run(patience); }) {}

Completions::~Completions() {
  {
    const std::lock_guard lock(watchlist_->mutex);
    watchlist_->closed = true;
  }
  watchlist_->changed.notify_one();
  doorbell().ring();
  if (thread_.get_id() == std::this_thread::get_id()) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

void Completions::watch(cl_event event, const void* sequence, Handler handler) {
  // The handler may destroy this object as soon as it is listed.
  const std::shared_ptr<Watchlist> watchlist = watchlist_;
  const bool use_callbacks = use_callbacks_;
  check("clRetainEvent", clRetainEvent(event));
  {
    const std::lock_guard lock(watchlist->mutex);
    watchlist->added.push_back({event, sequence, std::move(handler)});
  }
  watchlist->changed.notify_one();
  // No lock is held, as PoCL may call back from inside the registration.
  if (use_callbacks &&
      clSetEventCallback(event, CL_COMPLETE, on_event_end, nullptr) != CL_SUCCESS) {
    doorbell().ring();
  }
}

}  // namespace clnn::opencl
