#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "clnn/program.hpp"
#include "engine/dispatch/family.h"

// Kernels that an application brings. docs/library.md has examples.

namespace clnn {

// Why the kernel cannot run the step; empty if it can.
std::string rejection(const ApplicationKernel& kernel, const Problem& problem);
Dispatch dispatch_application(const ApplicationKernel& kernel, const Problem& problem);

}  // namespace clnn
