#include <atomic>

#include "clnn/sharing.hpp"
#include "engine/base/error.h"
#include "gst/memory/route_importer.h"
#include "gst/support/peer_context.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

// From GStreamer's CUDA library, whose headers need those of the CUDA toolkit.
constexpr const char* kCudaLibrary = "libgstcuda-1.0.so.0";
constexpr const char* kDriverLibrary = "libcuda.so.1";
constexpr const char* kCudaMemoryType = "gst.cuda.memory";
constexpr const char* kCudaContextType = "gst.cuda.context";
constexpr int kExportableAllocation = 2;                 // GST_CUDA_MEMORY_ALLOC_MMAP
constexpr int kMapCuda = GST_MAP_FLAG_LAST << 1;         // GST_MAP_CUDA
constexpr int kNeedsUpload = GST_MEMORY_FLAG_LAST << 1;  // GST_CUDA_MEMORY_TRANSFER_NEED_UPLOAD
constexpr int kNeedsSync = GST_MEMORY_FLAG_LAST << 2;    // GST_CUDA_MEMORY_TRANSFER_NEED_SYNC

// How a GstCudaMemory starts.
struct CudaMemory {
  GstMemory memory;
  GstObject* context;
};

template <typename Signature>
struct Function {
  explicit Function(const char* name, const char* library = kCudaLibrary)
      : call(reinterpret_cast<Signature*>(loaded_function(library, name))) {
    require(call != nullptr, "GStreamer exports CUDA memory only from version 1.24");
  }
  Signature* call;
};

struct CudaFunctions {
  Function<GstBufferPool*(GstObject*)> new_pool{"gst_cuda_buffer_pool_new"};
  Function<void(GstStructure*, int)> set_allocation{"gst_buffer_pool_config_set_cuda_alloc_method"};
  Function<int(GstMemory*)> allocation_of{"gst_cuda_memory_get_alloc_method"};
  Function<gboolean(GstMemory*, int*)> export_memory{"gst_cuda_memory_export"};
  Function<void(GstMemory*)> synchronize{"gst_cuda_memory_sync"};
};

struct StreamFunctions {
  Function<void*(GstMemory*)> stream_of{"gst_cuda_memory_get_stream"};
  Function<void*(void*)> handle_of{"gst_cuda_stream_get_handle"};
  Function<gboolean(GstObject*)> push_context{"gst_cuda_context_push"};
  Function<gboolean(void*)> pop_context{"gst_cuda_context_pop"};
  Function<int(void*)> query_stream{"cuStreamQuery", kDriverLibrary};
};

const CudaFunctions& cuda() {
  static const CudaFunctions functions;
  return functions;
}

// It gives up after 10 ms, as a decoder on another thread may keep its stream busy.
void sleep_until_written(GstMemory* memory) {
  static const StreamFunctions functions;
  constexpr int kNotReady = 600;  // CUDA_ERROR_NOT_READY
  constexpr int kMostNaps = 40;
  constexpr int kNapMicroseconds = 250;
  void* stream = functions.stream_of.call(memory);
  if (stream == nullptr ||
      !functions.push_context.call(reinterpret_cast<CudaMemory*>(memory)->context))
    return;
  void* handle = functions.handle_of.call(stream);
  for (int nap = 0; nap < kMostNaps && functions.query_stream.call(handle) == kNotReady; ++nap)
    g_usleep(kNapMicroseconds);
  functions.pop_context.call(nullptr);
}

// The decoder's last copy waits while a network has the card, and gst_cuda_memory_sync spins. That
// is quickest for one stream, but would cost a core for each of many.
void wait_until_written(GstMemory* memory) {
  static std::atomic<int> waiting = 0;
  if (waiting++ > 0 && GST_MEMORY_FLAG_IS_SET(memory, kNeedsSync)) sleep_until_written(memory);
  cuda().synchronize.call(memory);
  --waiting;
}

Ref<GstObject> upstream_cuda_context(GstPad* sink) {
  const Ref<GstContext> context = peer_context(sink, kCudaContextType);
  const GValue* value =
      context ? gst_structure_get_value(gst_context_get_structure(context.get()), kCudaContextType)
              : nullptr;
  require(value && G_VALUE_HOLDS_OBJECT(value), "no element upstream tells its CUDA context");
  return adopt(GST_OBJECT(g_value_dup_object(value)));
}

// OpenCL can import only CUDA memory that was allocated for export, so the decoder gets our pool.
class CudaImporter : public RouteImporter {
 public:
  explicit CudaImporter(std::shared_ptr<Engine> engine) : engine_(std::move(engine)) {}

  bool holds(GstMemory* memory) const override {
    return gst_memory_is_type(memory, kCudaMemoryType);
  }

  Import import(GstBuffer* buffer, const GstVideoInfo& info, Frame& frame) override {
    require_route();
    import_planes(buffer, info, frame, [&](GstMemory* memory, int /*plane*/) {
      return std::static_pointer_cast<Memory>(
          kept_on(memory, engine_, [&] { return share_memory(memory); }));
    });
    for (guint i = 0; i < gst_buffer_n_memory(buffer); ++i) {
      finish_writes(gst_buffer_peek_memory(buffer, i));
    }
    return {Route::opaque_fd};
  }

  void propose_allocation(GstPad* sink, GstQuery* query) override {
    GstCaps* caps = nullptr;
    gst_query_parse_allocation(query, &caps, nullptr);
    if (!has_feature(caps, kCudaMemoryFeature)) return;
    try {
      require_route();
      const CudaFunctions& functions = cuda();
      const auto pool = adopt(functions.new_pool.call(upstream_cuda_context(sink).get()));
      GstStructure* config = gst_buffer_pool_get_config(pool.get());
      gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
      functions.set_allocation.call(config, kExportableAllocation);
      offer_pool(query, pool.get(), config);
    } catch (const Error& error) {
      why_not_exportable_ = error.what();  // Told with the first frame that has to be copied.
    }
  }

 private:
  void require_route() const {
    require(engine_->info().offers(Route::opaque_fd), "the driver of {} cannot import CUDA memory",
            engine_->info().name);
  }

  std::shared_ptr<Memory> share_memory(GstMemory* memory) const {
    require(cuda().allocation_of.call(memory) == kExportableAllocation,
            "the CUDA memory cannot be exported, as {}", why_not_exportable_);
    int descriptor = -1;  // The memory keeps it.
    require(cuda().export_memory.call(memory, &descriptor), "exporting the CUDA memory failed");
    return opencl::Sharing::of(engine_->device())
        .share(opencl::OpaqueFd{descriptor, memory->maxsize});
  }

  static void finish_writes(GstMemory* memory) {
    // What the CPU wrote reaches the card only when the memory is next mapped for CUDA.
    GstMapInfo map;
    if (GST_MEMORY_FLAG_IS_SET(memory, kNeedsUpload)) {
      require(gst_memory_map(memory, &map, static_cast<GstMapFlags>(GST_MAP_READ | kMapCuda)),
              "uploading the CUDA memory failed");
      gst_memory_unmap(memory, &map);
    }
    wait_until_written(memory);
  }

  std::shared_ptr<Engine> engine_;
  std::string why_not_exportable_ = "the element upstream did not take the pool that was offered";
};

}  // namespace

std::unique_ptr<RouteImporter> make_cuda_importer(std::shared_ptr<Engine> engine) {
  return std::make_unique<CudaImporter>(std::move(engine));
}

}  // namespace clnn::gst
