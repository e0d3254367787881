#include "tests/rig/layer_objects.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <utility>

#include "tests/rig/va_driver.h"

namespace rig {
namespace {

cl_icd_dispatch& driver() { return layer_state().driver; }

cl_mem refuse(cl_int* status, cl_int code, std::string rule) {
  violate(code, std::move(rule));
  if (status != nullptr) *status = code;
  return nullptr;
}

// Copies each texel into one of another size, cutting or padding it.
std::vector<std::byte> resize_texels(const std::vector<std::byte>& in, size_t from, size_t to) {
  if (from == to) return in;
  std::vector<std::byte> out(in.size() / from * to);
  for (size_t i = 0; i < in.size() / from; ++i) {
    std::memcpy(&out[i * to], &in[i * from], std::min(from, to));
  }
  return out;
}

enum class Direction { to_image, to_surface };

// An image shows the surface as it was at the acquire, which is all that the extension promises.
cl_int transfer(Direction direction, cl_command_queue queue, cl_mem image,
                const SharedObject& object) {
  const SharingContext& context = layer_state().contexts.at(object.context);
  if (direction == Direction::to_image && !context.user_sync) {
    vaSyncSurface(context.display, object.surface);
  }
  const std::optional<PlanePixels> plane =
      read_plane(context.display, object.surface, object.plane);
  if (!plane) return violate(CL_INVALID_MEM_OBJECT, "an image was used after its surface had gone");

  const size_t texel = size_t{1} * plane->channels * plane->channel_bytes;
  const size_t stored_texel = object.widened ? size_t{4} * plane->channel_bytes : texel;
  std::vector<std::byte> stored = resize_texels(plane->bytes, texel, stored_texel);
  const std::array<size_t, 3> origin{};
  const std::array<size_t, 3> region{static_cast<size_t>(plane->width),
                                     static_cast<size_t>(plane->height), 1};
  if (direction == Direction::to_image) {
    return driver().clEnqueueWriteImage(queue, image, CL_TRUE, origin.data(), region.data(), 0, 0,
                                        stored.data(), 0, nullptr, nullptr);
  }
  const cl_int status =
      driver().clEnqueueReadImage(queue, image, CL_TRUE, origin.data(), region.data(), 0, 0,
                                  stored.data(), 0, nullptr, nullptr);
  write_plane(object.surface, object.plane, resize_texels(stored, stored_texel, texel));
  return status;
}

// Whether the last release is sure to come before a command of `queue` that waits for `waits`.
bool follows_release(const SharedObject& object, cl_command_queue queue,
                     std::span<const cl_event> waits) {
  if (object.released == nullptr || std::ranges::find(waits, object.released) != waits.end()) {
    return true;
  }
  cl_command_queue released_in = nullptr;
  cl_int status = CL_QUEUED;
  driver().clGetEventInfo(object.released, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue),
                          &released_in, nullptr);
  driver().clGetEventInfo(object.released, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                          &status, nullptr);
  return released_in == queue || status == CL_COMPLETE;
}

cl_int not_acquired(Origin origin) {
  return origin == Origin::va_surface ? CL_VA_API_MEDIA_SURFACE_NOT_ACQUIRED_INTEL
                                      : CL_INVALID_OPERATION;
}

SharedObject* find_object(cl_mem memory, Origin origin) {
  const auto found = layer_state().objects.find(memory);
  const bool fits = found != layer_state().objects.end() && found->second.origin == origin;
  return fits ? &found->second : nullptr;
}

void CL_CALLBACK unmap(cl_mem /*buffer*/, void* data) {
  const auto* mapping = static_cast<std::span<std::byte>*>(data);
  munmap(mapping->data(), mapping->size());
  delete mapping;
}

}  // namespace

// Never destroyed, as objects are released at exit.
LayerState& layer_state() {
  static auto* const state = new LayerState;
  return *state;
}

cl_int violate(cl_int status, std::string rule) {
  report_violation(std::move(rule));
  return status;
}

cl_int check_use(cl_mem memory) {
  const std::lock_guard lock(layer_state().mutex);
  const auto found = layer_state().objects.find(memory);
  if (found == layer_state().objects.end()) return CL_SUCCESS;
  const SharedObject& object = found->second;
  if (object.origin == Origin::arm) {
    if (fcntl(object.descriptor, F_GETFD) >= 0) return CL_SUCCESS;
    return violate(CL_INVALID_MEM_OBJECT, "the descriptor of an Arm import was closed");
  }
  if (object.acquired) return CL_SUCCESS;
  return violate(not_acquired(object.origin), "an object was used while it was not acquired");
}

void drop_reference(cl_mem memory) {
  const std::lock_guard lock(layer_state().mutex);
  const auto found = layer_state().objects.find(memory);
  if (found == layer_state().objects.end() || --found->second.references > 0) return;
  const SharedObject& object = found->second;
  if (object.acquired) report_violation("an object was destroyed while it was acquired");
  if (object.released != nullptr) driver().clReleaseEvent(object.released);
  if (object.origin == Origin::va_surface) count_sharing(object.surface, -1, -object.acquired);
  if (object.origin == Origin::external && close(object.descriptor) != 0) {
    report_violation("the application closed a descriptor that an import had taken over");
  }
  layer_state().objects.erase(found);
}

cl_mem create_from_va_surface(cl_context context, cl_mem_flags flags, VASurfaceID* surface,
                              cl_uint plane, cl_int* status) {
  LayerState& state = layer_state();
  const std::lock_guard lock(state.mutex);
  const auto sharing = state.contexts.find(context);
  if (sharing == state.contexts.end()) {
    return refuse(status, CL_INVALID_CONTEXT, "the context has no VA display");
  }
  if (flags != CL_MEM_READ_ONLY && flags != CL_MEM_WRITE_ONLY && flags != CL_MEM_READ_WRITE) {
    return refuse(status, CL_INVALID_VALUE, "the flags are not one plain access flag");
  }
  const std::optional<PlanePixels> pixels = read_plane(sharing->second.display, *surface, plane);
  if (!pixels) {
    return refuse(status, CL_INVALID_VA_API_MEDIA_SURFACE_INTEL,
                  "the context's display has no such surface or plane");
  }
  for (const auto& [memory, object] : state.objects) {
    if (object.context == context && object.surface == *surface && object.plane == plane) {
      return refuse(status, CL_INVALID_VA_API_MEDIA_SURFACE_INTEL, "a plane got a second image");
    }
  }

  SharedObject object{Origin::va_surface, context, flags};
  object.surface = *surface;
  object.plane = plane;
  object.format.image_channel_order = plane == 0 ? CL_R : CL_RG;
  object.format.image_channel_data_type =
      pixels->channel_bytes == 1 ? CL_UNORM_INT8 : CL_UNORM_INT16;
  std::array<cl_image_format, 512> formats{};
  driver().clGetSupportedImageFormats(context, CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D,
                                      formats.size(), formats.data(), nullptr);
  object.widened = std::ranges::none_of(formats, [&](const cl_image_format& format) {
    return std::memcmp(&format, &object.format, sizeof format) == 0;
  });
  cl_image_format stored = object.format;
  if (object.widened) stored.image_channel_order = CL_RGBA;
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, static_cast<size_t>(pixels->width),
                            static_cast<size_t>(pixels->height)};
  cl_mem image = driver().clCreateImage(context, flags, &stored, &shape, nullptr, status);
  if (image == nullptr) return nullptr;
  state.objects.emplace(image, object);
  count_sharing(*surface, 1, 0);
  ++state.counts.va_images_created;
  return image;
}

cl_mem import_descriptor(Origin origin, cl_context context, cl_mem_flags flags, int descriptor,
                         size_t bytes, cl_int* status) {
  if ((flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR)) != 0) {
    return refuse(status, CL_INVALID_VALUE, "an import was given a host-pointer flag");
  }
  if (std::cmp_less(lseek(descriptor, 0, SEEK_END), bytes) || bytes == 0) {
    return refuse(status, CL_INVALID_BUFFER_SIZE, "the descriptor does not hold so many bytes");
  }
  // CPU drivers use host memory in place, so kernels see later writes to the descriptor.
  void* const data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (data == MAP_FAILED) return refuse(status, CL_INVALID_VALUE, "the descriptor is no memory");
  cl_mem buffer =
      driver().clCreateBuffer(context, flags | CL_MEM_USE_HOST_PTR, bytes, data, status);
  if (buffer == nullptr) {
    munmap(data, bytes);
    return nullptr;
  }
  driver().clSetMemObjectDestructorCallback(buffer, unmap,
                                            new std::span(static_cast<std::byte*>(data), bytes));
  const std::lock_guard lock(layer_state().mutex);
  SharedObject object{origin, context, flags};
  object.descriptor = descriptor;
  layer_state().objects.emplace(buffer, object);
  ++layer_state().counts.dma_bufs_imported;
  return buffer;
}

cl_int acquire(Origin origin, cl_command_queue queue, cl_uint count, const cl_mem* memories,
               cl_uint wait_count, const cl_event* waits, cl_event* event) {
  const std::lock_guard lock(layer_state().mutex);
  for (cl_mem memory : std::span(memories, count)) {
    const SharedObject* object = find_object(memory, origin);
    if (object == nullptr) return violate(CL_INVALID_MEM_OBJECT, "a foreign object was acquired");
    if (object->acquired || std::count(memories, memories + count, memory) > 1) {
      return violate(origin == Origin::va_surface ? CL_VA_API_MEDIA_SURFACE_ALREADY_ACQUIRED_INTEL
                                                  : CL_INVALID_OPERATION,
                     "an object was acquired twice");
    }
    if (!follows_release(*object, queue, {waits, wait_count})) {
      return violate(CL_INVALID_OPERATION, "an acquire may overtake a release in another queue");
    }
  }
  cl_int status = driver().clEnqueueBarrierWithWaitList(queue, wait_count, waits, event);
  for (cl_mem memory : std::span(memories, count)) {
    SharedObject& object = *find_object(memory, origin);
    if (status == CL_SUCCESS && origin == Origin::va_surface) {
      status = transfer(Direction::to_image, queue, memory, object);
    }
    if (status != CL_SUCCESS) break;
    object.acquired = true;
    count_sharing(object.surface, 0, 1);
    ++layer_state().counts.acquires;
  }
  return status;
}

cl_int release(Origin origin, cl_command_queue queue, cl_uint count, const cl_mem* memories,
               cl_uint wait_count, const cl_event* waits, cl_event* event) {
  const std::lock_guard lock(layer_state().mutex);
  for (cl_mem memory : std::span(memories, count)) {
    const SharedObject* object = find_object(memory, origin);
    if (object == nullptr || !object->acquired) {
      return violate(not_acquired(origin), "an object was released while it was not acquired");
    }
  }
  cl_event released = nullptr;
  cl_int status = driver().clEnqueueBarrierWithWaitList(queue, wait_count, waits, &released);
  if (status != CL_SUCCESS) return status;
  for (cl_mem memory : std::span(memories, count)) {
    SharedObject& object = *find_object(memory, origin);
    if (origin == Origin::va_surface && object.flags != CL_MEM_READ_ONLY) {
      status = std::min(status, transfer(Direction::to_surface, queue, memory, object));
    }
    object.acquired = false;
    count_sharing(object.surface, 0, -1);
    driver().clRetainEvent(released);
    if (object.released != nullptr) driver().clReleaseEvent(object.released);
    object.released = released;
  }
  // Only tests give a wait list, to hold a release back as older drivers can.
  if (origin == Origin::va_surface && wait_count == 0) {
    driver().clFinish(queue);
    ++layer_state().counts.drains;
  }
  if (event != nullptr) {
    *event = released;
  } else {
    driver().clReleaseEvent(released);
  }
  return status;
}

}  // namespace rig
