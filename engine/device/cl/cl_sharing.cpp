#include "engine/device/cl/cl_sharing.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <system_error>
#include <tuple>

#include "engine/base/error.h"
#include "engine/base/file_descriptor.h"
#include "engine/device/cl/cl_memory.h"

namespace clnn::opencl {
namespace {

ContextParameters parameters_of(const Context& context) {
  const std::vector<cl::Device> devices = context.context.getInfo<CL_CONTEXT_DEVICES>();
  const auto position = std::ranges::find_if(
      devices, [&](const cl::Device& device) { return device() == context.device(); });
  ContextParameters parameters{.context = context.context(),
                               .device_index = static_cast<int>(position - devices.begin()),
                               .tile = context.tile,
                               .queue = context.application_queue()};
  // Not the bindings' getInfo: PoCL 3.1 crashes on its way of asking for an empty list.
  std::array<cl_context_properties, 64> properties{};
  size_t bytes = 0;
  check("clGetContextInfo", clGetContextInfo(context.context(), CL_CONTEXT_PROPERTIES,
                                             sizeof properties, properties.data(), &bytes));
  for (size_t i = 0; properties[i] != 0; i += 2) {
    if (properties[i] == kVaDisplayProperty) {
      parameters.va_display = reinterpret_cast<void*>(properties[i + 1]);
    }
  }
  return parameters;
}

int channels_of(cl_channel_order order) {
  switch (order) {
    case CL_R: return 1;
    case CL_RG: return 2;
    case CL_RGBA:
    case CL_BGRA: return 4;
    default: fail("an image must be CL_R, CL_RG, CL_RGBA or CL_BGRA, and this one is {:#x}", order);
  }
}

std::shared_ptr<Memory> make_image(const cl::Memory& object, ClMemory::Origin origin) {
  const cl::Image2D image(object(), true);
  const cl_image_format format = image.getImageInfo<CL_IMAGE_FORMAT>();
  const cl_channel_type type = format.image_channel_data_type;
  require(type == CL_UNORM_INT8 || type == CL_UNORM_INT16,
          "an image must hold CL_UNORM_INT8 or CL_UNORM_INT16, and this one holds {:#x}", type);
  const ImageLayout layout{.width = static_cast<int>(image.getImageInfo<CL_IMAGE_WIDTH>()),
                           .height = static_cast<int>(image.getImageInfo<CL_IMAGE_HEIGHT>()),
                           .channels = channels_of(format.image_channel_order),
                           .channel_bytes = type == CL_UNORM_INT8 ? 1 : 2,
                           .blue_first = format.image_channel_order == CL_BGRA};
  origin.image = layout;
  const size_t bytes = size_t{1} * layout.width * layout.height * layout.texel_bytes();
  return std::make_shared<ClMemory>(object, bytes, std::move(origin));
}

// `memory`, and `owner` for as long as that pointer lives.
std::shared_ptr<Memory> with_owner(std::shared_ptr<Memory> memory, std::shared_ptr<void> owner) {
  if (!owner) return memory;
  // A pair destroys its second first.
  const auto both = std::make_shared<std::pair<std::shared_ptr<void>, std::shared_ptr<Memory>>>(
      std::move(owner), std::move(memory));
  return {both, both->second.get()};
}

FileDescriptor duplicate(int descriptor) {
  FileDescriptor copy(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  if (!copy) {
    const std::string cause = std::generic_category().message(errno);
    fail("cannot import the file descriptor {}: {}", descriptor, cause);
  }
  return copy;
}

}  // namespace

cl_mem native_handle(const Memory& memory) { return ClMemory::of(memory).handle(); }

std::optional<Route> dma_buf_route(const DeviceInfo& device) {
  for (const Route route : {Route::dma_buf_khr, Route::dma_buf_arm}) {
    if (device.offers(route)) return route;
  }
  return std::nullopt;
}

ClSharing::ClSharing(const Context& context, const DeviceInfo& info, Completions& completions)
    : context_(context),
      info_(info),
      completions_(completions),
      extensions_(context.device()),
      parameters_(parameters_of(context)) {}

void ClSharing::require_route(Route route) const {
  require(info_.offers(route), "the driver of {} does not offer the route {}", info_.name,
          route_name(route));
}

std::shared_ptr<Memory> ClSharing::share(const SharedHandle& handle, std::shared_ptr<void> owner,
                                         Access access) {
  const cl_mem_flags flags = access == Access::read ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
  const Terms terms{std::move(owner), flags};
  return checked([&] {
    return std::visit([&, this](const auto& kind) { return this->import(kind, terms); }, handle);
  });
}

cl::Memory ClSharing::retain_own(cl_mem object, cl_mem_object_type type, const Terms& terms) const {
  require(object != nullptr, "the cl_mem to share is null");
  cl::Memory memory(object, true);
  require(memory.getInfo<CL_MEM_CONTEXT>()() == context_.context(),
          "the cl_mem belongs to another OpenCL context. Make the engine from that context");
  require(memory.getInfo<CL_MEM_TYPE>() == type, "the cl_mem is not {}",
          type == CL_MEM_OBJECT_BUFFER ? "a buffer" : "a two-dimensional image");
  const cl_mem_flags flags = memory.getInfo<CL_MEM_FLAGS>();
  require((flags & CL_MEM_WRITE_ONLY) == 0, "the cl_mem is CL_MEM_WRITE_ONLY, and must be read");
  require((flags & CL_MEM_READ_ONLY) == 0 || terms.flags == CL_MEM_READ_ONLY,
          "the cl_mem is CL_MEM_READ_ONLY, and must be written");
  return memory;
}

std::shared_ptr<Memory> ClSharing::import(const ClBuffer& handle, const Terms& terms) const {
  const cl::Memory buffer = retain_own(handle.buffer, CL_MEM_OBJECT_BUFFER, terms);
  return std::make_shared<ClMemory>(buffer, buffer.getInfo<CL_MEM_SIZE>(),
                                    ClMemory::Origin{.owner = terms.owner});
}

std::shared_ptr<Memory> ClSharing::import(const ClImage& handle, const Terms& terms) const {
  return make_image(retain_own(handle.image, CL_MEM_OBJECT_IMAGE2D, terms), {.owner = terms.owner});
}

std::shared_ptr<Memory> ClSharing::import(const UsmPointer& handle, const Terms& terms) const {
  require_route(Route::usm);
  const auto query = [&](cl_mem_info_intel name, auto value) {
    check("clGetMemAllocInfoINTEL", extensions_.usm_info(context_.context(), handle.pointer, name,
                                                         sizeof value, &value, nullptr));
    return value;
  };
  require(handle.pointer != nullptr &&
              query(CL_MEM_ALLOC_TYPE_INTEL, cl_uint{}) != CL_MEM_TYPE_UNKNOWN_INTEL,
          "the pointer is not unified shared memory of the engine's context");
  const uintptr_t end =
      query(CL_MEM_ALLOC_BASE_PTR_INTEL, uintptr_t{}) + query(CL_MEM_ALLOC_SIZE_INTEL, size_t{});
  const size_t available = end - reinterpret_cast<uintptr_t>(handle.pointer);
  require(handle.bytes <= available, "the USM allocation has {} bytes from the pointer on, not {}",
          available, handle.bytes);
  return std::make_shared<UsmMemory>(extensions_, handle.pointer, handle.bytes, terms.owner);
}

std::shared_ptr<Memory> ClSharing::import(const VaPlane& handle, const Terms& terms) const {
  require_route(Route::va_sharing);
  require(parameters_.va_display != nullptr,
          "the OpenCL context was created without a VA display. Make the engine from the display");

  // A context may have only one image of a plane, however many elements and engines use it.
  struct Existing {
    std::weak_ptr<Memory> memory;
    cl_mem_flags flags;
  };
  static std::mutex mutex;
  static std::map<std::tuple<cl_context, unsigned, unsigned>, Existing> images;
  const std::lock_guard lock(mutex);
  std::erase_if(images, [](const auto& entry) { return entry.second.memory.expired(); });

  Existing& existing = images[{context_.context(), handle.surface, handle.plane}];
  std::shared_ptr<Memory> memory = existing.memory.lock();
  if (!memory) {
    unsigned surface = handle.surface;
    cl_int status = CL_SUCCESS;
    const cl::Memory image(extensions_.create_from_va_surface(context_.context(), terms.flags,
                                                              &surface, handle.plane, &status),
                           false);
    check("clCreateFromVA_APIMediaSurfaceINTEL", status);
    memory = make_image(image, {.handover = extensions_.va_handover});
    existing = {memory, terms.flags};
  }
  require(existing.flags == CL_MEM_READ_WRITE || terms.flags == CL_MEM_READ_ONLY,
          "plane {} of the VA surface {} is already shared for reading only", handle.plane,
          handle.surface);
  return with_owner(std::move(memory), terms.owner);
}

std::shared_ptr<Memory> ClSharing::import(const DmaBuf& handle, const Terms& terms) const {
  const std::optional<Route> route = handle.route ? handle.route : dma_buf_route(info_);
  require(route == Route::dma_buf_khr || route == Route::dma_buf_arm,
          "the driver of {} cannot import a dma-buf", info_.name);
  require_route(*route);
  const off_t end = lseek(handle.descriptor, 0, SEEK_END);
  require(end > 0, "the file descriptor {} is not a dma-buf", handle.descriptor);
  const auto whole = static_cast<size_t>(end);
  require(handle.bytes <= whole, "the dma-buf has {} bytes, not {}", whole, handle.bytes);
  const size_t bytes = handle.bytes == 0 ? whole : handle.bytes;
  if (route == Route::dma_buf_arm) return import_arm(handle.descriptor, bytes, terms);
  return import_external(CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR, handle.descriptor, bytes, terms);
}

std::shared_ptr<Memory> ClSharing::import(const OpaqueFd& handle, const Terms& terms) const {
  require_route(Route::opaque_fd);
  return import_external(CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR, handle.descriptor, handle.bytes,
                         terms);
}

std::shared_ptr<Memory> ClSharing::import(const Direct3dBuffer& /*handle*/,
                                          const Terms& /*terms*/) {
  fail("a Direct3D buffer cannot be shared, as clnn is not built for Windows");
}

std::shared_ptr<Memory> ClSharing::import_external(cl_mem_properties type, int descriptor,
                                                   size_t bytes, const Terms& terms) const {
  FileDescriptor copy = duplicate(descriptor);
  const std::array<cl_mem_properties, 3> properties{type,
                                                    static_cast<cl_mem_properties>(copy.get()), 0};
  cl_int status = CL_SUCCESS;
  const cl::Memory buffer(
      extensions_.create_buffer_with_properties(context_.context(), properties.data(), terms.flags,
                                                bytes, nullptr, &status),
      false);
  check("clCreateBufferWithProperties", status);
  copy.release();  // A successful import takes the descriptor over.
  return std::make_shared<ClMemory>(
      buffer, bytes,
      ClMemory::Origin{.owner = terms.owner, .handover = extensions_.external_handover});
}

std::shared_ptr<Memory> ClSharing::import_arm(int descriptor, size_t bytes,
                                              const Terms& terms) const {
  // Arm's driver does not take the descriptor over, so it stays open beside the owner.
  const auto kept = std::make_shared<std::pair<std::shared_ptr<void>, FileDescriptor>>(
      terms.owner, duplicate(descriptor));
  int copy = kept->second.get();
  const std::array<cl_import_properties_arm, 3> properties{CL_IMPORT_TYPE_ARM,
                                                           CL_IMPORT_TYPE_DMA_BUF_ARM, 0};
  cl_int status = CL_SUCCESS;
  const cl::Memory buffer(extensions_.import_arm(context_.context(), terms.flags, properties.data(),
                                                 &copy, bytes, &status),
                          false);
  check("clImportMemoryARM", status);
  return std::make_shared<ClMemory>(buffer, bytes, ClMemory::Origin{.owner = kept});
}

UsmAllocation ClSharing::allocate_usm(UsmKind kind, size_t bytes) {
  require_route(Route::usm);
  cl_int status = CL_SUCCESS;
  void* const pointer =
      kind == UsmKind::host
          ? extensions_.usm_allocate_host(context_.context(), nullptr, bytes, 0, &status)
          : extensions_.usm_allocate_device(context_.context(), device_id(), nullptr, bytes, 0,
                                            &status);
  check("allocating unified shared memory", status);
  const std::shared_ptr<void> owner(
      pointer, [free = extensions_.usm_free, context = context_.context](void* allocation) {
        free(context(), allocation);
      });
  return {std::make_shared<UsmMemory>(extensions_, pointer, bytes, owner), pointer};
}

Event ClSharing::follow(cl_event event) {
  require(event != nullptr, "the cl_event to follow is null");
  cl_command_queue queue = nullptr;
  check("clGetEventInfo",
        clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &queue, nullptr));
  if (queue != nullptr) check("clFlush", clFlush(queue));

  const auto done = std::make_shared<UserEvent>();
  completions_.watch(event, done.get(), [done](cl_int status) {
    if (status == CL_COMPLETE) {
      done->set();
    } else {
      done->set_error(fmt::format("the application's event failed with {}", status_name(status)));
    }
  });
  return done->event();
}

}  // namespace clnn::opencl
