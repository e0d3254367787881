#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/device/compile_context.h"
#include "engine/device/device.h"

namespace clnn {

namespace gles {
struct ContextParameters;
}
namespace opencl {
struct ContextParameters;
}

// Every device of every OpenCL platform, and then those of GLES.
std::vector<DeviceInfo> list_devices();

// `selector` is `auto` (the best GPU, by OpenCL if it can be, else a CPU), `gpu`, `cpu`, `opencl`,
// `gles`, an index or a part of a name. CLNN_DEVICE in the environment takes the place of `auto`.
// Throws Error, with the remedy, if no device fits.
DeviceInfo select_device(const std::vector<DeviceInfo>& devices, std::string_view selector);
// Among this machine's.
DeviceInfo select_device(std::string_view selector);

// What `selector` stands for: in lower case, with `auto` for an empty one, and CLNN_DEVICE for
// that.
std::string resolve_selector(std::string_view selector);

// A device and the kernels compiled for it. Safe to share between threads.
class Engine {
 public:
  explicit Engine(std::shared_ptr<Device> device);

  // The process's engine on the selected device; it lives while anyone holds it. Blocks.
  static std::shared_ptr<Engine> open(std::string_view selector = "auto");
  // As open(), with a context that takes the surfaces of this VADisplay where the device can. For
  // `auto` and `gpu`, such a device wins over a faster one. The engine holds `display_owner`.
  static std::shared_ptr<Engine> open_for_display(void* va_display,
                                                  std::shared_ptr<void> display_owner,
                                                  std::string_view selector = "auto");
  // The process's engine in an application's context, which it retains. opencl::Sharing reports
  // the parameters of any engine, and shares memory with it.
  static std::shared_ptr<Engine> borrow(const opencl::ContextParameters& parameters);

  // The process's GLES engine that reads the textures of an application's EGL context, from a
  // context and a thread of its own. It holds `owner`. gles::Sharing shares memory with it.
  static std::shared_ptr<Engine> borrow_gl(const gles::ContextParameters& parameters,
                                           std::shared_ptr<void> owner = nullptr);

  Device& device() const { return *device_; }
  const DeviceInfo& info() const { return device_->info(); }
  CompileContext& compile_context() { return compile_context_; }

 private:
  std::shared_ptr<Device> device_;
  CompileContext compile_context_;
};

}  // namespace clnn
