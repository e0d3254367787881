#pragma once

#include <vector>

#include "clnn/operators.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"
#include "engine/dispatch/kernel_builder.h"

namespace clnn {

// Gives the kernel `function`, with one parameter for each of `operands`. Reals are VALUEs; an
// expression with integers needs a WIDTH of 1. Constants are arguments of the kernel, or each layer
// of a quantised model would need a binary of its own.
void add_expression(KernelBuilder& kernel, const Expression& expression,
                    const std::vector<Numeric>& operands, std::string_view function = "compute");

}  // namespace clnn
