#pragma once

#include <map>
#include <string>

#include "engine/onnx/model.h"

namespace clnn {

// As import_onnx, for a caller that has every input's value. Where the model takes weights, shapes
// or axes as inputs, its last inputs become constants, as many as are needed. The others keep their
// shapes from `shapes`, else their values'.
Topology import_for_values(const OnnxModel& model, const std::map<std::string, HostTensor>& values,
                           InputBindings shapes = {});

}  // namespace clnn
