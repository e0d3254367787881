// The OpenCL functions that the layer adds or stands in front of.

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <string_view>

#include "tests/rig/layer_faults.h"
#include "tests/rig/layer_objects.h"

namespace rig {
namespace {

constexpr cl_uint kTileCount = 2;

cl_icd_dispatch& driver() { return layer_state().driver; }

Offer offer() {
  const std::lock_guard lock(layer_state().mutex);
  return layer_state().offer;
}

template <typename T>
cl_int answer(const T* items, size_t count, size_t room, void* value, size_t* size) {
  const size_t bytes = count * sizeof(T);
  if (size != nullptr) *size = bytes;
  if (value == nullptr) return CL_SUCCESS;
  if (room < bytes) return CL_INVALID_VALUE;
  std::copy_n(items, count, static_cast<T*>(value));
  return CL_SUCCESS;
}

std::string extensions_of(cl_device_id device) {
  std::array<char, 16384> own{};
  driver().clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, own.size(), own.data(), nullptr);
  std::string names = own.data();
  if (offer().va_sharing) names += " cl_intel_va_api_media_sharing";
  if (offer().dma_buf_khr || offer().opaque_fd) names += " cl_khr_external_memory";
  if (offer().opaque_fd) names += " cl_khr_external_memory_opaque_fd";
  if (offer().dma_buf_arm) names += " cl_arm_import_memory cl_arm_import_memory_dma_buf";
  return names;
}

std::vector<cl_uint> handle_types() {
  std::vector<cl_uint> types;
  if (offer().dma_buf_khr) types.push_back(CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR);
  if (offer().opaque_fd) types.push_back(CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR);
  return types;
}

cl_int get_device_info(cl_device_id device, cl_device_info name, size_t room, void* value,
                       size_t* size) {
  if (name == CL_DEVICE_EXTENSIONS) {
    const std::string names = extensions_of(device);
    return answer(names.c_str(), names.size() + 1, room, value, size);
  }
  if (name == CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR) {
    const std::vector<cl_uint> types = handle_types();
    return answer(types.data(), types.size(), room, value, size);
  }
  if (const char* gpu = offer().gpu_name; gpu != nullptr) {
    constexpr cl_device_type kType = CL_DEVICE_TYPE_GPU;
    constexpr cl_uint kUnits = 96;
    if (name == CL_DEVICE_NAME) return answer(gpu, std::strlen(gpu) + 1, room, value, size);
    if (name == CL_DEVICE_TYPE) return answer(&kType, 1, room, value, size);
    if (name == CL_DEVICE_MAX_COMPUTE_UNITS) return answer(&kUnits, 1, room, value, size);
  }
  return driver().clGetDeviceInfo(device, name, room, value, size);
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void* host,
                     cl_int* status) {
  if ((flags & CL_MEM_USE_HOST_PTR) != 0 && offer().gpu_name != nullptr) {
    if (!offer().pins_host_memory) {
      if (status != nullptr) *status = CL_OUT_OF_HOST_MEMORY;
      return nullptr;
    }
    if ((reinterpret_cast<uintptr_t>(host) | bytes) % 64 != 0 ||
        std::string_view(offer().gpu_name).starts_with("Mali"))
      violate(CL_SUCCESS, "the driver had to copy host memory that it was to use in place");
  }
  return driver().clCreateBuffer(context, flags, bytes, host, status);
}

// The tiles of a large GPU are played by one core each.
cl_int create_sub_devices(cl_device_id device, const cl_device_partition_property* properties,
                          cl_uint room, cl_device_id* devices, cl_uint* count) {
  std::vector<cl_device_partition_property> by_counts(kTileCount + 3, 0);
  by_counts[0] = CL_DEVICE_PARTITION_BY_COUNTS;
  std::fill_n(&by_counts[1], kTileCount, 1);
  const bool by_tile = properties[0] == CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN;
  return driver().clCreateSubDevices(device, by_tile ? by_counts.data() : properties, room, devices,
                                     count);
}

cl_int devices_of_display(cl_platform_id platform, cl_uint source, void* display, cl_uint /*set*/,
                          cl_uint room, cl_device_id* devices, cl_uint* count) {
  if (source != CL_VA_API_DISPLAY_INTEL || vaDisplayIsValid(display) == 0) {
    return violate(CL_INVALID_VALUE, "the media adapter is not a VA display");
  }
  if (display == offer().foreign_display) return CL_DEVICE_NOT_FOUND;
  return driver().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, devices, count);
}

cl_context create_context(const cl_context_properties* properties, cl_uint count,
                          const cl_device_id* devices,
                          void(CL_CALLBACK* notify)(const char*, const void*, size_t, void*),
                          void* data, cl_int* status) {
  SharingContext sharing;
  std::vector<cl_context_properties> passed;
  for (; properties != nullptr && properties[0] != 0; properties += 2) {
    sharing.properties.insert(sharing.properties.end(), properties, properties + 2);
    if (properties[0] == CL_CONTEXT_VA_API_DISPLAY_INTEL) {
      sharing.display = reinterpret_cast<VADisplay>(properties[1]);
    } else if (properties[0] == CL_CONTEXT_INTEROP_USER_SYNC) {
      sharing.user_sync = properties[1] == CL_TRUE;
    } else {
      passed.insert(passed.end(), properties, properties + 2);
    }
  }
  if (sharing.display != nullptr &&
      (!offer().va_sharing || sharing.display == offer().foreign_display)) {
    violate(CL_SUCCESS, "a context was made for a display that its device cannot share with");
    if (status != nullptr) *status = CL_INVALID_VA_API_MEDIA_ADAPTER_INTEL;
    return nullptr;
  }
  sharing.properties.push_back(0);
  passed.push_back(0);
  cl_context context = driver().clCreateContext(passed.size() > 1 ? passed.data() : nullptr, count,
                                                devices, notify, data, status);
  const std::lock_guard lock(layer_state().mutex);
  layer_state().contexts.erase(context);  // An earlier one may have had this address.
  if (sharing.display != nullptr) layer_state().contexts.emplace(context, sharing);
  return context;
}

cl_int get_context_info(cl_context context, cl_context_info name, size_t room, void* value,
                        size_t* size) {
  const std::lock_guard lock(layer_state().mutex);
  const auto found = layer_state().contexts.find(context);
  if (name != CL_CONTEXT_PROPERTIES || found == layer_state().contexts.end()) {
    return driver().clGetContextInfo(context, name, room, value, size);
  }
  const std::vector<cl_context_properties>& properties = found->second.properties;
  return answer(properties.data(), properties.size(), room, value, size);
}

cl_mem create_buffer_with_properties(cl_context context, const cl_mem_properties* properties,
                                     cl_mem_flags flags, size_t bytes, void* host, cl_int* status) {
  const std::vector<cl_uint> types = handle_types();
  if (properties == nullptr || std::ranges::find(types, properties[0]) == types.end()) {
    return driver().clCreateBufferWithProperties(context, properties, flags, bytes, host, status);
  }
  return import_descriptor(Origin::external, context, flags, static_cast<int>(properties[1]), bytes,
                           status);
}

cl_mem import_arm(cl_context context, cl_mem_flags flags,
                  const cl_import_properties_arm* properties, void* memory, size_t bytes,
                  cl_int* status) {
  if (properties == nullptr || properties[0] != CL_IMPORT_TYPE_ARM ||
      properties[1] != CL_IMPORT_TYPE_DMA_BUF_ARM) {
    *status = violate(CL_INVALID_PROPERTY, "an Arm import was not of the dma-buf type");
    return nullptr;
  }
  return import_descriptor(Origin::arm, context, flags, *static_cast<int*>(memory), bytes, status);
}

cl_int retain_memory(cl_mem memory) {
  const std::lock_guard lock(layer_state().mutex);
  const auto found = layer_state().objects.find(memory);
  if (found != layer_state().objects.end()) ++found->second.references;
  return driver().clRetainMemObject(memory);
}

cl_int release_memory(cl_mem memory) {
  drop_reference(memory);
  return driver().clReleaseMemObject(memory);
}

cl_int get_image_info(cl_mem image, cl_image_info name, size_t room, void* value, size_t* size) {
  const std::lock_guard lock(layer_state().mutex);
  const auto found = layer_state().objects.find(image);
  if (name != CL_IMAGE_FORMAT || found == layer_state().objects.end()) {
    return driver().clGetImageInfo(image, name, room, value, size);
  }
  return answer(&found->second.format, 1, room, value, size);
}

cl_kernel create_kernel(cl_program program, const char* name, cl_int* status) {
  cl_kernel kernel = driver().clCreateKernel(program, name, status);
  const std::lock_guard lock(layer_state().mutex);
  layer_state().shared_arguments.erase(kernel);  // An earlier one may have had this address.
  return kernel;
}

cl_int set_kernel_argument(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  cl_mem memory = nullptr;
  if (size == sizeof(cl_mem) && value != nullptr) std::memcpy(&memory, value, size);
  const std::lock_guard lock(layer_state().mutex);
  auto& arguments = layer_state().shared_arguments[kernel];
  arguments.erase(index);
  if (layer_state().objects.contains(memory)) arguments[index] = memory;
  return driver().clSetKernelArg(kernel, index, size, value);
}

cl_int check_arguments(cl_kernel kernel) {
  const std::lock_guard lock(layer_state().mutex);
  for (const auto& [index, memory] : layer_state().shared_arguments[kernel]) {
    if (const cl_int status = check_use(memory); status != CL_SUCCESS) return status;
  }
  return CL_SUCCESS;
}

cl_int get_group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name,
                      size_t room, void* value, size_t* size) {
  const size_t limit = offer().kernel_group_limit;
  if (name == CL_KERNEL_WORK_GROUP_SIZE && limit != 0) return answer(&limit, 1, room, value, size);
  return driver().clGetKernelWorkGroupInfo(kernel, device, name, room, value, size);
}

constexpr auto launch = [](cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                           const size_t* offset, const size_t* global, const size_t* local,
                           auto... rest) -> cl_int {
  const size_t limit = offer().kernel_group_limit;
  if (limit != 0 && local != nullptr && local[0] > limit) return CL_INVALID_WORK_GROUP_SIZE;
  const cl_int status = check_arguments(kernel);
  return status != CL_SUCCESS
             ? status
             : driver().clEnqueueNDRangeKernel(queue, kernel, axes, offset, global, local, rest...);
};

// A transfer between a buffer and the host.
template <auto function>
constexpr auto transfer = [](cl_command_queue queue, cl_mem buffer, auto... rest) -> cl_int {
  const cl_int status = check_use(buffer);
  return status != CL_SUCCESS ? status : (driver().*function)(queue, buffer, rest...);
};

template <auto function, Origin origin>
cl_int hand_over(cl_command_queue queue, cl_uint count, const cl_mem* memories, cl_uint wait_count,
                 const cl_event* waits, cl_event* event) {
  return function(origin, queue, count, memories, wait_count, waits, event);
}

void* find_function(cl_platform_id platform, const char* name) {
  const auto address = [](auto* function) { return reinterpret_cast<void*>(function); };
  const std::map<std::string_view, void*> added{
      {"clGetDeviceIDsFromVA_APIMediaAdapterINTEL", address(devices_of_display)},
      {"clCreateFromVA_APIMediaSurfaceINTEL", address(create_from_va_surface)},
      {"clEnqueueAcquireVA_APIMediaSurfacesINTEL", address(hand_over<acquire, Origin::va_surface>)},
      {"clEnqueueReleaseVA_APIMediaSurfacesINTEL", address(hand_over<release, Origin::va_surface>)},
      {"clEnqueueAcquireExternalMemObjectsKHR", address(hand_over<acquire, Origin::external>)},
      {"clEnqueueReleaseExternalMemObjectsKHR", address(hand_over<release, Origin::external>)},
      {"clImportMemoryARM", address(import_arm)},
  };
  const auto found = added.find(name);
  if (found != added.end()) return found->second;
  return driver().clGetExtensionFunctionAddressForPlatform(platform, name);
}

cl_icd_dispatch make_dispatch() {
  cl_icd_dispatch table = driver();
  table.clGetDeviceInfo = get_device_info;
  table.clCreateBuffer = create_buffer;
  table.clCreateSubDevices = create_sub_devices;
  table.clGetExtensionFunctionAddressForPlatform = find_function;
  table.clCreateContext = create_context;
  table.clGetContextInfo = get_context_info;
  table.clCreateBufferWithProperties = create_buffer_with_properties;
  table.clRetainMemObject = retain_memory;
  table.clReleaseMemObject = release_memory;
  table.clGetImageInfo = get_image_info;
  table.clCreateKernel = create_kernel;
  table.clSetKernelArg = set_kernel_argument;
  table.clGetKernelWorkGroupInfo = get_group_info;
  table.clEnqueueNDRangeKernel = launch;
  table.clEnqueueReadBuffer = transfer<&cl_icd_dispatch::clEnqueueReadBuffer>;
  table.clEnqueueReadBufferRect = transfer<&cl_icd_dispatch::clEnqueueReadBufferRect>;
  table.clEnqueueWriteBuffer = transfer<&cl_icd_dispatch::clEnqueueWriteBuffer>;
  return with_faults(table);
}

}  // namespace

void set_offer(Offer offer) {
  const std::lock_guard lock(layer_state().mutex);
  layer_state().offer = offer;
}

LayerCounts layer_counts() {
  const std::lock_guard lock(layer_state().mutex);
  LayerCounts counts = layer_state().counts;
  counts.shared_objects = static_cast<int>(layer_state().objects.size());
  return counts;
}

}  // namespace rig

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void* value, size_t* size) {
  if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  return rig::answer(&version, 1, room, value, size);
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* entries_out,
                   const cl_icd_dispatch** dispatch_out) {
  *entries_out = std::min<cl_uint>(entries, sizeof(cl_icd_dispatch) / sizeof(void*));
  std::memcpy(&rig::driver(), target, *entries_out * sizeof(void*));
  static const cl_icd_dispatch dispatch = rig::make_dispatch();
  *dispatch_out = &dispatch;
  return CL_SUCCESS;
}
