#pragma once

#include <gst/video/video.h>

#include "gst/record/side_pipeline.h"
#include "gst/video/packet_tap.h"

namespace clnn::gst {

// Makes H.264 of frames whose own stream must not be saved, or that have none.
class FrameEncoder {
 public:
  explicit FrameEncoder(const GstVideoInfo& info);

  // Blocks, and returns the frame's packet. `seconds` must rise.
  std::vector<Packet> encode(GstBuffer* frame, double seconds);

 private:
  GstVideoInfo info_;
  GstVideoInfo encoded_{};
  std::optional<double> keyframe_at_;
  std::vector<Packet> packets_;
  std::optional<SidePipeline> encoder_;
};

}  // namespace clnn::gst
