#pragma once

#include <map>
#include <memory>

#include "engine/onnx/model.h"

namespace clnn {

// The large matrices that MatMul nodes multiply by, as dense layers want them. One by one, as the
// nodes are lowered, they would take a quarter of a transformer's start.
using TransposedWeights = std::map<const HostTensor*, std::shared_ptr<const HostTensor>>;
TransposedWeights transposed_weights(const OnnxModel& model);

}  // namespace clnn
