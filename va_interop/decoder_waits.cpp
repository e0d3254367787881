#include "va_interop/decoder_waits.h"

#include <optional>
#include <string>
#include <utility>

#include "va_interop/status.h"

namespace clnn::va {

DecoderWaits::DecoderWaits() : thread_([this] { run(); }) {}

DecoderWaits::~DecoderWaits() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

Event DecoderWaits::when_decoded(VADisplay display, VASurfaceID surface,
                                 std::shared_ptr<void> owner) {
  const std::lock_guard lock(mutex_);
  waits_.push_back({display, surface, std::move(owner)});
  changed_.notify_one();
  return waits_.back().decoded.event();
}

void DecoderWaits::wait(VADisplay display, VASurfaceID surface) {
  constexpr int kMostFailuresInARow = 60;
  const VAStatus status = vaSyncSurface(display, surface);
  // A lost packet leaves a picture with concealed errors, which players show too.
  if (status == VA_STATUS_SUCCESS || status == VA_STATUS_ERROR_DECODING_ERROR) {
    failures_in_a_row_ = 0;
    return;
  }
  // Intel's driver gives these for one damaged picture, and for ever once the decoder has hung.
  const bool may_pass =
      status == VA_STATUS_ERROR_OPERATION_FAILED || status == VA_STATUS_ERROR_HW_BUSY;
  if (!may_pass || ++failures_in_a_row_ > kMostFailuresInARow) check("vaSyncSurface", status);
}

void DecoderWaits::run() {
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return closed_ || !waits_.empty(); });
    if (waits_.empty()) return;
    Wait next = std::move(waits_.front());
    waits_.pop_front();
    lock.unlock();

    std::optional<std::string> failure;
    try {
      wait(next.display, next.surface);
    } catch (const Error& error) {
      failure = error.what();
    }
    next.owner.reset();
    failure ? next.decoded.set_error(*failure) : next.decoded.set();
  }
}

}  // namespace clnn::va
