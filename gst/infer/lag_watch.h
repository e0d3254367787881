#pragma once

#include <gst/gst.h>

#include <chrono>

#include "gst/infer/live_lag.h"
#include "gst/support/frame_clock.h"

namespace clnn::gst {

// Tells which frames of a live stream a slow model must skip. For the streaming thread.
class LagWatch {
 public:
  void set_caps(const GstCaps* caps) { clock_.set_caps(caps); }
  void start_segment(GstEvent* segment);

  // Call it for every frame. `held_up` is how long downstream has blocked since the last one.
  bool is_late(GstPad* sink, GstBuffer* buffer, std::chrono::nanoseconds held_up,
               std::chrono::nanoseconds work_ahead, float limit_seconds);

 private:
  GstSegment segment_{};
  FrameClock clock_;
  std::optional<bool> is_live_;  // Asked at the first frame of a segment.
  LiveLag lag_;
};

}  // namespace clnn::gst
