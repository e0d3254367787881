#pragma once

// How an application and the engine use one OpenCL or GLES context, and each other's memory.

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif

#include <CL/cl.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "clnn/device.hpp"

#pragma GCC visibility push(default)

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

namespace clnn::gles {

struct ContextParameters {
  void* display = nullptr;  // An EGLDisplay.
  void* context = nullptr;  // The EGLContext whose textures the engine may read, if any.

  bool operator==(const ContextParameters&) const = default;
};

// One plane of a picture. The descriptors stay the caller's.
struct DmaBufImage {
  struct Part {
    int descriptor = -1;
    uint32_t offset_bytes = 0;
    uint32_t pitch_bytes = 0;
  };

  ImageLayout layout;
  uint64_t modifier = 0;    // DRM's: 0 is linear.
  std::vector<Part> parts;  // The pixels, and then what a compressed layout adds.
};

// Every method may be called from any thread, and throws Error with the cause of a refusal. Whoever
// launches a kernel on shared memory keeps the original alive until that has ended.
class Sharing {
 public:
  // Throws Error if `device` is not a GLES device.
  static Sharing& of(Device& device);

  virtual const ContextParameters& parameters() const = 0;

  // A GL_TEXTURE_2D of the shared context.
  virtual std::shared_ptr<Memory> share(unsigned texture, const ImageLayout& layout) = 0;
  virtual std::shared_ptr<Memory> share(const DmaBufImage& image) = 0;

  // What is submitted from now on runs after this flushed GLsync, which the engine then deletes.
  virtual void run_after(void* fence) = 0;

 protected:
  ~Sharing() = default;
};

}  // namespace clnn::gles

#pragma GCC visibility pop
