#include <gst/allocators/gstdmabuf.h>
#include <poll.h>

#include <cerrno>

#include "engine/base/error.h"
#include "engine/device/cl/sharing.h"
#include "gst/memory/rung.h"

namespace clnn::gst {
namespace {

// A dma-buf is readable once its writer's fence has passed. Cameras and V4L2 decoders hand over
// finished buffers, so only one that a GPU still draws makes this wait.
void wait_for_writer(int descriptor) {
  constexpr int limit_ms = 5000;
  pollfd readable{descriptor, POLLIN, 0};
  int ready = 0;
  do {
    ready = poll(&readable, 1, limit_ms);
  } while (ready < 0 && errno == EINTR);
  require(ready > 0, "the producer of the dma-buf has not finished it after {} ms", limit_ms);
}

// The caps admit only linear layouts.
class DmaBufRung : public Rung {
 public:
  explicit DmaBufRung(std::shared_ptr<Engine> engine) : engine_(std::move(engine)) {}

  bool holds(GstMemory* memory) const override { return gst_is_dmabuf_memory(memory); }

  Import import(GstBuffer* buffer, const GstVideoInfo& info, Frame& frame) override {
    const std::optional<Route> route = opencl::dma_buf_route(engine_->info());
    if (!route) fail("the driver of {} cannot import a dma-buf", engine_->info().name);
    import_planes(buffer, info, frame, [&](GstMemory* memory, int /*plane*/) {
      wait_for_writer(gst_dmabuf_memory_get_fd(memory));
      return std::static_pointer_cast<Memory>(kept_on(memory, engine_, [&] {
        return opencl::Sharing::of(engine_->device())
            .share(opencl::DmaBuf{gst_dmabuf_memory_get_fd(memory), memory->maxsize, route});
      }));
    });
    return {*route};
  }

 private:
  std::shared_ptr<Engine> engine_;
};

}  // namespace

std::unique_ptr<Rung> make_dma_buf_rung(std::shared_ptr<Engine> engine) {
  return std::make_unique<DmaBufRung>(std::move(engine));
}

}  // namespace clnn::gst
