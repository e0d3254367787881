#include "gst/meta/event_log.h"

#include <algorithm>

namespace clnn::gst {
namespace {

// A reader is at most some queues behind the element, but one frame can end every track at once.
constexpr size_t kMostEvents = 100'000;
constexpr size_t kEventsAlwaysKept = 2000;
constexpr double kKeptSeconds = 600;

}  // namespace

SceneEvent timed(SceneEvent event, Moment start, Moment end) {
  event.start_seconds = start.stream_seconds;
  event.end_seconds = end.stream_seconds;
  event.duration_seconds = end.seconds - start.seconds;
  return event;
}

void EventLog::add(SceneEvent event) {
  const std::lock_guard lock(mutex_);
  if (!close_open_) return;
  while (events_.size() >= kMostEvents ||
         (events_.size() >= kEventsAlwaysKept &&
          event.end_seconds - events_.front().end_seconds > kKeptSeconds)) {
    events_.pop_front();
  }
  events_.push_back(std::move(event));
  ++end_;
}

void EventLog::seal() {
  const std::lock_guard lock(mutex_);
  if (close_open_) close_open_();
  close_open_ = nullptr;
}

uint64_t EventLog::end() const {
  const std::lock_guard lock(mutex_);
  return end_;
}

void EventLog::copy(uint64_t begin, uint64_t end, std::vector<SceneEvent>& to) const {
  const std::lock_guard lock(mutex_);
  const uint64_t first_kept = end_ - events_.size();
  for (uint64_t number = std::max(begin, first_kept); number < end; ++number) {
    to.push_back(events_[number - first_kept]);
  }
}

}  // namespace clnn::gst
