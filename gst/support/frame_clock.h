#pragma once

#include <gst/gst.h>

#include <optional>

namespace clnn::gst {

struct FrameTime {
  // Advances with the stream time, but never steps back: where the timestamps do, or are missing,
  // it advances by one frame.
  double steady_seconds = 0;
  std::optional<uint64_t> stream_ns;

  // The time that results report.
  double stream_seconds() const {
    return stream_ns ? static_cast<double>(*stream_ns) / GST_SECOND : steady_seconds;
  }
};

class FrameClock {
 public:
  void set_caps(const GstCaps* caps) {
    int frames = 0;
    int period = 0;
    gst_structure_get_fraction(gst_caps_get_structure(caps, 0), "framerate", &frames, &period);
    frame_seconds_ = frames > 0 ? static_cast<double>(period) / frames : kUsualFrameSeconds;
  }

  // Call it for every frame.
  FrameTime advance(const GstSegment& segment, GstBuffer* buffer) {
    FrameTime time;
    if (segment.format == GST_FORMAT_TIME) {
      const GstClockTime stream_time =
          gst_segment_to_stream_time(&segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
      if (GST_CLOCK_TIME_IS_VALID(stream_time)) time.stream_ns = stream_time;
    }
    if (last_) {
      const bool in_order = last_->stream_ns && time.stream_ns > last_->stream_ns;
      time.steady_seconds =
          last_->steady_seconds +
          (in_order ? static_cast<double>(*time.stream_ns - *last_->stream_ns) / GST_SECOND
                    : frame_seconds_);
    }
    last_ = time;
    return time;
  }

 private:
  static constexpr double kUsualFrameSeconds = 1.0 / 30;

  double frame_seconds_ = kUsualFrameSeconds;
  std::optional<FrameTime> last_;
};

}  // namespace clnn::gst
