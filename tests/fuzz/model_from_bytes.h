#pragma once

#include <string_view>

#include "engine/onnx/model.h"

namespace clnn::test {

// Is in the name of every node and value of such a model.
constexpr std::string_view kNameMark = "*/\n#error a name from the model\n";

// Any bytes describe a small graph of the supported operators, with odd shapes and attributes. So
// a mutation reaches the operators, where in a file it would mostly break the protobuf.
OnnxModel model_from_bytes(std::string_view bytes);

}  // namespace clnn::test
