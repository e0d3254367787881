#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "clnn/device.hpp"
#include "engine/device/cl/api.h"
#include "engine/device/cl/commands.h"
#include "engine/device/cl/extensions.h"

namespace clnn::opencl {

// The state of memory that another API lends to OpenCL. Acquiring it twice is an error, in any
// queue, so its users take turns.
struct Handover {
  explicit Handover(HandoverCalls calls) : calls(calls) {}

  const HandoverCalls calls;
  std::mutex turn;     // Held from enqueueing the acquire to enqueueing the release.
  cl::Event released;  // The latest release, which the next acquire waits for.
};

// A buffer or an image.
class ClMemory : public Memory {
 public:
  struct Origin {
    std::shared_ptr<void> owner;
    std::optional<ImageLayout> image;
    HandoverCalls handover;  // Null if there is nothing to acquire.
    bool is_host_view;
  };

  ClMemory(cl::Memory object, size_t size_bytes, Origin origin = {});

  // Throws Error for another back end's memory.
  static const ClMemory& of(const Memory& memory);

  size_t size_bytes() const override { return size_bytes_; }
  std::optional<ImageLayout> image() const override { return origin_.image; }
  bool is_host_view() const override { return origin_.is_host_view; }
  cl_mem handle() const { return object_(); }
  Handover* handover() const { return handover_.get(); }

  virtual cl_int bind(cl_kernel kernel, cl_uint index) const;
  virtual void write(Commands& commands, size_t offset_bytes,
                     std::span<const std::byte> from) const;
  virtual void read(Commands& commands, const Rows& rows, std::byte* to) const;

 private:
  Origin origin_;  // First, so that the owner outlives the object.
  cl::Memory object_;
  size_t size_bytes_;
  std::unique_ptr<Handover> handover_;
};

// Unified shared memory, which is a pointer and has no OpenCL object.
class UsmMemory final : public ClMemory {
 public:
  UsmMemory(const Extensions& extensions, void* pointer, size_t size_bytes,
            std::shared_ptr<void> owner)
      : ClMemory({}, size_bytes, {.owner = std::move(owner)}),
        set_argument_(extensions.usm_set_argument),
        copy_(extensions.usm_copy),
        pointer_(static_cast<std::byte*>(pointer)) {}

  bool is_aligned_to(size_t bytes) const override {
    return reinterpret_cast<uintptr_t>(pointer_) % bytes == 0;
  }
  cl_int bind(cl_kernel kernel, cl_uint index) const override;
  void write(Commands& commands, size_t offset_bytes,
             std::span<const std::byte> from) const override;
  void read(Commands& commands, const Rows& rows, std::byte* to) const override;

 private:
  std::byte* at(size_t offset_bytes, size_t bytes) const;

  clSetKernelArgMemPointerINTEL_fn set_argument_;
  clEnqueueMemcpyINTEL_fn copy_;
  std::byte* pointer_;
};

}  // namespace clnn::opencl
