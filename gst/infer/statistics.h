#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "clnn/device.hpp"
#include "gst/support/ref.h"

namespace clnn::gst {

// What an inference element counts.
struct Counts {
  std::string device;
  std::string precision;
  std::string model;
  guint64 frames = 0;
  guint64 inferred_frames = 0;
  guint64 skipped_frames = 0;
  guint64 still_frames = 0;
  guint64 regions = 0;
  guint64 batches = 0;
  std::optional<uint64_t> last_batch;
  double batch_fill = 0;  // A mean over the last runs.
  guint64 host_copy_bytes = 0;
  std::map<Route, guint64> frames_by_route;
};

// Safe to use from any thread.
class Statistics {
 public:
  template <typename Change>
  auto update(Change change) {
    const std::lock_guard lock(mutex_);
    return change(counts_);
  }

  // The value of the property `stats`.
  OwnedStructure to_structure(GstClockTime delay) const;

 private:
  mutable std::mutex mutex_;
  Counts counts_;
};

}  // namespace clnn::gst
