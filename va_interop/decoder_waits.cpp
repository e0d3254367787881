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

void DecoderWaits::run() {
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return closed_ || !waits_.empty(); });
    if (waits_.empty()) return;
    Wait wait = std::move(waits_.front());
    waits_.pop_front();
    lock.unlock();

    std::optional<std::string> failure;
    try {
      wait_for_decoder(wait.display, wait.surface);
    } catch (const Error& error) {
      failure = error.what();
    }
    wait.owner.reset();
    failure ? wait.decoded.set_error(*failure) : wait.decoded.set();
  }
}

}  // namespace clnn::va
