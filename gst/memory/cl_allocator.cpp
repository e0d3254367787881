// ClStorage as GstMemory and as frames.

#include "engine/base/error.h"
#include "gst/memory/cl_memory.h"
#include "gst/memory/cl_storage.h"
#include "gst/support/element.h"
#include "gst/support/subtype.h"
#include "gst/video/mapped_frame.h"

namespace clnn::gst {
namespace {

struct ClMemory : GstMemory {
  std::shared_ptr<ClStorage> storage;
};

const std::shared_ptr<ClStorage>& storage(GstMemory* memory) {
  return static_cast<ClMemory*>(memory)->storage;
}

gpointer map_memory(GstMemory* memory, gsize /*size*/, GstMapFlags access) {
  try {
    return storage(memory)->map(access);
  } catch (const std::exception& error) {
    GST_ERROR("Cannot map OpenCL memory: %s", error.what());
    return nullptr;
  }
}

void unmap_memory(GstMemory* memory) {
  try {
    storage(memory)->unmap();
  } catch (const std::exception& error) {
    GST_ERROR("Cannot unmap OpenCL memory: %s", error.what());
  }
}

GstMemory* share_memory(GstMemory* memory, gssize offset, gssize size) {
  auto* part = new ClMemory{{}, storage(memory)};
  gst_memory_init(part, GST_MEMORY_FLAG_READONLY, memory->allocator,
                  memory->parent ? memory->parent : memory, memory->maxsize, 0,
                  memory->offset + offset, size < 0 ? memory->size - offset : size);
  return part;
}

// It allocates nothing itself, as OpenCL memory needs a context. Copies are in system memory.
GstAllocator* allocator() {
  static GstAllocator* const instance = [] {
    const GType type =
        register_subtype(GST_TYPE_ALLOCATOR, "GstClnnClAllocator", [](gpointer methods, gpointer) {
          GST_ALLOCATOR_CLASS(methods)->free = [](GstAllocator*, GstMemory* memory) {
            delete static_cast<ClMemory*>(memory);
          };
        });
    auto* created = GST_ALLOCATOR(gst_object_ref_sink(g_object_new(type, nullptr)));
    created->mem_type = CLNN_CL_MEMORY_TYPE;
    created->mem_map = map_memory;
    created->mem_unmap = unmap_memory;
    created->mem_share = share_memory;
    GST_OBJECT_FLAG_SET(created, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC);
    GST_OBJECT_FLAG_SET(created, GST_OBJECT_FLAG_MAY_BE_LEAKED);
    return created;
  }();
  return instance;
}

}  // namespace

Ref<GstMemory> make_cl_memory(std::shared_ptr<ClStorage> storage) {
  const size_t bytes = storage->size_bytes();
  auto* memory = new ClMemory{{}, std::move(storage)};
  gst_memory_init(memory, GstMemoryFlags{}, allocator(), nullptr, bytes, 0, 0, bytes);
  return adopt<GstMemory>(memory);
}

ClStorage* cl_storage_of(GstMemory* memory) {
  return memory && memory->allocator == allocator() ? storage(memory).get() : nullptr;
}

Ref<GstBuffer> wrap_cl_frame(const GstVideoInfo& info, std::span<const cl_mem> planes,
                             cl_event ready, const std::shared_ptr<void>& owner) {
  const auto plane_count = static_cast<int>(GST_VIDEO_INFO_N_PLANES(&info));
  const bool separate = std::ssize(planes) == plane_count;
  require(separate || planes.size() == 1, "{} has {} planes, but {} cl_mem objects were given",
          GST_VIDEO_INFO_NAME(&info), plane_count, planes.size());

  auto buffer = adopt(gst_buffer_new());
  GstVideoInfo layout = info;
  std::shared_ptr<ClStorage> holder;
  for (int i = 0; i < plane_count; ++i) {
    const size_t start = planes.size() > 1 ? gst_buffer_get_size(buffer.get()) : 0;
    if (i < std::ssize(planes)) {
      holder = std::make_shared<ClStorage>(planes[i], owner);
      holder->set_event(ready);
      gst_buffer_append_memory(buffer.get(), make_cl_memory(holder).release());
    }
    require(separate || !holder->is_image(), "{} needs an image for each of its {} planes",
            GST_VIDEO_INFO_NAME(&info), plane_count);
    holder->check_holds(info, i);
    if (holder->is_image()) layout.stride[i] = static_cast<int>(holder->row_bytes());
    if (holder->is_image() || planes.size() > 1) layout.offset[i] = start;
    const size_t end = layout.offset[i] - start + plane_extent_bytes(info, i, layout.stride[i]);
    require(layout.stride[i] > 0 && end <= holder->size_bytes(),
            "Plane {} needs {} bytes, but its cl_mem has {}", i, end, holder->size_bytes());
  }
  gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE,
                                 GST_VIDEO_INFO_FORMAT(&info), info.width, info.height, plane_count,
                                 layout.offset, layout.stride);
  return buffer;
}

}  // namespace clnn::gst
