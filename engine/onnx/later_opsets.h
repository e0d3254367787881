#pragma once

#include "engine/onnx/model.h"

namespace clnn {

// The last opset that the lowerings have been compared with.
constexpr int64_t kNewestOpset = 29;

// For a node of a later opset. Throws Error if it has an attribute or an input that its operator
// did not have by kNewestOpset, and that its lowering would therefore ignore.
void refuse_later_additions(const OnnxNode& node);

}  // namespace clnn
