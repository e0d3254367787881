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

inline bool has_extension(const cl::Device& device, const std::string& name) {
  // Not the whole string: some bindings leave the NUL in it.
  const std::string listed = device.getInfo<CL_DEVICE_EXTENSIONS>();
  return (" " + listed.substr(0, listed.find('\0')) + " ").find(" " + name + " ") !=
         std::string::npos;
}

}  // namespace clnn::opencl
