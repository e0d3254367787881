#pragma once

#include "clnn/onnx.hpp"

namespace clnn {

// The model's nodes, with each dynamically quantised layer as a floating-point one on the same
// weights. Finding a tensor's range would take more time than integer arithmetic saves.
std::vector<OnnxNode> without_dynamic_quantization(const OnnxModel& model);

}  // namespace clnn
