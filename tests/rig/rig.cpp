#include "tests/rig/rig.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <va/va_drm.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "engine/base/file_descriptor.h"

namespace rig {
namespace {

template <typename Function>
std::filesystem::path library_of(Function* function) {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(function), &info);
  return std::filesystem::canonical(info.dli_fname);
}

// The loaders read these at their first call.
const bool installed = [] {
  setenv("LIBVA_DRIVERS_PATH", library_of(va_counts).parent_path().c_str(), 1);
  setenv("LIBVA_DRIVER_NAME", "rig", 1);
  setenv("LIBVA_MESSAGING_LEVEL", "0", 0);
  setenv("OPENCL_LAYERS", library_of(layer_counts).c_str(), 1);
  setenv("LD_PRELOAD", library_of(device_node).c_str(), 1);
  setenv("GST_VA_ALL_DRIVERS", "1", 1);
  return true;
}();

void check(VAStatus status) {
  if (status != VA_STATUS_SUCCESS) throw std::runtime_error(vaErrorStr(status));
}

}  // namespace

std::shared_ptr<void> open_display() {
  const auto node = std::make_shared<clnn::FileDescriptor>(open(device_node(), O_RDWR | O_CLOEXEC));
  std::shared_ptr<void> display(vaGetDisplayDRM(node->get()),
                                [node](VADisplay handle) { vaTerminate(handle); });
  int major = 0;
  int minor = 0;
  check(vaInitialize(display.get(), &major, &minor));
  return display;
}

std::shared_ptr<const VASurfaceID> make_surface(const std::shared_ptr<void>& display,
                                                unsigned fourcc, int width, int height) {
  const unsigned format = fourcc == VA_FOURCC_P010 ? VA_RT_FORMAT_YUV420_10 : VA_RT_FORMAT_YUV420;
  VASurfaceID id = VA_INVALID_SURFACE;
  check(vaCreateSurfaces(display.get(), format, width, height, &id, 1, nullptr, 0));
  return std::shared_ptr<VASurfaceID>(new VASurfaceID(id), [display](VASurfaceID* surface) {
    vaDestroySurfaces(display.get(), surface, 1);
    delete surface;
  });
}

int open_descriptor_count() {
  const std::filesystem::directory_iterator entries("/proc/self/fd");
  return static_cast<int>(std::distance(entries, {}));
}

Test::Test() {
  set_offer({});
  set_surface_layout({});
  set_decoded_picture(gradient);
}

Test::~Test() {
  EXPECT_EQ(take_violations(), std::vector<std::string>());
  EXPECT_EQ(va_counts().surfaces, va_before_.surfaces);
  EXPECT_EQ(va_counts().images, va_before_.images);
  EXPECT_EQ(layer_counts().shared_objects, layer_before_.shared_objects);
}

}  // namespace rig
