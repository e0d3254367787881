#pragma once

#include "engine/onnx/model.h"

namespace clnn {

// Some exports end in a suppression of their own, with thresholds baked in and shapes that depend
// on the data. For those of Ultralytics and Paddle this cuts the graph before it, so that the
// family's decoder does that work. Other models come back as they are.
OnnxModel without_own_suppression(OnnxModel model);

}  // namespace clnn
