#pragma once

#include <CL/cl.h>

#include <memory>
#include <vector>

#include "clnn/device.hpp"
#include "clnn/sharing.hpp"

namespace clnn::opencl {

struct FoundDevice {
  cl_device_id id = nullptr;
  DeviceInfo info;
};

// The devices of every platform that can build OpenCL 1.2 kernels. A broken driver hides only its
// own devices. Creates no context.
std::vector<FoundDevice> find_devices();

// Whether the device is the one that can take the surfaces of this VADisplay as images.
bool shares_with_display(const FoundDevice& found, void* va_display);

// The device in a new context of its own, which shares with `va_display` if that is given. Blocks.
std::shared_ptr<Device> open_device(const FoundDevice& found, void* va_display = nullptr,
                                    std::shared_ptr<void> display_owner = nullptr);

// A device in the application's context.
std::shared_ptr<Device> borrow_device(const ContextParameters& parameters);

}  // namespace clnn::opencl
