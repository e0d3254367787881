#include <gst/allocators/gstdmabuf.h>

#include <mutex>

#include "engine/base/error.h"
#include "gst/memory/route_importer.h"
#include "gst/support/va_display.h"
#include "va_interop/importer.h"

namespace clnn::gst {
namespace {

// Mapping the memory would give its surface too, but clashes with a CPU mapping after a tee.
struct VaFunctions {
  static constexpr const char* library = "libgstva-1.0.so.0";

  GstObject* (*display_of)(GstMemory*) = reinterpret_cast<decltype(display_of)>(
      loaded_function(library, "gst_va_memory_peek_display"));
  VASurfaceID (*surface_of)(GstMemory*) =
      reinterpret_cast<decltype(surface_of)>(loaded_function(library, "gst_va_memory_get_surface"));
};

// The imports of one GstMemory's surface, for every element and engine.
class SurfaceSlot {
 public:
  std::shared_ptr<va::Surface> get(GstMemory* memory) {
    static const VaFunctions va;  // The library is loaded by now, as it made the memory.
    require(va.display_of && va.surface_of, "the VA memory is not that of GStreamer's va plugin");
    const std::lock_guard lock(mutex_);
    std::shared_ptr<va::Surface> surface = in_use_.lock();
    if (!surface) {
      in_use_ = surface = std::make_shared<va::Surface>(VaDisplay::of(va.display_of(memory)).handle,
                                                        va.surface_of(memory));
    }
    return surface;
  }

  // Otherwise the imports end with the last frame that uses them.
  void keep() {
    const std::lock_guard lock(mutex_);
    kept_ = in_use_.lock();
  }

 private:
  std::mutex mutex_;
  std::weak_ptr<va::Surface> in_use_;
  std::shared_ptr<va::Surface> kept_;
};

struct FrameOwner {
  std::shared_ptr<void> buffer;
  std::shared_ptr<va::Surface> surface;  // Goes first.
};

// Takes the surfaces of the `va` elements, also those that they hand out as dma-bufs: only the
// surface tells whether its layout is linear and when the decoder has finished it.
class VaImporter : public RouteImporter {
 public:
  VaImporter(std::shared_ptr<Engine> engine, bool may_copy)
      : engine_(engine),
        importer_(std::move(engine), may_copy ? va::all_routes() : va::zero_copy_routes()) {}

  bool holds(GstMemory* memory) const override {
    return gst_memory_is_type(memory, "VAMemory") ||
           (gst_is_dmabuf_memory(memory) &&
            g_str_equal(G_OBJECT_TYPE_NAME(memory->allocator), "GstVaDmabufAllocator"));
  }

  Import import(GstBuffer* buffer, const GstVideoInfo& /*info*/, Frame& frame) override {
    GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
    const auto slot = slot_of(memory);
    const std::shared_ptr<va::Surface> surface = slot->get(memory);
    frame.owner = std::make_shared<FrameOwner>(FrameOwner{std::move(frame.owner), surface});
    va::Imported imported = importer_.import(surface, frame);
    // A pool of dma-bufs destroys each surface before its memory, and no image may outlive that.
    if (imported.route != Route::va_sharing || !gst_is_dmabuf_memory(memory)) slot->keep();
    return {imported.route, imported.host_copy_bytes, std::move(imported.why_copied)};
  }

  bool copy(GstBuffer* buffer, Frame& frame) override {
    GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
    va::Importer(engine_, {Route::host_copy}).import(slot_of(memory)->get(memory), frame);
    return true;
  }

  bool give_up(Route route, const std::string& why) override {
    importer_.give_up(route, why);
    return true;
  }

 private:
  static std::shared_ptr<SurfaceSlot> slot_of(GstMemory* memory) {
    static const auto every_engine = std::make_shared<int>();
    return std::static_pointer_cast<SurfaceSlot>(
        kept_on(memory, every_engine, [] { return std::make_shared<SurfaceSlot>(); }));
  }

  std::shared_ptr<Engine> engine_;
  va::Importer importer_;
};

}  // namespace

std::unique_ptr<RouteImporter> make_va_importer(std::shared_ptr<Engine> engine, bool may_copy) {
  return std::make_unique<VaImporter>(std::move(engine), may_copy);
}

}  // namespace clnn::gst
