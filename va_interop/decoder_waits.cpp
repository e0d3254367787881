#include "va_interop/decoder_waits.h"

#include <fmt/core.h>

#include <utility>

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

void DecoderWaits::run() {
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return closed_ || !waits_.empty(); });
    if (waits_.empty()) return;
    Wait wait = std::move(waits_.front());
    waits_.pop_front();
    lock.unlock();

    const VAStatus status = vaSyncSurface(wait.display, wait.surface);
    wait.owner.reset();
    // A lost packet leaves a picture with concealed errors, which players show too.
    if (status == VA_STATUS_SUCCESS || status == VA_STATUS_ERROR_DECODING_ERROR) {
      wait.decoded.set();
    } else {
      wait.decoded.set_error(fmt::format("vaSyncSurface failed: {}", vaErrorStr(status)));
    }
  }
}

}  // namespace clnn::va
