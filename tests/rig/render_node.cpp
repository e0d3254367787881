// Replaces the few functions through which libva, GStreamer and `clnn check` look for hardware.

#include "tests/rig/render_node.h"

#include <dlfcn.h>
#include <glib-object.h>
#include <linux/dma-heap.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdarg>

const char* rig::device_node() { return "/dev/null"; }

extern "C" {

// libdrm's drmVersion.
struct DrmVersion {
  int major;
  int minor;
  int patch;
  int name_length;
  const char* name;
  int date_length;
  const char* date;
  int description_length;
  const char* description;
};

DrmVersion* drmGetVersion(int /*descriptor*/) {
  static DrmVersion version{1, 0, 0, 3, "rig", 0, "", 0, ""};
  return &version;
}

void drmFreeVersion(DrmVersion* /*version*/) {}

int drmGetNodeTypeFromFd(int /*descriptor*/) {
  constexpr int kRenderNode = 2;
  return kRenderNode;
}

GList* g_udev_client_query_by_subsystem(void* /*client*/, const char* subsystem) {
  if (g_strcmp0(subsystem, "drm") != 0) return nullptr;
  return g_list_append(nullptr, g_object_new(G_TYPE_OBJECT, nullptr));
}

const char* g_udev_device_get_name(void* /*device*/) { return "renderD128"; }

const char* g_udev_device_get_device_file(void* /*device*/) { return rig::device_node(); }

int ioctl(int descriptor, unsigned long request, ...) {
  va_list arguments;
  va_start(arguments, request);
  void* const argument = va_arg(arguments, void*);
  va_end(arguments);

  if (request != DMA_HEAP_IOCTL_ALLOC) {
    static const auto real = reinterpret_cast<decltype(&ioctl)>(dlsym(RTLD_NEXT, "ioctl"));
    return real(descriptor, request, argument);
  }
  auto& allocation = *static_cast<dma_heap_allocation_data*>(argument);
  const int memory = memfd_create("rig-heap", MFD_CLOEXEC);
  allocation.fd = memory;
  return ftruncate(memory, static_cast<off_t>(allocation.len));
}

}  // extern "C"
