#pragma once

#include <algorithm>
#include <chrono>
#include <unordered_map>

namespace clnn {

// When the next batch may start. A batch costs the host the same however empty it is, and a GPU
// that is fed without a pause gets a frame or two in each. So while many streams are active, their
// requests gather for a moment. A few streams never wait.
class Pace {
 public:
  using Clock = std::chrono::steady_clock;

  // What is waiting.
  struct Load {
    size_t streams = 0;
    size_t requests = 0;
  };

  Pace() = default;
  Pace(size_t launches, size_t batch)
      : pause_(std::min<Clock::duration>(launches * kPauseForALaunch, kLongestPause)),
        batch_(batch) {}

  void saw(const void* stream, Clock::time_point now) { last_seen_[stream] = now; }

  void started(Clock::time_point now) {
    last_start_ = now;
    std::erase_if(last_seen_, [&](const auto& each) { return now - each.second > kActiveFor; });
  }

  Clock::time_point next_start(Load load) const {
    // Callers that wait for each result have nothing more to send.
    const bool gathers = last_seen_.size() >= kManyStreams && load.requests > 0 &&
                         load.requests < batch_ && load.streams < last_seen_.size();
    return gathers ? last_start_ + pause_ : last_start_;
  }

 private:
  static constexpr size_t kManyStreams = 4;
  // Ten times what a launch costs the host.
  static constexpr std::chrono::microseconds kPauseForALaunch{50};
  static constexpr std::chrono::milliseconds kLongestPause{6};
  static constexpr std::chrono::milliseconds kActiveFor{100};

  Clock::duration pause_{};
  size_t batch_ = 1;
  Clock::time_point last_start_;
  std::unordered_map<const void*, Clock::time_point> last_seen_;
};

}  // namespace clnn
