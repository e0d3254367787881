#pragma once

#include <CL/cl.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <variant>

#include "engine/device/device.h"

// How an application and the engine use one OpenCL context, and each other's memory.

namespace clnn::opencl {

struct ContextParameters {
  cl_context context = nullptr;
  int device_index = 0;  // Among the context's devices.
  int tile = -1;         // The part of a multi-tile device to run on; -1 for all of it.
  // An in-order queue that takes all the engine's commands, so that they follow the application's
  // own. Without one, each network has a queue to itself.
  cl_command_queue queue = nullptr;
  // Reported, never given: the VADisplay that the context was created with, if any.
  void* va_display = nullptr;

  bool operator==(const ContextParameters&) const = default;
};

// The kinds of memory that can be shared. OpenCL objects are retained and descriptors duplicated,
// so the caller keeps its own.
struct ClBuffer {
  cl_mem buffer = nullptr;
};
// Two-dimensional; CL_R, CL_RG, CL_RGBA or CL_BGRA; CL_UNORM_INT8 or CL_UNORM_INT16.
struct ClImage {
  cl_mem image = nullptr;
};
// Into a host, device or shared allocation of the engine's context.
struct UsmPointer {
  void* pointer = nullptr;
  size_t bytes = 0;
};
// Of the context's display. Drop the memory before the surface is destroyed.
struct VaPlane {
  unsigned surface = 0;
  unsigned plane = 0;
};
// Its layout must be linear, as OpenCL cannot be told of any other.
struct DmaBuf {
  int descriptor = -1;
  size_t bytes = 0;            // 0 for all of it.
  std::optional<Route> route;  // By default, the best one that the device offers.
};
// As exported by CUDA or Vulkan. `bytes` is the size of the whole allocation.
struct OpaqueFd {
  int descriptor = -1;
  size_t bytes = 0;
};
// Always refused: there is no Windows build.
struct Direct3dBuffer {
  void* buffer = nullptr;
};

using SharedHandle =
    std::variant<ClBuffer, ClImage, UsmPointer, VaPlane, DmaBuf, OpaqueFd, Direct3dBuffer>;

enum class Access { read, read_write };
enum class UsmKind { host, device };

struct UsmAllocation {
  std::shared_ptr<Memory> memory;
  void* pointer = nullptr;  // Valid while `memory` lives.
};

// Every method may be called from any thread, and throws Error with the cause of a refusal.
class Sharing {
 public:
  // Throws Error if `device` is not an OpenCL device.
  static Sharing& of(Device& device);

  // The handles stay valid while the device lives.
  virtual const ContextParameters& parameters() const = 0;
  virtual cl_device_id device_id() const = 0;

  // Never copies. The memory holds `owner`, and whoever runs kernels on the memory holds that
  // until they have ended. Its producer must have finished by the time they start.
  virtual std::shared_ptr<Memory> share(const SharedHandle& handle,
                                        std::shared_ptr<void> owner = nullptr,
                                        Access access = Access::read) = 0;
  virtual UsmAllocation allocate_usm(UsmKind kind, size_t bytes) = 0;

  // An event that ends as `event` does, or fails if the device goes first. Retains `event` and
  // flushes its queue.
  virtual Event follow(cl_event event) = 0;

 protected:
  ~Sharing() = default;
};

// The OpenCL object behind memory of this back end; null for USM.
cl_mem native_handle(const Memory& memory);

// The best way in which the device imports a dma-buf, if it has one.
std::optional<Route> dma_buf_route(const DeviceInfo& device);

}  // namespace clnn::opencl
