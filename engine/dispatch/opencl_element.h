#pragma once

#include <string_view>

#include "engine/base/data_type.h"

namespace clnn {

// The type's name in OpenCL C.
inline std::string_view opencl_element(DataType type) {
  constexpr std::string_view kNames[] = {"float",  "half", "double", "char", "uchar", "short",
                                         "ushort", "int",  "uint",   "long", "ulong", "uchar"};
  return kNames[static_cast<int>(type)];
}

}  // namespace clnn
