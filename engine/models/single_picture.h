#pragma once

#include "engine/onnx/model.h"

namespace clnn {

// The same model for one picture, if it was exported for a fixed batch of more. Throws Error if an
// output does not have the pictures one after another.
OnnxModel for_single_picture(OnnxModel model);

}  // namespace clnn
