#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "engine/library/family.h"

// Kernels that an application brings. docs/library.md has examples.

namespace clnn {

// What one item of FOR_EACH_ITEM stands for, in the output.
enum class ParallelScheme {
  element,
  pixel,  // All the channels at one place: axis 1 of a picture, the last axis of a matrix product.
  row,    // One line along the last axis.
  sample,
};

// A tensor NAME gives the kernel load_NAME(at) or store_NAME(at, value); NAME_at(sample, n), which
// is where element n in row-major order lies; and NAME_extentI, NAME_strideI and
// NAME_sample_stride.
struct TensorArgument {
  std::string name;
  std::optional<DataType> type;  // As it is stored on the device; nothing for any.
};

// A parameter `int NAME` or `float NAME`, from the custom operator's attribute of that name.
struct AttributeArgument {
  std::string name;
  Numeric numeric = Numeric::real;
  std::optional<double> otherwise;
};

struct ApplicationKernel {
  using Pair = std::array<int64_t, 2>;  // y, then x.

  std::string name;
  // OpenCL C that ends in `KERNEL { ... }`. The macro declares the arguments below.
  std::string source;
  std::vector<TensorArgument> inputs;
  TensorArgument output{"y"};
  std::vector<AttributeArgument> attributes;

  // A custom operator's type, or a primitive such as "conv", "dense" or "softmax".
  std::string operation;
  // What is fused into it, as "silu+add": empty for nothing, or "*" for anything. The kernel
  // applies it by calling compute(value, further inputs...).
  std::string fused;
  // For conv and pool; nothing for any.
  std::optional<Pair> filter_size;
  std::optional<Pair> stride;
  std::optional<Pair> dilation;

  ParallelScheme scheme = ParallelScheme::element;
  int group_size = 0;  // Above 0, each item gets a work-group of this size.
  // The highest wins. The engine's own kernels have 0, and win a tie.
  int priority = 1;
};

// Why the kernel cannot run the step; empty if it can.
std::string rejection(const ApplicationKernel& kernel, const Problem& problem);
Dispatch dispatch_application(const ApplicationKernel& kernel, const Problem& problem);

}  // namespace clnn
