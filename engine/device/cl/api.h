#pragma once

#include <CL/opencl.hpp>

#include "engine/device/cl/status.h"

// OpenCL's C++ bindings. They are slow to compile, so only this folder includes them.

namespace clnn::opencl {

// Runs `calls`, and turns the bindings' exception into the engine's.
template <typename Calls>
auto checked(const Calls& calls) {
  try {
    return calls();
  } catch (const cl::Error& error) {
    fail_call(error.what(), error.err());
  }
}

}  // namespace clnn::opencl
