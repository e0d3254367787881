#pragma once

#include <gst/gst.h>

#include <chrono>
#include <mutex>

namespace clnn::gst {

// How long an element holds a frame. Safe to use from any thread.
class DelayEstimate {
 public:
  // Returns whether latency() grew.
  bool add(std::chrono::nanoseconds delay) {
    const std::lock_guard lock(mutex_);
    const auto sample = static_cast<double>(delay.count());
    typical_ns_ = typical_ns_ == 0 ? sample : typical_ns_ + kSmoothing * (sample - typical_ns_);
    if (typical_ns_ <= latency_ns_) return false;
    latency_ns_ = kHeadroom * typical_ns_;
    return true;
  }

  void reset() {
    const std::lock_guard lock(mutex_);
    typical_ns_ = latency_ns_ = 0;
  }

  // The mean of recent delays.
  GstClockTime typical() const {
    const std::lock_guard lock(mutex_);
    return static_cast<GstClockTime>(typical_ns_);
  }

  // Stays above typical(), and grows in few steps, as each makes a live pipeline's sinks stutter.
  GstClockTime latency() const {
    const std::lock_guard lock(mutex_);
    return static_cast<GstClockTime>(latency_ns_);
  }

 private:
  static constexpr double kSmoothing = 0.125;
  static constexpr double kHeadroom = 1.5;

  mutable std::mutex mutex_;
  double typical_ns_ = 0;
  double latency_ns_ = 0;
};

}  // namespace clnn::gst
