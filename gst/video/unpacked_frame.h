#pragma once

#include <gst/video/video.h>

#include "gst/support/ref.h"

namespace clnn::gst {

// Adds, last, what no kernel reads: formats such as v210, palettes and big-endian words, and
// interlaced video with one field in each buffer.
Ref<GstCaps> with_unpackable(Ref<GstCaps> caps);

GstVideoFormat unpacked_format(const GstVideoInfo& info);

// A copy of such a frame's stored pixels, made on the host, in a format that kernels read. A
// field is stretched to the frame's height.
class UnpackedFrame {
 public:
  // Both throw Error if the buffer cannot be mapped.
  UnpackedFrame(GstBuffer* source, const GstVideoInfo& source_info);
  // Writes the pixels back into the writable source.
  void pack_into(GstBuffer* source) const;

  GstBuffer* buffer() const { return buffer_.get(); }
  const GstVideoInfo& info() const { return info_; }

 private:
  GstVideoInfo source_info_;
  GstVideoInfo info_{};
  Ref<GstBuffer> buffer_;
};

}  // namespace clnn::gst
