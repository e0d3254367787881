#include "engine/device/cl/platforms.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <algorithm>
#include <array>
#include <charconv>
#include <mutex>
#include <string>

#include "engine/base/error.h"
#include "engine/device/cl/api.h"
#include "engine/device/cl/cl_device.h"
#include "engine/device/cl/facts.h"

namespace clnn::opencl {
namespace {

// Drivers pad names with spaces and NULs.
std::string trimmed(const std::string& text) {
  const std::string_view padding(" \0", 2);
  const size_t first = text.find_first_not_of(padding);
  if (first == std::string::npos) return {};
  return text.substr(first, text.find_last_not_of(padding) - first + 1);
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

// These Turing chips have no tensor cores, and run their instructions slowly.
bool lacks_tensor_cores(const std::string& name) {
  constexpr std::array kMarks{"GTX 16", " MX",    " T400",  " T500", " T550",
                              " T600",  " T1000", " T1200", " T2000"};
  return std::ranges::any_of(
      kMarks, [&](const char* mark) { return name.find(mark) != std::string::npos; });
}

int xmx_lanes_of(const cl::Device& device) {
  constexpr cl_device_info kSubgroupSizes = 0x4108;
  std::array<size_t, 8> sizes{};
  if (!has_extension(device, "cl_intel_subgroup_matrix_multiply_accumulate") ||
      clGetDeviceInfo(device(), kSubgroupSizes, sizeof sizes, sizes.data(), nullptr) != CL_SUCCESS)
    return 0;
  return std::ranges::count(sizes, 8) > 0 ? 8 : 16;
}

// Intel's driver counts execution units, of which a work-group's core has several.
int compute_units_of(const cl::Device& device, GpuTarget vendor) {
  constexpr cl_device_info kUnitsInASubslice = 0x4254;
  const auto units = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>());
  if (vendor != GpuTarget::intel) return units;
  cl_uint in_a_core = 16;
  clGetDeviceInfo(device(), kUnitsInASubslice, sizeof in_a_core, &in_a_core, nullptr);
  return std::max(units / std::max(static_cast<int>(in_a_core), 1), 1);
}

bool is_proven(const DeviceInfo& device, int driver_major) {
#ifdef __x86_64__
  if (device.pocl_version == 3 || device.pocl_version == 7) return device.is_cpu();
#endif
  return device.ptx_architecture == 90 && driver_major == 580;
}

// PoCL runs its kernels on this processor, and takes inline assembly.
IntegerDot host_integer_dot() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vnni")) return IntegerDot::avx512_vnni;
  std::array<unsigned, 4> leaf{};
  constexpr unsigned kAvxVnni = 1U << 4;
  if (!__builtin_cpu_supports("avx2")) return IntegerDot::none;
  __get_cpuid_count(7, 1, leaf.data(), &leaf[1], &leaf[2], &leaf[3]);
  return (leaf[0] & kAvxVnni) != 0 ? IntegerDot::avx_vnni : IntegerDot::avx2;
#else
  return IntegerDot::none;
#endif
}

IntegerDot integer_dot_of(const cl::Device& device, const DeviceInfo& info) {
  constexpr int kAvxFloats = 8;
  if (info.is_cpu()) {
    const bool assembles = info.pocl_version > 0 && info.float_vector_width >= kAvxFloats;
    return assembles ? host_integer_dot() : IntegerDot::none;
  }
  if (info.ptx_architecture >= 61) return IntegerDot::dp4a;
  if (has_extension(device, "cl_khr_integer_dot_product")) return IntegerDot::khr;
  if (has_extension(device, "cl_arm_integer_dot_product_accumulate_int8")) return IntegerDot::arm;
  // ROCm names a device by its architecture.
  constexpr std::pair<std::string_view, IntegerDot> kArchitectures[] = {
      {"gfx906", IntegerDot::sdot4}, {"gfx908", IntegerDot::sdot4}, {"gfx90a", IntegerDot::sdot4},
      {"gfx94", IntegerDot::sdot4},  {"gfx103", IntegerDot::sdot4}, {"gfx11", IntegerDot::sudot4},
      {"gfx12", IntegerDot::sudot4}};
  for (const auto& [start, dot] : kArchitectures) {
    if (info.name.starts_with(start)) return dot;
  }
  return IntegerDot::none;
}

// Intel's driver lists the handle type but not the extension; early drivers did the opposite.
bool imports_handle(const cl::Device& device, cl_uint type, const std::string& extension) {
  if (has_extension(device, extension)) return true;
  std::array<cl_uint, 32> types{};
  return has_extension(device, "cl_khr_external_memory") &&
         clGetDeviceInfo(device(), CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR, sizeof types,
                         types.data(), nullptr) == CL_SUCCESS &&
         std::ranges::find(types, type) != types.end();
}

std::vector<Route> routes_of(const cl::Device& device, GpuTarget vendor) {
  const Extensions functions(device());
  const bool external = functions.create_buffer_with_properties != nullptr;
  const DeviceKind kind = kind_of(device);
  const std::array<std::pair<Route, bool>, 9> offers{{
      {Route::va_sharing, functions.create_from_va_surface != nullptr &&
                              has_extension(device, "cl_intel_va_api_media_sharing")},
      {Route::dma_buf_khr, external && imports_handle(device, CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR,
                                                      "cl_khr_external_memory_dma_buf")},
      {Route::dma_buf_arm,
       functions.import_arm != nullptr && has_extension(device, "cl_arm_import_memory_dma_buf")},
      {Route::opaque_fd, external && imports_handle(device, CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR,
                                                    "cl_khr_external_memory_opaque_fd")},
      {Route::cl_image, device.getInfo<CL_DEVICE_IMAGE_SUPPORT>() == CL_TRUE},
      {Route::cl_buffer, true},
      {Route::usm, functions.usm_set_argument != nullptr &&
                       has_extension(device, "cl_intel_unified_shared_memory")},
      // Mali's driver copies whatever it is given.
      {Route::host_in_place, kind == DeviceKind::cpu ||
                                 (kind == DeviceKind::integrated_gpu && vendor != GpuTarget::mali)},
      {Route::host_copy, true},
  }};
  std::vector<Route> routes;
  for (const auto& [route, offered] : offers) {
    if (offered) routes.push_back(route);
  }
  return routes;
}

DeviceInfo describe(const cl::Device& device) {
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  const std::string platform_name = trimmed(platform.getInfo<CL_PLATFORM_NAME>());
  const std::string driver = trimmed(device.getInfo<CL_DRIVER_VERSION>());
  int driver_major = 0;
  std::from_chars(driver.data(), driver.data() + driver.size(), driver_major);
  const std::string name = trimmed(device.getInfo<CL_DEVICE_NAME>());
  int ptx_architecture = ptx_architecture_of(device, platform_name);
  if (ptx_architecture == 75 && lacks_tensor_cores(name)) ptx_architecture = 70;
  // A CPU's name tells of its maker too.
  const GpuTarget vendor =
      kind_of(device) == DeviceKind::cpu ? GpuTarget::cpu : target_from_name(name);
  DeviceInfo info{
      .name = name,
      .platform = platform_name,
      .driver_version = driver,
      .api_version = trimmed(device.getInfo<CL_DEVICE_VERSION>()),
      .kind = kind_of(device),
      .compute_units = compute_units_of(device, vendor),
      .max_group_size =
          static_cast<int>(std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                                    device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0))),
      .item_registers = item_registers(target_from_name(name)),
      .float_vector_width = static_cast<int>(device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>()),
      .local_memory_bytes = device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>(),
      .memory_bytes = device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>(),
      .max_allocation_bytes = device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>(),
      .half_arithmetic = has_extension(device, "cl_khr_fp16"),
      .ptx_architecture = ptx_architecture,
      // They need PTX 8.0, which came with driver 525.
      .has_wgmma = ptx_architecture == 90 && driver_major >= 525,
      .xmx_lanes = xmx_lanes_of(device),
      .pocl_version = platform_name == "Portable Computing Language" ? driver_major : 0,
      .routes = routes_of(device, vendor),
      .host_alignment = vendor == GpuTarget::cpu ? 1U : 64U,
  };
  info.integer_dot = integer_dot_of(device, info);
  info.is_proven = is_proven(info, driver_major);
  return info;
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
    if (is_usable(device)) found.push_back({device(), describe(device)});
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

cl::Device tile_of(cl::Device device, int tile) {
  const std::array<cl_device_partition_property, 3> by_tile{
      CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE, 0};
  cl_uint count = 0;
  if (clCreateSubDevices(device(), by_tile.data(), 0, nullptr, &count) != CL_SUCCESS) count = 0;
  require(std::cmp_less(tile, count),
          "there is no tile {}: {} has {}. Give -1 for the whole device", tile,
          trimmed(device.getInfo<CL_DEVICE_NAME>()), count);
  std::vector<cl::Device> tiles;
  device.createSubDevices(by_tile.data(), &tiles);
  return tiles[tile];
}

void adopt_queue(Context& context, cl_command_queue handle) {
  const cl::CommandQueue queue(handle, true);
  require(queue.getInfo<CL_QUEUE_CONTEXT>()() == context.context(),
          "the queue belongs to another OpenCL context");
  require((queue.getInfo<CL_QUEUE_PROPERTIES>() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0,
          "the queue runs commands out of order. Give an in-order queue, or none");
  const cl::Device device = queue.getInfo<CL_QUEUE_DEVICE>();
  const cl::Device whole =
      context.tile < 0 ? device : cl::Device(device.getInfo<CL_DEVICE_PARENT_DEVICE>());
  require(whole() == context.device(), "the queue belongs to another device or tile");
  context.tile_device = device;
  context.application_queue = queue;
}

std::vector<cl_context_properties> context_properties(const cl::Device& device, void* va_display) {
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  std::vector properties{cl_context_properties{CL_CONTEXT_PLATFORM},
                         reinterpret_cast<cl_context_properties>(platform())};
  if (va_display != nullptr) {
    // We wait for the decoder ourselves. Otherwise Intel's driver drains the queue at each release.
    properties.insert(properties.end(),
                      {kVaDisplayProperty, reinterpret_cast<cl_context_properties>(va_display),
                       CL_CONTEXT_INTEROP_USER_SYNC, CL_TRUE});
  }
  properties.push_back(0);
  return properties;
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

bool shares_with_display(const FoundDevice& found, void* va_display) {
  if (va_display == nullptr || !found.info.offers(Route::va_sharing)) return false;
  const Extensions extensions(found.id);
  std::array<cl_device_id, 16> devices{};
  return extensions.devices_of_va_display(extensions.platform, kVaDisplaySource, va_display,
                                          kVaPreferredDevices, devices.size(), devices.data(),
                                          nullptr) == CL_SUCCESS &&
         std::ranges::find(devices, found.id) != devices.end();
}

std::shared_ptr<Device> open_device(const FoundDevice& found, void* va_display,
                                    std::shared_ptr<void> display_owner) {
  return checked([&] {
    const cl::Device device(found.id, true);
    const cl::Context context(std::vector{device}, context_properties(device, va_display).data());
    return std::make_shared<ClDevice>(Context{.display_owner = std::move(display_owner),
                                              .context = context,
                                              .device = device,
                                              .tile_device = device},
                                      found.info);
  });
}

std::shared_ptr<Device> borrow_device(const ContextParameters& parameters) {
  require(parameters.context != nullptr, "the application's cl_context is null");
  return checked([&] {
    Context context{.context = cl::Context(parameters.context, true),
                    .tile = std::max(parameters.tile, -1)};
    const std::vector<cl::Device> devices = context.context.getInfo<CL_CONTEXT_DEVICES>();
    require(parameters.device_index >= 0 && std::cmp_less(parameters.device_index, devices.size()),
            "there is no device {} in the application's context, which has {}",
            parameters.device_index, devices.size());
    context.device = devices[parameters.device_index];
    context.tile_device = context.tile < 0 ? context.device : tile_of(context.device, context.tile);
    if (parameters.queue != nullptr) adopt_queue(context, parameters.queue);

    DeviceInfo info = describe(context.device);
    require(is_usable(context.device), "{} cannot build OpenCL 1.2 kernels", info.name);
    info.compute_units =
        static_cast<int>(context.tile_device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>());
    for (const FoundDevice& found : find_devices()) {
      if (found.id == context.device()) info.index = found.info.index;
    }
    return std::make_shared<ClDevice>(std::move(context), std::move(info));
  });
}

}  // namespace clnn::opencl
