#pragma once

#include <string>
#include <vector>

#include "engine/vision/recipe.h"

namespace clnn {

struct Family;

// What a model is and how it is fed.
struct ModelDescription {
  const Family* family = nullptr;
  std::string preset;
  std::string reason;  // Why this family was taken.
  Recipe recipe;
  int class_count = 0;
  std::vector<std::string> labels;  // From the model or its class count; empty if unknown.
  float threshold = 0;
  float iou_threshold = 1;  // 1 where the model needs no suppression.
};

std::vector<std::string> preset_names();

}  // namespace clnn
