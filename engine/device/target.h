#pragma once

#include <set>
#include <string>
#include <vector>

#include "clnn/device.hpp"
#include "clnn/tensor.hpp"

// All that the compiler knows about a device. It is plain data, so a test can plan for any GPU.

namespace clnn {

enum class Dialect { opencl_c, glsl };

// An instruction that multiplies an m x k matrix by a k x n one, shared by `lanes` work-items.
struct MatrixUnit {
  enum class Instruction { mma_sync, wgmma, dpas };

  Instruction instruction = Instruction::mma_sync;
  DataType operand = DataType::f16;
  DataType accumulator = DataType::f32;
  int m = 0;
  int n = 0;  // The least, where it can vary.
  int k = 0;
  int lanes = 0;
};

// The fused operators that have kernels on a target. The passes form no others.
struct FusedOperators {
  bool paired_stem = false;
  bool attention = false;
  bool squeeze_excite = false;
  bool separable = false;
  bool normalized_dense = false;
};

struct DriverQuirks {
  // PoCL before 7 loses count of a kernel's users if its grid or its group size is fixed otherwise.
  bool needs_constant_grid = false;
  // A built kernel may be allowed smaller groups than the device, as on Mali.
  bool may_limit_groups = false;
  // GLES drivers choose no group size, and differ widely in the best.
  bool tunes_group_size = false;
  // NVIDIA's driver spends host time on every argument of every launch, and most on buffers.
  bool packs_arguments = false;
};

// A multiprocessor, for the estimates of the tensor-core kernels. The defaults are Hopper's.
struct Multiprocessor {
  int local_bytes = 228 << 10;
  int warps = 64;
  bool copies_asynchronously = true;
  // How many times as long as on Hopper these take.
  double product_time = 1;
  double byte_time = 1;  // For the whole device.
};

struct Target {
  std::string name;  // The key in the tuning cache.
  Dialect dialect = Dialect::opencl_c;
  bool is_cpu = false;
  bool inline_ptx = false;
  std::vector<MatrixUnit> matrix_units;
  IntegerDot integer_dot = IntegerDot::none;
  bool prefers_fp16 = false;
  bool packs_halves = false;  // Whether two products of halves take as long as one of floats.
  FusedOperators fused_in_fp16;
  FusedOperators fused_in_fp32;

  int compute_units = 1;
  int max_group_size = 1;
  int group_size_hint = 128;  // For kernels that run in groups of any size.
  int item_registers = 64;    // The floats that a work-item holds without spilling.
  int vector_width = 4;       // The floats of a GPU's load, or of a CPU's register.
  size_t local_memory_bytes = 0;
  size_t staging_bytes = 0;  // The local memory that a matrix unit's tiles may take.
  size_t max_allocation_bytes = 0;
  int max_kernel_buffers = 64;
  // What a launch costs beyond its work. At 0, layers never share one.
  double launch_microseconds = 0;
  std::string shipped_tuning;  // A file under kernels/, if there is one.
  Multiprocessor multiprocessor;
  DriverQuirks quirks;
  // Kernel families, and configurations as to_string(Choice) gives them, that failed on the device.
  std::set<std::string, std::less<>> refused_kernels;

  bool has(MatrixUnit::Instruction instruction, DataType operand = DataType::f16) const;
  bool has_matrix_unit(DataType operand) const;
  bool multiplies_bytes() const {
    return integer_dot != IntegerDot::none || has_matrix_unit(DataType::i8);
  }
};

Target target_of(const DeviceInfo& device);

// How many builds are worth running side by side.
size_t compile_threads(const Target& target);

}  // namespace clnn
