#pragma once

#include "clnn/onnx.hpp"

namespace clnn {

// Drops the nodes and the weights that no output needs.
void drop_unused_nodes(OnnxModel& model);

}  // namespace clnn
