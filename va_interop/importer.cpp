#include "va_interop/importer.h"

#include <mutex>
#include <utility>

#include "engine/base/error.h"
#include "va_interop/decoder_waits.h"
#include "va_interop/routes.h"

namespace clnn::va {
namespace {

unsigned fourcc_of(const PixelFormat& format) {
  const auto& [y, u, v] = format.components;
  const bool semi_planar = y.plane == 0 && u.plane == 1 && v.plane == 1 && u.offset_bytes == 0 &&
                           u.x_shift == 1 && u.y_shift == 1;
  require(semi_planar && (format.depth_bits == 8 || format.depth_bits == 10),
          "a VA surface must hold NV12 or P010. Convert it with vapostproc");
  return format.depth_bits == 8 ? VA_FOURCC_NV12 : VA_FOURCC_P010;
}

// A refusal is kept too, so that no frame pays for a route that has failed.
struct Attempt {
  std::vector<Plane> planes;
  std::string refusal;
};

Attempt attempt(Device& device, const Picture& picture, Route route) try {
  require(device.info().offers(route), "the driver of {} does not offer it", device.info().name);
  if (route == Route::egl_image) return {export_textures(device, picture)};
  return {route == Route::va_sharing ? share_planes(device, picture)
                                     : export_planes(device, picture, route)};
} catch (const Error& error) {
  return {.refusal = error.what()};
}

// What one frame holds. What was made from the surface goes before the surface's owner does.
struct Hold {
  std::shared_ptr<void> owner;
  std::shared_ptr<Surface> surface;
  std::shared_ptr<void> host_copy;
  std::vector<Plane> planes;
};

void attach(const std::shared_ptr<Hold>& hold, Frame& frame) {
  frame.owner = hold;
  frame.planes = hold->planes;
  for (Plane& plane : frame.planes) {
    if (plane.memory) plane.memory = {hold, plane.memory.get()};
  }
}

}  // namespace

struct Surface::Imports {
  struct Entry {
    std::weak_ptr<Engine> engine;
    Route route;
    Picture picture;
    Attempt result;
  };

  Attempt get(const std::shared_ptr<Engine>& engine, const Picture& picture, Route route) {
    const std::lock_guard lock(mutex);
    for (const Entry& entry : entries) {
      const bool same_engine =
          !entry.engine.owner_before(engine) && !engine.owner_before(entry.engine);
      if (same_engine && entry.route == route && entry.picture == picture) return entry.result;
    }
    std::erase_if(entries, [](const Entry& entry) { return entry.engine.expired(); });
    entries.push_back({engine, route, picture, attempt(engine->device(), picture, route)});
    return entries.back().result;
  }

  std::mutex mutex;
  std::vector<Entry> entries;
};

Surface::Surface(VADisplay display, VASurfaceID id)
    : display_(display), id_(id), imports_(std::make_unique<Imports>()) {}

Surface::~Surface() = default;

std::vector<Route> zero_copy_routes() {
  return {Route::va_sharing, Route::dma_buf_khr, Route::dma_buf_arm, Route::egl_image};
}

std::vector<Route> all_routes() {
  std::vector<Route> route_order = zero_copy_routes();
  route_order.push_back(Route::host_copy);
  return route_order;
}

Importer::Importer(std::shared_ptr<Engine> engine, std::vector<Route> route_order)
    : engine_(std::move(engine)),
      route_order_(std::move(route_order)),
      waits_(std::make_unique<DecoderWaits>()) {}

Importer::~Importer() = default;

Imported Importer::import(const std::shared_ptr<Surface>& surface, Frame& frame) {
  require(frame.size.width > 0 && frame.size.height > 0, "the frame is empty");
  const Picture picture{surface->display(), surface->id(), frame.size, fourcc_of(frame.format)};
  const auto hold = std::make_shared<Hold>(Hold{frame.owner, surface});

  std::string refusals;
  for (const Route route : route_order_) {
    if (route == Route::host_copy) {
      waits_->wait(picture.display, picture.surface);
      HostCopy copy = copy_planes(picture);
      hold->host_copy = std::move(copy.owner);
      hold->planes = std::move(copy.planes);
      attach(hold, frame);
      return {route, frame.planes[0].host.size() + frame.planes[1].host.size(), refusals};
    }
    // The other back end's routes are not worth a word among the refusals.
    if ((route == Route::egl_image) != (engine_->info().api == Api::gles)) continue;
    Attempt result = given_up_.contains(route) ? Attempt{.refusal = given_up_.at(route)}
                                               : surface->imports_->get(engine_, picture, route);
    if (result.refusal.empty()) {
      hold->planes = std::move(result.planes);
      attach(hold, frame);
      frame.ready =
          when_all({frame.ready, waits_->when_decoded(picture.display, picture.surface, hold)});
      return {route};
    }
    refusals +=
        fmt::format("{}{}: {}", refusals.empty() ? "" : "; ", route_name(route), result.refusal);
  }
  fail("the VA surface cannot be read without a copy ({})", refusals);
}

}  // namespace clnn::va
