#pragma once

#include <CL/cl.h>

#include <string>
#include <string_view>

namespace clnn::opencl {

// The code's name, such as CL_OUT_OF_RESOURCES, or its number if it has none.
std::string status_name(cl_int status);

// An event's execution status, or the error of asking for it.
cl_int status_of(cl_event event);

[[noreturn]] void fail_call(std::string_view function, cl_int status);

inline void check(std::string_view function, cl_int status) {
  if (status != CL_SUCCESS) fail_call(function, status);
}

}  // namespace clnn::opencl
