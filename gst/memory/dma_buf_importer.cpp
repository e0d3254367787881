#include <gst/allocators/gstdmabuf.h>
#include <poll.h>

#include <cerrno>
#include <map>
#include <mutex>
#include <utility>

#include "clnn/sharing.hpp"
#include "engine/base/error.h"
#include "gst/memory/frame_caps.h"
#include "gst/memory/route_importer.h"
#include "gst/video/video_format.h"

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

// The textures over one dma-buf. New caps may lay other pictures over the same memory.
class Textures {
 public:
  std::shared_ptr<Memory> get(Device& device, const gles::DmaBufImage& image) {
    const auto& [width, height, channels, channel_bytes, blue_first] = image.layout;
    const std::lock_guard lock(mutex_);
    auto& texture = made_[{image.modifier, image.parts[0].offset_bytes, image.parts[0].pitch_bytes,
                           std::array{width, height, channels, channel_bytes}}];
    if (!texture) texture = gles::Sharing::of(device).share(image);
    return texture;
  }

 private:
  std::mutex mutex_;
  std::map<std::tuple<uint64_t, uint32_t, uint32_t, std::array<int, 4>>, std::shared_ptr<Memory>>
      made_;
};

// For OpenCL the caps admit only linear layouts.
class DmaBufImporter : public RouteImporter {
 public:
  DmaBufImporter(std::shared_ptr<Engine> engine, GstElement* element)
      : engine_(std::move(engine)), element_(element) {}

  bool holds(GstMemory* memory) const override { return gst_is_dmabuf_memory(memory); }

  Import import(GstBuffer* buffer, const GstVideoInfo& info, Frame& frame) override {
    if (engine_->info().offers(Route::egl_image)) return as_textures(buffer, info, frame);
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
  Import as_textures(GstBuffer* buffer, const GstVideoInfo& info, Frame& frame) const {
    const uint64_t modifier = incoming_modifier(element_);
    std::vector<ImageLayout> layouts;
    for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(&info); ++plane) {
      const std::optional<ImageLayout> layout = plane_as_image(info, static_cast<int>(plane));
      if (!layout) fail("a plane of {} is no texture", GST_VIDEO_INFO_NAME(&info));
      layouts.push_back(*layout);
    }
    std::vector<GstMemory*> holders;
    import_planes(buffer, info, frame, [&](GstMemory* memory, int /*plane*/) {
      holders.push_back(memory);
      return nullptr;
    });
    for (size_t i = 0; i < holders.size(); ++i) {
      const int descriptor = gst_dmabuf_memory_get_fd(holders[i]);
      wait_for_writer(descriptor);
      Plane& plane = frame.planes[i];
      const gles::DmaBufImage::Part part{descriptor, static_cast<uint32_t>(plane.offset_bytes),
                                         static_cast<uint32_t>(plane.stride_bytes)};
      const auto textures = std::static_pointer_cast<Textures>(
          kept_on(holders[i], engine_, [] { return std::make_shared<Textures>(); }));
      plane = {.memory = textures->get(engine_->device(), {layouts[i], modifier, {part}})};
    }
    return {Route::egl_image};
  }

  std::shared_ptr<Engine> engine_;
  GstElement* element_;
};

}  // namespace

std::unique_ptr<RouteImporter> make_dma_buf_importer(std::shared_ptr<Engine> engine,
                                                     GstElement* element) {
  return std::make_unique<DmaBufImporter>(std::move(engine), element);
}

}  // namespace clnn::gst
