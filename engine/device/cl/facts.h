#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "engine/device/device.h"

// What the author of a kernel asks about an OpenCL device, beyond DeviceInfo.

namespace clnn::opencl {

enum class GpuTarget { unknown, cpu, mali, adreno, intel, amd, nvidia };

struct DeviceFacts {
  GpuTarget target = GpuTarget::unknown;
  int version_major = 0;  // Of OpenCL.
  int version_minor = 0;
  bool int64_atomics = false;
  bool work_group_batch_modifier = false;  // Of cl_arm_scheduling_controls.
  std::optional<int> driver_kit_version;   // Arm's DDK release: 38 for r38p1.
  std::array<size_t, 3> default_local_size{1, 1, 1};
};

// A GLES device has only a target and a local size.
DeviceFacts facts_of(Device& device);

// The most work-items in one group of this kernel, which may be fewer than the device's limit.
size_t max_group_size(Device& device, const Kernel& kernel);

// The GPU family that a device's name tells of.
GpuTarget target_from_name(std::string_view name);
// From a CL_DEVICE_VERSION such as "OpenCL 3.0 v1.r38p1-01eac0".
std::optional<int> driver_kit_version(std::string_view device_version);
// One wave of the target's, or a few where that is narrow.
std::array<size_t, 3> default_local_size(GpuTarget target);
// For DeviceInfo::item_registers. No driver tells this.
int item_registers(GpuTarget target);

}  // namespace clnn::opencl
