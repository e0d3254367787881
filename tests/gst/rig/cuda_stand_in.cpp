// The functions of GStreamer's CUDA library that the plugin looks up, with memory files for CUDA
// memory. A frame shows its pixels only once it has been synchronized.

#include <gst/allocators/gstfdmemory.h>
#include <gst/video/video.h>
#include <sys/mman.h>
#include <unistd.h>

#include <vector>

#include "gst/support/subtype.h"
#include "tests/gst/rig/cuda_stand_in.h"

namespace clnn::gst::test {
namespace {

constexpr int kPlainAllocation = 1;
constexpr int kExportableAllocation = 2;
constexpr const char* kAllocationField = "cuda-alloc-method";

struct MemoryState {
  int allocation = kPlainAllocation;
  std::vector<uint8_t> pending;
};

MemoryState& state(GstMemory* memory) {
  return *static_cast<MemoryState*>(
      gst_mini_object_get_qdata(GST_MINI_OBJECT(memory), state_quark()));
}

GstFlowReturn alloc_buffer(GstBufferPool* pool, GstBuffer** buffer, GstBufferPoolAcquireParams*) {
  const OwnedStructure config(gst_buffer_pool_get_config(pool));
  guint size = 0;
  gst_buffer_pool_config_get_params(config.get(), nullptr, &size, nullptr, nullptr);
  int allocation = kPlainAllocation;
  gst_structure_get_int(config.get(), kAllocationField, &allocation);
  *buffer = make_cuda_buffer(size, allocation == kExportableAllocation).release();
  return GST_FLOW_OK;
}

}  // namespace

Ref<GstBuffer> make_cuda_buffer(size_t bytes, bool exportable) {
  const auto allocator = adopt(gst_fd_allocator_new());
  allocator->mem_type = "gst.cuda.memory";
  const int descriptor = memfd_create("cuda", MFD_CLOEXEC);
  if (ftruncate(descriptor, static_cast<off_t>(bytes)) != 0) g_warning("Cannot size a memory file");
  GstMemory* memory = gst_fd_allocator_alloc(allocator.get(), descriptor, bytes, {});
  gst_mini_object_set_qdata(GST_MINI_OBJECT(memory), state_quark(),
                            new MemoryState{exportable ? kExportableAllocation : kPlainAllocation},
                            [](gpointer data) { delete static_cast<MemoryState*>(data); });
  auto buffer = adopt(gst_buffer_new());
  gst_buffer_append_memory(buffer.get(), memory);
  return buffer;
}

void start_cuda_write(GstBuffer* buffer, std::vector<uint8_t> bytes) {
  state(gst_buffer_peek_memory(buffer, 0)).pending = std::move(bytes);
}

extern "C" {

GstBufferPool* gst_cuda_buffer_pool_new(GstObject* /*context*/) {
  static const GType type =
      register_subtype(GST_TYPE_BUFFER_POOL, "StandInCudaPool", [](gpointer methods, gpointer) {
        GST_BUFFER_POOL_CLASS(methods)->alloc_buffer = alloc_buffer;
      });
  return GST_BUFFER_POOL(gst_object_ref_sink(g_object_new(type, nullptr)));
}

void gst_buffer_pool_config_set_cuda_alloc_method(GstStructure* config, int allocation) {
  gst_structure_set(config, kAllocationField, G_TYPE_INT, allocation, nullptr);
}

int gst_cuda_memory_get_alloc_method(GstMemory* memory) { return state(memory).allocation; }

gboolean gst_cuda_memory_export(GstMemory* memory, int* descriptor) {
  *descriptor = gst_fd_memory_get_fd(memory);
  return state(memory).allocation == kExportableAllocation;
}

void gst_cuda_memory_sync(GstMemory* memory) {
  const std::vector<uint8_t> bytes = std::exchange(state(memory).pending, {});
  if (pwrite(gst_fd_memory_get_fd(memory), bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    g_warning("Cannot write to a memory file");
  }
}

}  // extern "C"

}  // namespace clnn::gst::test
