#include <fcntl.h>
#include <va/va_drm.h>

#include <cerrno>
#include <cstring>
#include <system_error>

#include "clnn/sharing.hpp"
#include "engine/base/file_descriptor.h"
#include "tools/clnn/trials/trial.h"
#include "va_interop/host_image.h"
#include "va_interop/importer.h"
#include "va_interop/status.h"

namespace clnn::trials {
namespace {

std::shared_ptr<void> open_display(const std::string& path) {
  const auto node = std::make_shared<FileDescriptor>(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!*node) {
    const std::string cause = std::generic_category().message(errno);
    throw Unavailable(fmt::format("cannot open {}: {}", path, cause));
  }
  VADisplay handle = vaGetDisplayDRM(node->get());
  if (handle == nullptr) throw Unavailable(fmt::format("{} is not a render node", path));
  std::shared_ptr<void> display(handle, [node](VADisplay open) { vaTerminate(open); });
  vaSetInfoCallback(handle, nullptr, nullptr);
  int major = 0;
  int minor = 0;
  if (vaInitialize(handle, &major, &minor) != VA_STATUS_SUCCESS) {
    throw Unavailable(fmt::format("no VA driver is installed for {}", path));
  }
  return display;
}

// Laid out as a decoder's would be, which usually means tiled.
std::shared_ptr<const VASurfaceID> make_surface(const std::shared_ptr<void>& display) {
  VASurfaceAttrib usage{VASurfaceAttribUsageHint,
                        VA_SURFACE_ATTRIB_SETTABLE,
                        {VAGenericValueTypeInteger, {.i = VA_SURFACE_ATTRIB_USAGE_HINT_DECODER}}};
  VASurfaceID id = VA_INVALID_SURFACE;
  va::check("vaCreateSurfaces",
            vaCreateSurfaces(display.get(), VA_RT_FORMAT_YUV420, Picture::kSize.width,
                             Picture::kSize.height, &id, 1, &usage, 1));
  return std::shared_ptr<VASurfaceID>(new VASurfaceID(id), [display](VASurfaceID* surface) {
    vaDestroySurfaces(display.get(), surface, 1);
    delete surface;
  });
}

void fill(VADisplay display, VASurfaceID surface, const Picture& picture) {
  const auto [width, height] = Picture::kSize;
  va::HostImage staging(display, VA_FOURCC_NV12, Picture::kSize);
  const VAImage& image = staging.image();
  const std::span<std::byte> bytes = staging.map();
  for (const int plane : {0, 1}) {
    for (size_t y = 0; std::cmp_less(y, Picture::rows(plane)); ++y) {
      std::memcpy(&bytes[image.offsets[plane] + y * image.pitches[plane]],
                  &picture.plane(plane)[y * Picture::kStrideBytes], width);
    }
  }
  staging.unmap();
  va::check("vaPutImage",
            vaPutImage(display, surface, image.image_id, 0, 0, width, height, 0, 0, width, height));
}

Delivery deliver(const DeviceInfo& device, const std::string& node, Route route,
                 const Picture& picture) {
  const std::shared_ptr<void> display = open_display(node);
  Delivery delivery{Engine::open_for_display(display.get(), display, std::to_string(device.index)),
                    Picture::blank()};
  if (route == Route::va_sharing &&
      opencl::Sharing::of(delivery.engine->device()).parameters().va_display == nullptr) {
    throw Unavailable("the render node belongs to another GPU");
  }
  const std::shared_ptr<const VASurfaceID> id = make_surface(display);
  fill(display.get(), *id, picture);
  delivery.frame.owner = std::const_pointer_cast<VASurfaceID>(id);

  const va::Imported imported =
      va::Importer(delivery.engine, {route, Route::host_copy})
          .import(std::make_shared<va::Surface>(display.get(), *id), delivery.frame);
  if (imported.route == route) return delivery;
  // Tiled surfaces are normal, and only VA sharing is meant to take them.
  if (route != Route::va_sharing) throw Unavailable(imported.why_copied);
  throw Error(imported.why_copied);
}

}  // namespace

std::vector<Trial> va_trials(const std::shared_ptr<Engine>& engine, const std::string& node) {
  std::vector<Trial> trials;
  for (const Route route : va::all_routes()) {
    trials.push_back({"VA surface on " + node, route, [=](const Picture& picture) {
                        return deliver(engine->info(), node, route, picture);
                      }});
  }
  return trials;
}

}  // namespace clnn::trials
