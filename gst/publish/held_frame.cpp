#include "gst/publish/held_frame.h"

namespace clnn::gst {
namespace {

// The end of a stream follows its last frame at once,
constexpr std::chrono::milliseconds kIdleHold{100};
// unless an element downstream is still busy with that frame.
constexpr std::chrono::seconds kBusyHold{3};

}  // namespace

void HeldFrame::hold(PublishedFrame frame) {
  const std::lock_guard lock(mutex_);
  frame_ = std::move(frame);
  held_at_ = Clock::now();
  if (!thread_.joinable())
    thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
  if (is_idle_) changed_.notify_one();
}

std::optional<PublishedFrame> HeldFrame::take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(frame_, {});
}

bool HeldFrame::is_stream_busy() const {
  if (!GST_PAD_STREAM_TRYLOCK(sink_)) return true;
  GST_PAD_STREAM_UNLOCK(sink_);
  return false;
}

void HeldFrame::watch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    is_idle_ = true;
    changed_.wait(lock, stop, [&] { return frame_.has_value(); });
    is_idle_ = false;
    const Clock::time_point held_at = held_at_;
    const bool was_busy = is_stream_busy();
    changed_.wait_for(lock, stop, kIdleHold, [] { return false; });
    if (!frame_ || held_at_ != held_at || stop.stop_requested()) continue;
    if ((was_busy || is_stream_busy()) && Clock::now() - held_at < kBusyHold) continue;
    release_(*frame_);
    frame_.reset();
  }
}

}  // namespace clnn::gst
