#pragma once

#include <memory>
#include <utility>

#include "clnn/device.hpp"
#include "engine/device/cl/api.h"
#include "engine/device/cl/cl_sharing.h"
#include "engine/device/cl/completions.h"
#include "engine/device/cl/host_views.h"
#include "engine/device/cl/turns.h"

namespace clnn::opencl {

class ClKernel final : public Kernel {
 public:
  ClKernel(cl::Kernel kernel, cl::Device device)
      : kernel_(std::move(kernel)), device_(std::move(device)) {}

  void set_argument(size_t index, const KernelArgument& value) override;
  cl_kernel handle() const { return kernel_(); }
  size_t max_group_size() const;

 private:
  cl::Kernel kernel_;
  cl::Device device_;
};

// What it makes holds its own references, and may outlive it.
class ClDevice final : public Device {
 public:
  ClDevice(Context context, DeviceInfo info);

  Sharing& sharing() { return sharing_; }
  const DeviceInfo& info() const override { return info_; }

  std::shared_ptr<Memory> allocate(size_t bytes) override;
  std::shared_ptr<Memory> upload(std::span<const std::byte> bytes) override;
  std::shared_ptr<Memory> wrap(std::span<const std::byte> bytes) override;
  std::unique_ptr<PinnedMemory> allocate_pinned(size_t bytes) override;

  std::shared_ptr<Binary> compile(const std::string& source, const std::string& options) override;
  std::shared_ptr<Binary> load(const std::string& serialized, const std::string& options) override;

  std::unique_ptr<Queue> make_queue(bool profiling) override;

 private:
  cl::Buffer make_buffer(cl_mem_flags flags, size_t bytes, const std::byte* host) const;

  Context context_;
  DeviceInfo info_;
  bool failures_persist_;
  std::shared_ptr<Turns> turns_;    // Null unless the driver needs them.
  cl::CommandQueue mapping_queue_;  // Apart, so that a mapping never waits behind a network.
  std::shared_ptr<Completions> completions_;
  ClSharing sharing_;
  HostViews host_views_;
};

struct QueueOptions {
  bool profiling = false;
  bool failures_persist = false;  // After a command has failed, the driver fails all later ones.
  std::shared_ptr<Turns> turns;
};

std::unique_ptr<Queue> make_cl_queue(cl::CommandQueue queue, QueueOptions options,
                                     std::shared_ptr<Completions> completions);

}  // namespace clnn::opencl
