#pragma once

#include <va/va.h>

#include <memory>
#include <vector>

#include "clnn/frame.hpp"

// The ways from a surface to planes. Each throws Error with the reason why it does not apply.

namespace clnn::va {

// The picture that a surface is expected to hold. The surface itself may be larger.
struct Picture {
  VADisplay display = nullptr;
  VASurfaceID surface = VA_INVALID_SURFACE;
  Size size;
  unsigned fourcc = VA_FOURCC_NV12;

  bool operator==(const Picture&) const = default;
};

// Images over the surface. They serve any tiling.
std::vector<Plane> share_planes(Device& device, const Picture& picture);

// Buffers over the dma-bufs of a linear surface.
std::vector<Plane> export_planes(Device& device, const Picture& picture, Route route);

// GLES textures over its dma-bufs, in any layout that the driver knows.
std::vector<Plane> export_textures(Device& device, const Picture& picture);

struct HostCopy {
  std::vector<Plane> planes;
  std::shared_ptr<void> owner;  // Of the planes' bytes. Drop it before the display.
};

// Waits for the decoder, and has the driver copy the picture to the host.
HostCopy copy_planes(const Picture& picture);

}  // namespace clnn::va
