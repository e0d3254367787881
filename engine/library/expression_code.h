#pragma once

#include <string>
#include <vector>

#include "engine/graph/expression.h"

namespace clnn {

// The expression as a dialect function `compute`, with one parameter for each of `operands`. Reals
// are VALUEs; an expression with integers needs a WIDTH of 1.
std::string expression_function(const Expression& expression, const std::vector<Numeric>& operands);

}  // namespace clnn
