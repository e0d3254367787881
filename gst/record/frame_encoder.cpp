#include "gst/record/frame_encoder.h"

#include "gst/record/host_pixels.h"

namespace clnn::gst {
namespace {

constexpr double kKeyframeSeconds = 1;
constexpr const char* kEncoder =
    "x264enc tune=zerolatency speed-preset=veryfast pass=qual quantizer=23 vbv-buf-capacity=0 ! "
    "capsfilter caps=video/x-h264,stream-format=avc";

}  // namespace

FrameEncoder::FrameEncoder(const GstVideoInfo& info) : info_(info) {
  // Players want 4:2:0, which wants even sides.
  gst_video_info_set_format(&encoded_, GST_VIDEO_FORMAT_I420, std::max(info.width & ~1, 16),
                            std::max(info.height & ~1, 16));
  if (GST_VIDEO_INFO_IS_YUV(&info)) encoded_.colorimetry.matrix = info.colorimetry.matrix;
  encoded_.par_n = info.par_n;
  encoded_.par_d = info.par_d;
  encoded_.fps_n = info.fps_n;
  encoded_.fps_d = info.fps_d;
  encoder_.emplace(kEncoder, adopt(gst_video_info_to_caps(&encoded_)).get(),
                   [this](Ref<GstBuffer> bytes, GstCaps* caps) {
                     const GstClockTime pts = GST_BUFFER_PTS(bytes.get());
                     packets_.push_back({std::move(bytes), share(caps), pts});
                   });
}

std::vector<Packet> FrameEncoder::encode(GstBuffer* frame, double seconds) {
  const Rect part{0, 0, std::min(info_.width, encoded_.width),
                  std::min(info_.height, encoded_.height)};
  Ref<GstBuffer> pixels = host_pixels(frame, info_, part, encoded_);
  pixels->pts = static_cast<GstClockTime>(seconds * GST_SECOND);
  pixels->duration = GST_BUFFER_DURATION(frame);
  if (!keyframe_at_ || seconds - *keyframe_at_ >= kKeyframeSeconds) {
    keyframe_at_ = seconds;
    encoder_->push(adopt(gst_video_event_new_downstream_force_key_unit(
        GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE, FALSE, 0)));
  }
  encoder_->push(std::move(pixels));
  return std::exchange(packets_, {});
}

}  // namespace clnn::gst
