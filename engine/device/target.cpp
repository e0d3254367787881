#include "engine/device/target.h"

#include <algorithm>

#include "engine/base/parallel.h"

namespace clnn {
namespace {

using Instruction = MatrixUnit::Instruction;

// From the data sheets, and not measured. GeForce cards sum in FP32 at half their rate.
Multiprocessor multiprocessor_of(const DeviceInfo& device) {
  const auto byte_time = [&](double gigabytes_for_each) {
    return 3000 / (gigabytes_for_each * device.compute_units);
  };
  switch (device.ptx_architecture) {
    case 75: return {64 << 10, 32, false, 4, byte_time(8)};
    case 80: return {164 << 10, 64, true, 1.6, byte_time(16)};
    case 87: return {164 << 10, 48, true, 3, byte_time(12)};
    case 89: return {100 << 10, 48, true, 3, byte_time(9)};
    case 90:
    case 100:
    case 103: return {};
    default: return {100 << 10, 48, true, 4, byte_time(12)};
  }
}

void add_xmx(const DeviceInfo& device, Target& target) {
  const int lanes = device.xmx_lanes;
  target.matrix_units = {{Instruction::dpas, DataType::f16, DataType::f32, 8, lanes, 16, lanes},
                         {Instruction::dpas, DataType::i8, DataType::i32, 8, lanes, 32, lanes}};
  target.prefers_fp16 = true;
  target.fused_in_fp16.paired_stem = true;
}

void add_tensor_cores(const DeviceInfo& device, Target& target) {
  const bool is_hopper = device.ptx_architecture == 90;
  target.inline_ptx = true;
  target.matrix_units = {{Instruction::mma_sync, DataType::f16, DataType::f32, 16, 8, 16, 32},
                         {Instruction::mma_sync, DataType::i8, DataType::i32, 16, 8, 32, 32}};
  if (device.has_wgmma) {
    target.matrix_units.insert(target.matrix_units.end(),
                               {{Instruction::wgmma, DataType::f16, DataType::f32, 64, 8, 16, 128},
                                {Instruction::wgmma, DataType::i8, DataType::i32, 64, 8, 32, 128}});
  }
  target.prefers_fp16 = true;
  target.fused_in_fp16 = {.paired_stem = true,
                          .attention = true,
                          .squeeze_excite = true,
                          .separable = true,
                          .normalized_dense = true};
  target.vector_width = 8;
  target.multiprocessor = multiprocessor_of(device);
  // The driver reports 48 KB, but takes static arrays up to the chip's limit, less its own share.
  target.staging_bytes = target.multiprocessor.local_bytes - (2 << 10);
  target.launch_microseconds = 2;
  if (is_hopper) target.shipped_tuning = "nvidia/tuned_sm_90.json";
  target.quirks.packs_arguments = true;
}

}  // namespace

bool Target::has(Instruction instruction, DataType operand) const {
  return std::ranges::any_of(matrix_units, [&](const MatrixUnit& unit) {
    return unit.instruction == instruction && unit.operand == operand;
  });
}

bool Target::has_matrix_unit(DataType operand) const {
  return std::ranges::count(matrix_units, operand, &MatrixUnit::operand) > 0;
}

Target target_of(const DeviceInfo& device) {
  const bool is_gles = device.api == Api::gles;
  Target target{
      .name = device.name,
      .dialect = is_gles ? Dialect::glsl : Dialect::opencl_c,
      .is_cpu = device.is_cpu(),
      .integer_dot = device.integer_dot,
      .prefers_fp16 = !device.is_cpu() && device.half_arithmetic,
      .packs_halves = !device.is_cpu() && device.half_arithmetic && !is_gles,
      .fused_in_fp32 = {.separable = device.is_cpu()},
      .compute_units = device.compute_units,
      .max_group_size = device.max_group_size,
      .group_size_hint = device.group_size_hint,
      .item_registers = device.item_registers,
      .vector_width = device.is_cpu() ? device.float_vector_width : 4,
      .local_memory_bytes = device.local_memory_bytes,
      .max_allocation_bytes = device.max_allocation_bytes,
      .max_kernel_buffers = device.max_kernel_buffers,
      .quirks = {.needs_constant_grid = device.is_pocl_before_7(),
                 .may_limit_groups = !is_gles && !device.is_cpu() && device.ptx_architecture == 0,
                 .tunes_group_size = is_gles}};
  if (device.has_tensor_cores()) add_tensor_cores(device, target);
  if (device.xmx_lanes > 0) add_xmx(device, target);
  return target;
}

size_t compile_threads(const Target& target) {
  // CPU drivers compile under one lock, and GLES on one thread. More would only take more memory.
  return target.is_cpu || target.dialect == Dialect::glsl ? 1 : host_threads();
}

}  // namespace clnn
