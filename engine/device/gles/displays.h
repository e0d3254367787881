#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "clnn/sharing.hpp"

namespace clnn::gles {

struct FoundDevice {
  void* egl_device = nullptr;  // An EGLDeviceEXT; null where the driver lists none.
  void* display = nullptr;
  DeviceInfo info;
  std::vector<uint64_t> tiled_modifiers;  // The DRM layouts that it imports besides the linear one.
};

// The devices that run GLES 3.1 with no window, hardware first. Only a context tells what a device
// is, so the first call takes a tenth of a second for each. Mesa's software device is left alone
// unless `with_software`. It is exported so that libclnn-gst links no copy of the devices.
[[gnu::visibility("default")]] std::vector<FoundDevice> find_devices(bool with_software);

// Both block. The second makes a context in the share group of the application's.
std::shared_ptr<Device> open_device(const FoundDevice& found);
std::shared_ptr<Device> borrow_device(const ContextParameters& parameters,
                                      std::shared_ptr<void> owner);

}  // namespace clnn::gles
