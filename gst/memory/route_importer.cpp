#include "gst/memory/route_importer.h"

#include <dlfcn.h>

#include <map>
#include <mutex>

#include "engine/base/error.h"
#include "gst/video/mapped_frame.h"
#include "gst/video/video_format.h"

namespace clnn::gst {

void import_planes(GstBuffer* buffer, const GstVideoInfo& info, Frame& frame,
                   const std::function<std::shared_ptr<Memory>(GstMemory*, int plane)>& import) {
  const GstVideoMeta* meta = gst_buffer_get_video_meta(buffer);
  const auto count = static_cast<int>(GST_VIDEO_INFO_N_PLANES(&info));
  require(!meta || std::cmp_equal(meta->n_planes, count),
          "the buffer has {} planes, and linear {} has {}", meta ? meta->n_planes : 0,
          GST_VIDEO_INFO_NAME(&info), count);
  for (int i = 0; i < count; ++i) {
    const int stride_bytes = meta ? meta->stride[i] : info.stride[i];
    guint index = 0;
    guint length = 0;
    gsize skip = 0;
    require(stride_bytes > 0 &&
                gst_buffer_find_memory(buffer, meta ? meta->offset[i] : info.offset[i],
                                       plane_extent_bytes(info, i, stride_bytes), &index, &length,
                                       &skip) &&
                length == 1,
            "plane {} does not lie inside one memory of the buffer", i);
    GstMemory* memory = gst_buffer_peek_memory(buffer, index);
    frame.planes.push_back({.memory = import(memory, i),
                            .offset_bytes = memory->offset + skip,
                            .stride_bytes = stride_bytes});
  }
}

std::shared_ptr<void> kept_on(GstMemory* memory, const std::shared_ptr<void>& user,
                              const std::function<std::shared_ptr<void>()>& make) {
  using Kept = std::map<std::weak_ptr<void>, std::shared_ptr<void>, std::owner_less<>>;
  static const GQuark quark = g_quark_from_static_string("clnn-imports");
  static std::mutex mutex;  // Branches after a tee come with the same memory.
  const std::lock_guard lock(mutex);

  GstMiniObject* whole = GST_MINI_OBJECT(memory->parent ? memory->parent : memory);
  auto* kept = static_cast<Kept*>(gst_mini_object_get_qdata(whole, quark));
  if (!kept) {
    kept = new Kept;
    gst_mini_object_set_qdata(whole, quark, kept,
                              [](gpointer data) { delete static_cast<Kept*>(data); });
  }
  std::erase_if(*kept, [](const auto& entry) { return entry.first.expired(); });
  std::shared_ptr<void>& made = (*kept)[user];
  if (!made) made = make();
  return made;
}

void* loaded_function(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (!handle) return nullptr;
  void* function = dlsym(handle, name);
  dlclose(handle);  // GStreamer never unloads the plugin that holds it.
  return function;
}

void offer_pool(GstQuery* allocation, GstBufferPool* pool, GstStructure* config) {
  OwnedStructure owned(config);
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(allocation, &caps, nullptr);
  guint size = parse_video_caps(caps).size;
  gst_buffer_pool_config_set_params(config, caps, size, 0, 0);
  require(gst_buffer_pool_set_config(pool, owned.release()), "a {} refused the caps {}",
          G_OBJECT_TYPE_NAME(pool), OwnedString(gst_caps_to_string(caps)).get());
  owned.reset(gst_buffer_pool_get_config(pool));
  gst_buffer_pool_config_get_params(owned.get(), nullptr, &size, nullptr, nullptr);

  if (gst_query_get_n_allocation_pools(allocation) == 0) {
    gst_query_add_allocation_pool(allocation, pool, size, 0, 0);
    return;
  }
  guint minimum = 0;
  gst_query_parse_nth_allocation_pool(allocation, 0, nullptr, nullptr, &minimum, nullptr);
  gst_query_set_nth_allocation_pool(allocation, 0, pool, size, minimum, 0);
}

}  // namespace clnn::gst
