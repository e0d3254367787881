#pragma once

#include <deque>
#include <functional>
#include <mutex>

#include "gst/meta/events.h"

namespace clnn::gst {

// A point in a stream, on the clock that measures and on the one that is reported.
struct Moment {
  double seconds = 0;  // Never decreases.
  double stream_seconds = 0;

  Moment after(double interval) const { return {seconds + interval, stream_seconds + interval}; }
};

SceneEvent timed(SceneEvent event, Moment start, Moment end);

// An element's latest events, numbered from 0. Frames carry only their numbers, so a reader still
// finds those of a dropped frame. Any thread may use it.
class EventLog {
 public:
  // `close_open` adds the events of all that is still under way.
  explicit EventLog(std::function<void()> close_open) : close_open_(std::move(close_open)) {}

  // The element holds it while it changes anything that `close_open` uses.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(mutex_); }

  void add(SceneEvent event);
  // Ends the log with what is open. The element must call it before it stops.
  void seal();

  uint64_t end() const;
  // Adds those from `begin` to `end` that are still kept.
  void copy(uint64_t begin, uint64_t end, std::vector<SceneEvent>& to) const;

 private:
  mutable std::recursive_mutex mutex_;
  std::function<void()> close_open_;  // Empty once it is sealed.
  std::deque<SceneEvent> events_;
  uint64_t end_ = 0;
};

// The element's side of a log.
class EventWriter {
 public:
  void start(std::function<void()> close_open) {
    log_ = std::make_shared<EventLog>(std::move(close_open));
    marked_ = 0;
  }
  void stop() {
    if (log_) log_->seal();
  }

  EventLog& log() const { return *log_; }
  // For the next frame: all events since the last one.
  EventMark mark() {
    const uint64_t end = log_->end();
    return {log_, std::exchange(marked_, end), end};
  }

 private:
  std::shared_ptr<EventLog> log_;
  uint64_t marked_ = 0;
};

}  // namespace clnn::gst
