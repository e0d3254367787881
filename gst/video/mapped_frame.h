#pragma once

#include <gst/video/video.h>

#include <cstddef>
#include <span>

namespace clnn::gst {

// The bytes of one plane of a picture of `info`'s format and size, up to its last sample.
size_t plane_extent_bytes(const GstVideoInfo& info, int plane, int stride_bytes);

// A buffer's pixels in host memory, with the buffer's own offsets and strides.
class MappedFrame {
 public:
  // Mapping for writing first replaces memory that anyone else holds with a copy. Throws Error if
  // the buffer cannot be mapped or is too small for its layout.
  MappedFrame(GstBuffer* buffer, const GstVideoInfo& info, GstMapFlags access);
  MappedFrame(const MappedFrame&) = delete;
  MappedFrame& operator=(const MappedFrame&) = delete;
  ~MappedFrame();

  // Has the stored size, which exceeds that of the caps when the buffer is cropped.
  const GstVideoInfo& info() const { return frame_.info; }
  const GstVideoFrame& frame() const { return frame_; }
  GstVideoFrame& frame() { return frame_; }
  int plane_count() const { return static_cast<int>(GST_VIDEO_FRAME_N_PLANES(&frame_)); }
  int stride_bytes(int plane) const { return frame_.info.stride[plane]; }
  std::span<std::byte> plane(int index) const;
  // `source` has the same format, and is no smaller.
  void copy_from(const MappedFrame& source, int left = 0, int top = 0);

 private:
  bool planes_fit() const;

  GstVideoFrame frame_{};
};

}  // namespace clnn::gst
