#pragma once

#include <CL/cl.h>

#include <memory>
#include <vector>

#include "engine/device/device.h"

namespace clnn::opencl {

struct FoundDevice {
  cl_device_id id = nullptr;
  DeviceInfo info;
};

// The devices of every platform that can build OpenCL 1.2 kernels. A broken driver hides only its
// own devices. Creates no context.
std::vector<FoundDevice> find_devices();

// The device in a new context of its own. Blocks.
std::shared_ptr<Device> open_device(const FoundDevice& found);

}  // namespace clnn::opencl
