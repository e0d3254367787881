#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "gst/meta/frame_json.h"

namespace clnn::gst {

// Keeps a frame's results back until the stream shows whether it was the last. If the stream is
// silent for a moment, a thread of its own passes the frame to `release`.
class HeldFrame {
 public:
  HeldFrame(GstPad* sink, std::function<void(const PublishedFrame&)> release)
      : sink_(sink), release_(std::move(release)) {}

  void hold(PublishedFrame frame);
  // Nothing if it has been released. It waits for a release that is under way.
  std::optional<PublishedFrame> take();
  // Ends the thread, until the next hold().
  void stop() { thread_ = {}; }

 private:
  using Clock = std::chrono::steady_clock;

  bool is_stream_busy() const;
  void watch(const std::stop_token& stop);

  GstPad* sink_;
  std::function<void(const PublishedFrame&)> release_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<PublishedFrame> frame_;
  Clock::time_point held_at_;
  bool is_idle_ = true;
  std::jthread thread_;
};

}  // namespace clnn::gst
