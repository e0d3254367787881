#pragma once

#include <gst/video/video.h>

#include <algorithm>
#include <optional>

namespace clnn::tool {

// Gives each frame of a stream a later time than the last: its own, wherever that will do.
class RisingTimes {
 public:
  GstClockTime time_of(GstClockTime stated, const GstVideoInfo& info) {
    const GstClockTime period = period_of(info);
    const GstClockTime next = last_ ? *last_ + period : 0;
    if (!GST_CLOCK_TIME_IS_VALID(stated)) return last_.emplace(next);
    // Recordings that were joined start again from 0. A smaller step back is only disorder.
    if (last_ && stated + offset_ + kLargestDisorder < *last_) offset_ = next - stated;
    return last_.emplace(
        std::max(stated + offset_, last_ ? *last_ + std::min(kShortestStep, period) : 0));
  }

  static GstClockTime period_of(const GstVideoInfo& info) {
    return info.fps_n > 0 ? gst_util_uint64_scale_int(GST_SECOND, info.fps_d, info.fps_n)
                          : GST_SECOND / kUsualFrameRate;
  }

 private:
  static constexpr int kUsualFrameRate = 25;
  static constexpr GstClockTime kShortestStep = GST_MSECOND;  // Matroska's unit.
  static constexpr GstClockTime kLargestDisorder = 250 * GST_MSECOND;

  std::optional<GstClockTime> last_;
  GstClockTime offset_ = 0;
};

}  // namespace clnn::tool
