#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/base/data_type.h"

namespace clnn {

struct KernelParameter {
  enum class Kind { integer, real, input, output, image };
  Kind kind = Kind::integer;
  std::string name;
  // A tensor is two arguments: NAME_data, its buffer, and NAME_offset, its first element. So is
  // an image, whose NAME_offset is the channel to read.
  DataType type = DataType::f32;
};

struct SharedArray {
  std::string type;
  std::string name;
  int64_t size = 0;
};

// A kernel apart from its language. Its first argument is always the number of samples.
struct KernelSource {
  std::string constants;  // Definitions that the prelude needs.
  bool inline_ptx = false;
  // Whether the parameters' numbers, offsets too, are one structure after the buffers.
  bool packs_numbers = false;
  std::vector<KernelParameter> parameters;
  std::vector<SharedArray> shared_arrays;
  std::string generated;           // Accessors and epilogues, in the dialect.
  std::vector<std::string> files;  // Under kernels/. The last holds the entry point,
  std::string application_text;    // unless this does.
};

constexpr const char* kEntryPoint = "run";
constexpr const char* kOpenClOptions = "-cl-std=CL1.2 -w";
// PoCL 7 declares no image functions once OpenCL C 1.2 is named, though that is the default.
constexpr const char* kOpenClImageOptions = "-w";

// The text of a file under kernels/.
std::string_view kernel_file(std::string_view name);

std::string to_opencl(const KernelSource& source);
// Only for kernels from kernels/portable.
std::string to_glsl(const KernelSource& source);

}  // namespace clnn
