#pragma once

#include "clnn/sharing.hpp"

// What an OpenCL device's name and version tell about it.

namespace clnn::opencl {

// The GPU family that a device's name tells of.
GpuTarget target_from_name(std::string_view name);
// From a CL_DEVICE_VERSION such as "OpenCL 3.0 v1.r38p1-01eac0".
std::optional<int> driver_kit_version(std::string_view device_version);
// One wave of the target's, or a few where that is narrow.
std::array<size_t, 3> default_local_size(GpuTarget target);
// For DeviceInfo::item_registers. No driver tells this.
int item_registers(GpuTarget target);
// For GLES, which does not tell whose memory a GPU uses.
bool names_a_discrete_card(std::string_view name);

}  // namespace clnn::opencl
