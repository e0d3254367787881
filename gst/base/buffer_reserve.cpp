#include "gst/base/buffer_reserve.h"

#include <gst/allocators/gstdmabuf.h>

#include <algorithm>

#include "gst/support/ref.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

// V4L2 has 32 buffers, and an H.264 decoder keeps up to 17 pictures and 4 spare ones.
constexpr int kMostForDownstream = 11;
constexpr int kLeastShare = 2;

// Half of what is left, as elements further upstream will ask too. CUDA's pool is ours, and grows.
int share_of(GstQuery* query, int wanted) {
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(query, &caps, nullptr);
  if (caps == nullptr || has_feature(caps, kCudaMemoryFeature)) return wanted;
  guint taken = 0;
  if (gst_query_get_n_allocation_pools(query) > 0)
    gst_query_parse_nth_allocation_pool(query, 0, nullptr, nullptr, &taken, nullptr);
  return std::min(wanted,
                  std::max((kMostForDownstream + 1 - static_cast<int>(taken)) / 2, kLeastShare));
}

}  // namespace

int reserve_buffers(GstQuery* query, int wanted) {
  const int count = share_of(query, wanted);
  for (guint i = 0; i < gst_query_get_n_allocation_pools(query); ++i) {
    GstBufferPool* pool = nullptr;
    guint size = 0;
    guint minimum = 0;
    guint maximum = 0;
    gst_query_parse_nth_allocation_pool(query, i, &pool, &size, &minimum, &maximum);
    const auto owned = adopt(pool);
    const bool too_small = maximum != 0 && maximum < minimum + wanted;
    gst_query_set_nth_allocation_pool(query, i, too_small ? nullptr : pool, size, minimum + count,
                                      too_small ? 0 : maximum);
  }
  return count;
}

bool is_scarce(GstBuffer* buffer) {
  if (gst_buffer_n_memory(buffer) == 0) return false;
  GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
  return gst_is_dmabuf_memory(memory) || gst_memory_is_type(memory, "VAMemory") ||
         gst_memory_is_type(memory, "V4l2Memory");
}

}  // namespace clnn::gst
