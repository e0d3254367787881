#pragma once

#include "clnn/engine.hpp"
#include "clnn/frame.hpp"
#include "engine/dispatch/kernel_builder.h"
#include "engine/vision/placement.h"

namespace clnn {

// The kernel that Preprocessor would run, for checking its source.
KernelSource preprocess_source(const Target& device, const Frame& frame, const TensorView& target,
                               bool bicubic);

}  // namespace clnn
