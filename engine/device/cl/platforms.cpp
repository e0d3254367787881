#include "engine/device/cl/platforms.h"

#include <mutex>
#include <string>

#include "engine/base/error.h"
#include "engine/device/cl/api.h"
#include "engine/device/cl/cl_device.h"

namespace clnn::opencl {
namespace {

// Drivers pad names with spaces and NULs.
std::string trimmed(const std::string& text) {
  const std::string_view padding(" \0", 2);
  const size_t first = text.find_first_not_of(padding);
  if (first == std::string::npos) return {};
  return text.substr(first, text.find_last_not_of(padding) - first + 1);
}

bool has_extension(const cl::Device& device, const std::string& name) {
  const std::string listed = fmt::format(" {} ", trimmed(device.getInfo<CL_DEVICE_EXTENSIONS>()));
  return listed.find(fmt::format(" {} ", name)) != std::string::npos;
}

DeviceKind kind_of(const cl::Device& device) {
  const cl_device_type type = device.getInfo<CL_DEVICE_TYPE>();
  // Simulators claim every type at once; they must not pass for a GPU.
  if ((type & CL_DEVICE_TYPE_CPU) != 0) return DeviceKind::cpu;
  if ((type & CL_DEVICE_TYPE_GPU) == 0) return DeviceKind::other;
  cl_bool unified = CL_FALSE;
  device.getInfo(CL_DEVICE_HOST_UNIFIED_MEMORY, &unified);
  return unified == CL_TRUE ? DeviceKind::integrated_gpu : DeviceKind::discrete_gpu;
}

int ptx_architecture_of(const cl::Device& device, const std::string& platform) {
  // PoCL's CUDA driver answers the same query, but compiles with another front end.
  if (!platform.starts_with("NVIDIA") || !has_extension(device, "cl_nv_device_attribute_query")) {
    return 0;
  }
  return static_cast<int>(10 * device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>() +
                          device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV>());
}

DeviceInfo describe(const cl::Device& device, const cl::Platform& platform) {
  const std::string platform_name = trimmed(platform.getInfo<CL_PLATFORM_NAME>());
  return {
      .name = trimmed(device.getInfo<CL_DEVICE_NAME>()),
      .platform = platform_name,
      .driver_version = trimmed(device.getInfo<CL_DRIVER_VERSION>()),
      .api_version = trimmed(device.getInfo<CL_DEVICE_VERSION>()),
      .kind = kind_of(device),
      .compute_units = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
      .max_group_size = static_cast<int>(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>()),
      .float_vector_width = static_cast<int>(device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>()),
      .local_memory_bytes = device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>(),
      .memory_bytes = device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>(),
      .max_allocation_bytes = device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>(),
      .half_arithmetic = has_extension(device, "cl_khr_fp16"),
      .ptx_architecture = ptx_architecture_of(device, platform_name),
  };
}

bool is_usable(const cl::Device& device) {
  const std::string version = device.getInfo<CL_DEVICE_VERSION>();
  return !version.starts_with("OpenCL 1.0") && !version.starts_with("OpenCL 1.1") &&
         device.getInfo<CL_DEVICE_AVAILABLE>() == CL_TRUE &&
         device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == CL_TRUE;
}

// Nothing if the driver fails, as one does that is installed without its hardware.
std::vector<FoundDevice> devices_of(const cl::Platform& platform) try {
  std::vector<cl::Device> devices;
  platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
  std::vector<FoundDevice> found;
  for (const cl::Device& device : devices) {
    if (is_usable(device)) found.push_back({device(), describe(device, platform)});
  }
  return found;
} catch (const cl::Error&) {
  return {};
}

std::vector<cl::Platform> installed_platforms() try {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  return platforms;
} catch (const cl::Error&) {
  return {};  // The loader reports "no driver" as an error.
}

}  // namespace

std::vector<FoundDevice> find_devices() {
  // PoCL tells a second thread that it has no device while the first is still initialising it.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);

  std::vector<FoundDevice> all;
  for (const cl::Platform& platform : installed_platforms()) {
    for (FoundDevice& found : devices_of(platform)) {
      found.info.index = static_cast<int>(all.size());
      all.push_back(std::move(found));
    }
  }
  return all;
}

std::shared_ptr<Device> open_device(const FoundDevice& found) {
  return checked([&] {
    const cl::Device device(found.id, true);
    return std::make_shared<ClDevice>(cl::Context(device), device, found.info);
  });
}

}  // namespace clnn::opencl
