// CUDA's driver library is opened at run time, so that neither it nor the toolkit is needed.

#include <CL/cl_ext.h>
#include <dlfcn.h>

#include <array>
#include <cstdint>

#include "clnn/sharing.hpp"
#include "engine/base/file_descriptor.h"
#include "tools/clnn/trials/trial.h"

namespace clnn::trials {
namespace {

using Uuid = std::array<unsigned char, CL_UUID_SIZE_KHR>;

// These follow the driver's CUmemLocation, CUmemAllocationProp and CUmemAccessDesc.
constexpr int kPosixDescriptor = 1;
struct Location {
  int on_device = 1;
  int device = 0;
};
struct AllocationProperties {
  int pinned = 1;
  int handle_type = kPosixDescriptor;
  Location location;
  void* windows_attributes = nullptr;
  uint64_t flags = 0;
};
struct AccessDescription {
  Location location;
  int read_and_write = 3;
};
constexpr uint64_t kZero = 0;

class Cuda {
 public:
  // It stays loaded, as it starts threads.
  Cuda() : library_(dlopen("libcuda.so.1", RTLD_NOW)) {
    if (library_ == nullptr) throw Unavailable("NVIDIA's libcuda.so.1 is not installed");
  }

  // The arguments must have exactly the types of the function's parameters.
  template <typename... Arguments>
  int try_call(const char* name, Arguments... arguments) const {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
    return function != nullptr ? function(arguments...) : -1;
  }

  template <typename... Arguments>
  void call(const char* name, Arguments... arguments) const {
    const int status = try_call(name, arguments...);
    if (status != 0) throw Unavailable(fmt::format("{} failed with CUDA status {}", name, status));
  }

  // Makes the call when the result is dropped.
  template <typename... Arguments>
  [[nodiscard]] std::shared_ptr<void> later(const char* name, Arguments... arguments) const {
    return {nullptr, [=, *this](void*) { try_call(name, arguments...); }};
  }

 private:
  void* library_;
};

int find_device(const Cuda& cuda, cl_device_id device_id) {
  Uuid wanted{};
  clGetDeviceInfo(device_id, CL_DEVICE_UUID_KHR, wanted.size(), wanted.data(), nullptr);
  int count = 0;
  cuda.call("cuDeviceGetCount", &count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    Uuid uuid{};
    cuda.call("cuDeviceGet", &device, ordinal);
    cuda.call("cuDeviceGetUuid", &uuid, device);
    if (uuid == wanted) return device;
  }
  throw Unavailable("CUDA does not list this device");
}

Frame in_cuda_memory(opencl::Sharing& sharing, const Picture& picture) {
  const Cuda cuda;
  cuda.call("cuInit", 0U);
  const int device = find_device(cuda, sharing.device_id());
  void* context = nullptr;
  cuda.call("cuDevicePrimaryCtxRetain", &context, device);
  const auto context_owner = cuda.later("cuDevicePrimaryCtxRelease_v2", device);
  cuda.call("cuCtxPushCurrent_v2", context);
  const auto pop = cuda.later("cuCtxPopCurrent_v2", &context);

  const AllocationProperties properties{.location = {.device = device}};
  size_t step = 0;
  cuda.call("cuMemGetAllocationGranularity", &step, &properties, 0);
  const size_t bytes = (picture.bytes().size() + step - 1) / step * step;
  uint64_t allocation = 0;
  cuda.call("cuMemCreate", &allocation, bytes, &properties, kZero);
  const auto owner = std::make_shared<std::pair<std::shared_ptr<void>, std::shared_ptr<void>>>(
      context_owner, cuda.later("cuMemRelease", allocation));

  uint64_t address = 0;
  cuda.call("cuMemAddressReserve", &address, bytes, size_t{0}, kZero, kZero);
  const auto unreserve = cuda.later("cuMemAddressFree", address, bytes);
  cuda.call("cuMemMap", address, bytes, size_t{0}, allocation, kZero);
  const auto unmap = cuda.later("cuMemUnmap", address, bytes);
  const AccessDescription access{.location = properties.location};
  cuda.call("cuMemSetAccess", address, bytes, &access, size_t{1});
  cuda.call("cuMemcpyHtoD_v2", address, picture.bytes().data(), picture.bytes().size());
  cuda.call("cuCtxSynchronize");

  int exported = -1;
  cuda.call("cuMemExportToShareableHandle", &exported, allocation, kPosixDescriptor, kZero);
  const FileDescriptor descriptor(exported);
  return Picture::in(sharing.share(opencl::OpaqueFd{descriptor.get(), bytes}, owner));
}

}  // namespace

Trial cuda_trial(const std::shared_ptr<Engine>& engine) {
  return {"CUDA memory", Route::opaque_fd, [engine](const Picture& picture) {
            return Delivery{engine, in_cuda_memory(opencl::Sharing::of(engine->device()), picture)};
          }};
}

}  // namespace clnn::trials
