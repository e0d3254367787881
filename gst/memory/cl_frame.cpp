// ClStorage as GstMemory and as frames.

#include "engine/base/error.h"
#include "gst/memory/cl_memory.h"
#include "gst/memory/cl_storage.h"
#include "gst/video/mapped_frame.h"

namespace clnn::gst {
namespace {

GstAllocator* allocator() {
  static GstAllocator* const instance = make_backed_allocator(CLNN_CL_MEMORY_TYPE);
  return instance;
}

}  // namespace

ClStorage* cl_storage_of(GstMemory* memory) {
  if (!memory || memory->allocator != allocator()) return nullptr;
  return &static_cast<ClStorage&>(backing_of(memory));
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
      gst_buffer_append_memory(buffer.get(), make_backed_memory(allocator(), holder).release());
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
