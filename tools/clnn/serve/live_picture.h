#pragma once

#include <gst/video/video.h>

#include <map>

#include "gst/meta/results.h"
#include "gst/overlay/text_masks.h"

namespace clnn::tool {

// A frame as it left a camera's pipeline, and so after its blur.
struct Shot {
  gst::Ref<GstBuffer> frame;
  GstVideoInfo info{};
  Orientation orientation;
  std::vector<std::string> blurred_labels;
};

// Draws a frame's results on a small copy of it. The page draws the zones itself. For one thread.
class PicturePainter {
 public:
  // An upright JPEG. Throws Error.
  std::string paint(const Shot& shot, int longest_side);

 private:
  std::map<int, gst::TextMasks> fonts_;  // By their size.
};

}  // namespace clnn::tool
