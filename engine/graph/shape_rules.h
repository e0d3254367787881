#pragma once

#include <span>

#include "clnn/graph.hpp"
#include "engine/base/data_type.h"
#include "engine/base/error.h"
#include "engine/base/shape.h"

namespace clnn {

// A value that must be known when the network is built depends on an input.
class NeedsConstant : public Error {
 public:
  using Error::Error;
};

// The type of the operator's output. Checks all that the host reference and the kernels rely on,
// and throws Error where it does not hold.
TensorType infer_type(const Operator& op, std::span<const Node* const> inputs);

}  // namespace clnn
