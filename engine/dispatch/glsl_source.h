#pragma once

#include <string>

#include "engine/dispatch/kernel_source.h"

// The parts of a kernel's text that are particular to GLSL.

namespace clnn {

std::string glsl_prelude(const KernelSource& source);
// The parameters, as gles::GlKernel binds them, and the shared arrays.
std::string glsl_declarations(const KernelSource& source);

}  // namespace clnn
