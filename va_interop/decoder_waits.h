#pragma once

#include <va/va.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "clnn/event.hpp"

namespace clnn::va {

// A thread that waits for the decoder, so that neither a stream nor the scheduler has to.
class DecoderWaits {
 public:
  DecoderWaits();
  // Ends every wait first. Never call it from the handler of one.
  ~DecoderWaits();

  // Done when the surface's picture is complete. Holds `owner` until just before that.
  Event when_decoded(VADisplay display, VASurfaceID surface, std::shared_ptr<void> owner);
  // Blocks instead. Throws Error if the decoder has failed for good.
  void wait(VADisplay display, VASurfaceID surface);

 private:
  struct Wait {
    VADisplay display;
    VASurfaceID surface;
    std::shared_ptr<void> owner;
    UserEvent decoded;
  };

  void run();

  std::atomic<int> failures_in_a_row_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Wait> waits_;
  bool closed_ = false;
  std::thread thread_;
};

}  // namespace clnn::va
