#pragma once

#include <string>
#include <string_view>

// NVIDIA's OpenCL compiles source for sm_90, which lacks the instructions of sm_90a, but it loads
// any PTX text as a binary. So a kernel hides each such instruction behind the comment mark
// "//sm_90a ", and its PTX is read back, changed and loaded again. A hidden ".minnctapersm N" moves
// to the head of the kernel.

namespace clnn {

bool hides_instructions(std::string_view source);
// Throws Error if `ptx` is not PTX for sm_90.
std::string reveal_instructions(std::string ptx);

}  // namespace clnn
