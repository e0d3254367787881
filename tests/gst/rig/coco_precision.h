#pragma once

#include <vector>

#include "engine/vision/geometry.h"

namespace clnn::gst::test {

struct CocoBox {
  int image = 0;
  int class_index = 0;
  Box box;
  float score = 0;     // Of a detection.
  bool crowd = false;  // Of a true box: detections inside it count for nothing.
};

// COCO's box AP: the mean over classes, over IoU 0.5 to 0.95 and over 101 recalls, of the best
// precision at that recall or beyond.
double mean_average_precision(const std::vector<CocoBox>& truth, std::vector<CocoBox> detections);

}  // namespace clnn::gst::test
