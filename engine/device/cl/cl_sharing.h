#pragma once

#include <memory>

#include "clnn/sharing.hpp"
#include "engine/device/cl/api.h"
#include "engine/device/cl/completions.h"
#include "engine/device/cl/extensions.h"

namespace clnn::opencl {

// The OpenCL objects that a device works with: its own, or an application's.
struct Context {
  std::shared_ptr<void> display_owner;  // First, so that the display outlives the context.
  cl::Context context;
  cl::Device device;
  int tile = -1;
  cl::Device tile_device;  // Where queues run: `device`, or a tile of it.
  cl::CommandQueue application_queue;
};

class ClSharing final : public Sharing {
 public:
  // All three must outlive this.
  ClSharing(const Context& context, const DeviceInfo& info, Completions& completions);

  const ContextParameters& parameters() const override { return parameters_; }
  cl_device_id device_id() const override { return context_.tile_device(); }
  std::shared_ptr<Memory> share(const SharedHandle& handle, std::shared_ptr<void> owner,
                                Access access) override;
  UsmAllocation allocate_usm(UsmKind kind, size_t bytes) override;
  Event follow(cl_event event) override;

 private:
  struct Terms {
    std::shared_ptr<void> owner;
    cl_mem_flags flags;
  };

  std::shared_ptr<Memory> import(const ClBuffer& handle, const Terms& terms) const;
  std::shared_ptr<Memory> import(const ClImage& handle, const Terms& terms) const;
  std::shared_ptr<Memory> import(const UsmPointer& handle, const Terms& terms) const;
  std::shared_ptr<Memory> import(const VaPlane& handle, const Terms& terms) const;
  std::shared_ptr<Memory> import(const DmaBuf& handle, const Terms& terms) const;
  std::shared_ptr<Memory> import(const OpaqueFd& handle, const Terms& terms) const;
  static std::shared_ptr<Memory> import(const Direct3dBuffer& handle, const Terms& terms);

  std::shared_ptr<Memory> import_external(cl_mem_properties type, int descriptor, size_t bytes,
                                          const Terms& terms) const;
  std::shared_ptr<Memory> import_arm(int descriptor, size_t bytes, const Terms& terms) const;
  cl::Memory retain_own(cl_mem object, cl_mem_object_type type, const Terms& terms) const;
  void require_route(Route route) const;

  const Context& context_;
  const DeviceInfo& info_;
  Completions& completions_;
  Extensions extensions_;
  ContextParameters parameters_;
};

}  // namespace clnn::opencl
