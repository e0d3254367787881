#pragma once

#include <map>
#include <vector>

#include "clnn/results.hpp"

namespace clnn::tool {

struct CocoBox {
  int picture = 0;  // Ties in score go to the lower.
  int class_index = 0;
  Box box;
  float score = 0;     // Of a detection.
  bool crowd = false;  // Of a true box: detections inside it count for nothing.
};

// The mean over 101 recalls of the best precision at that recall or beyond.
struct AveragePrecision {
  double mean = 0;  // Over IoU 0.5 to 0.95.
  double at_50 = 0;
  double at_75 = 0;
};

// COCO's box AP, for each class that has a true box. A picture's best 100 of a class count.
std::map<int, AveragePrecision> average_precisions(const std::vector<CocoBox>& truth,
                                                   std::vector<CocoBox> detections);

AveragePrecision mean_of(const std::map<int, AveragePrecision>& by_class);

}  // namespace clnn::tool
