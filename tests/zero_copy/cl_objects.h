#pragma once

#include <CL/cl.h>
#include <sys/mman.h>

#include <array>
#include <memory>
#include <stdexcept>
#include <type_traits>

#include "engine/base/file_descriptor.h"

// The objects that an application would bring.

namespace clnn {

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

inline Owned<cl_context> own(cl_context handle) { return {handle, clReleaseContext}; }
inline Owned<cl_command_queue> own(cl_command_queue handle) {
  return {handle, clReleaseCommandQueue};
}
inline Owned<cl_mem> own(cl_mem handle) { return {handle, clReleaseMemObject}; }
inline Owned<cl_event> own(cl_event handle) { return {handle, clReleaseEvent}; }

inline Owned<cl_context> make_context(cl_device_id device) {
  return own(clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr));
}

inline Owned<cl_command_queue> make_queue(cl_context context, cl_device_id device,
                                          cl_queue_properties flags = 0) {
  const std::array<cl_queue_properties, 3> properties{CL_QUEUE_PROPERTIES, flags, 0};
  return own(clCreateCommandQueueWithProperties(context, device, properties.data(), nullptr));
}

// Null if the device lacks the format.
inline Owned<cl_mem> make_image(cl_context context, cl_image_format format, size_t width,
                                size_t height, const void* texels = nullptr) {
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, width, height};
  return own(clCreateImage(context, texels != nullptr ? CL_MEM_COPY_HOST_PTR : 0, &format, &shape,
                           const_cast<void*>(texels), nullptr));
}

// What the rig takes for a dma-buf.
inline FileDescriptor make_memfd(off_t bytes) {
  FileDescriptor memory(memfd_create("test", MFD_CLOEXEC));
  if (ftruncate(memory.get(), bytes) != 0) throw std::runtime_error("cannot make a memfd");
  return memory;
}

}  // namespace clnn
