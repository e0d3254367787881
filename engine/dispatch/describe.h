#pragma once

#include <string>

#include "engine/passes/layout.h"

namespace clnn {

// The operation with what was fused into it, as "conv 3x3/2 32>64 silu+add".
std::string describe(const Step& step);

}  // namespace clnn
