#include "clnn/sharing.hpp"
#include "gst/memory/cl_pool.h"
#include "gst/memory/cl_storage.h"
#include "gst/memory/route_importer.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

class ClImporter : public RouteImporter {
 public:
  explicit ClImporter(std::shared_ptr<Engine> engine) : engine_(std::move(engine)) {}

  bool holds(GstMemory* memory) const override { return cl_storage_of(memory) != nullptr; }

  Import import(GstBuffer* buffer, const GstVideoInfo& info, Frame& frame) override {
    opencl::Sharing& sharing = opencl::Sharing::of(engine_->device());
    std::vector<Event> writes;
    const ClStorage* storage = nullptr;
    std::shared_ptr<Memory> shared;
    import_planes(buffer, info, frame, [&](GstMemory* memory, int plane) {
      const ClStorage* previous = std::exchange(storage, cl_storage_of(memory));
      storage->check_holds(info, plane);
      if (storage == previous) return shared;
      shared = storage->is_image() ? sharing.share(opencl::ClImage{storage->handle()})
                                   : sharing.share(opencl::ClBuffer{storage->handle()});
      if (const OwnedClEvent event = storage->event())
        writes.push_back(sharing.follow(event.get()));
      return shared;
    });
    frame.ready = when_all(writes);
    return {shared->image() ? Route::cl_image : Route::cl_buffer};
  }

  void propose_allocation(GstPad* /*sink*/, GstQuery* query) override {
    GstCaps* caps = nullptr;
    gst_query_parse_allocation(query, &caps, nullptr);
    if (!has_feature(caps, CLNN_CAPS_FEATURE_CL_MEMORY)) return;
    const auto pool = make_cl_pool(opencl::Sharing::of(engine_->device()).parameters().context,
                                   CLNN_CL_STORAGE_BUFFER);
    offer_pool(query, pool.get(), gst_buffer_pool_get_config(pool.get()));
  }

 private:
  std::shared_ptr<Engine> engine_;
};

}  // namespace

std::unique_ptr<RouteImporter> make_cl_importer(std::shared_ptr<Engine> engine) {
  return std::make_unique<ClImporter>(std::move(engine));
}

}  // namespace clnn::gst
