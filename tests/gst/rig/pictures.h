#pragma once

#include <gst/video/video.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "clnn/results.hpp"
#include "gst/support/ref.h"

// Pictures that GStreamer's own converter turns to and from any format.

namespace clnn::gst::test {

using Rgb = std::array<uint8_t, 3>;

struct Picture {
  Picture(Size size, Rgb color);
  static Picture read_png(const std::string& path);

  Rgb& at(int x, int y) { return pixels.at(y * size.width + x); }
  const Rgb& at(int x, int y) const { return pixels.at(y * size.width + x); }
  void fill(const Rect& rect, Rgb color);

  Size size;
  std::vector<Rgb> pixels;
};

// The largest difference of a channel.
int distance(Rgb a, Rgb b);

// `more` is further fields, such as "colorimetry=bt709".
std::string video_caps(const std::string& format, Size size, const std::string& more = "");
GstVideoInfo video_info(const std::string& caps);

// With padding, the buffer has a GstVideoMeta, and junk around every plane.
Ref<GstBuffer> to_buffer(const Picture& picture, const std::string& caps, unsigned padding = 0);
Picture to_picture(GstBuffer* buffer, const std::string& caps);

std::vector<uint8_t> bytes_of(GstBuffer* buffer);

}  // namespace clnn::gst::test
