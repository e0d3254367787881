#pragma once

#include <CL/cl_layer.h>

namespace rig {

// The same functions, but for the failures that inject() asks for. Call it once.
cl_icd_dispatch with_faults(const cl_icd_dispatch& working);

}  // namespace rig
