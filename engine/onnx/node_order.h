#pragma once

#include "engine/onnx/model.h"

namespace clnn {

// Puts each node after those that it reads, and otherwise keeps their order. ONNX demands that, but
// its FP16 converter and graph editors save files without it. Throws Error for a cycle.
std::vector<OnnxNode> in_running_order(std::vector<OnnxNode> nodes);

}  // namespace clnn
