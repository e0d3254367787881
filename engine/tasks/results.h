#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/host_tensor.h"
#include "engine/vision/detection.h"

namespace clnn {

struct ClassScore {
  int class_index = 0;
  float score = 0;
};

// What one output says about the whole picture: one of the five.
struct Verdict {
  std::string output;
  std::vector<ClassScore> classes;     // Best first.
  std::vector<ClassScore> characters;  // From left to right.
  std::vector<float> embedding;        // Of length 1.
  std::vector<float> values;           // Such as an age, or three angles.
  std::vector<Keypoint> keypoints;
  int first_label = 0;  // The labels of several outputs are listed one after another.
};

struct NamedTensor {
  std::string name;
  HostTensor value;
};

// What a model found in one region. Its task fills in one member.
struct Results {
  std::vector<Detection> detections;  // Best first.
  std::vector<Verdict> verdicts;
  std::optional<Mask> classes;
  std::vector<NamedTensor> tensors;
  std::optional<ValueGrid> map;
};

// How much of it to keep.
struct Selection {
  float threshold = 0;
  float iou_threshold = 1;
  bool across_classes = false;  // Whether boxes of different classes suppress each other.
  int top_classes = 1;
  // For detectors, if not empty: the lowest score of each class. None may be under `threshold`.
  std::vector<float> class_thresholds;
  static constexpr float kNever = std::numeric_limits<float>::infinity();

  bool keeps(const Detection& found) const {
    return class_thresholds.empty() || (found.class_index < std::ssize(class_thresholds) &&
                                        found.score >= class_thresholds[found.class_index]);
  }
};

}  // namespace clnn
