#pragma once

#include <optional>

#include "clnn/frame.hpp"
#include "gst/meta/results.h"

// Which part of the picture a second model is shown for an object.

namespace clnn::gst {

struct CropRule {
  Size input;
  float scale = 0;      // As Recipe::crop_scale.
  bool aligns = false;  // By five landmarks, where the object has them.
  Orientation orientation;
};

// Nothing where the object's upright box will do.
std::optional<RotatedBox> crop_for(const Object& object, const CropRule& rule);

}  // namespace clnn::gst
