#include "va_interop/routes.h"

#include <va/va_drmcommon.h>

#include <algorithm>

#include "clnn/sharing.hpp"
#include "engine/base/error.h"
#include "engine/base/file_descriptor.h"
#include "va_interop/host_image.h"
#include "va_interop/status.h"

namespace clnn::va {
namespace {

constexpr unsigned kPlaneCount = 2;
constexpr uint64_t kLinearModifier = 0;

std::string fourcc_name(unsigned fourcc) {
  std::string name;
  for (int shift = 0; shift < 32; shift += 8) name += static_cast<char>(fourcc >> shift);
  return name;
}

// The part of one plane that the picture covers.
struct Extent {
  int columns;
  int rows;
  int texel_bytes;

  size_t row_bytes() const { return size_t{1} * columns * texel_bytes; }
  size_t span_bytes(size_t pitch) const { return (rows - 1) * pitch + row_bytes(); }
};

Extent extent_of(const Picture& picture, unsigned plane) {
  const int sample_bytes = picture.fourcc == VA_FOURCC_P010 ? 2 : 1;
  if (plane == 0) return {picture.size.width, picture.size.height, sample_bytes};
  return {(picture.size.width + 1) / 2, (picture.size.height + 1) / 2, 2 * sample_bytes};
}

void require_inside(const Extent& extent, size_t offset, size_t pitch, size_t total_bytes) {
  require(pitch >= extent.row_bytes() && offset + extent.span_bytes(pitch) <= total_bytes,
          "{} rows of {} bytes do not fit the surface's {} bytes at offset {} and pitch {}",
          extent.rows, extent.row_bytes(), total_bytes, offset, pitch);
}

// A surface's dma-bufs, with a layer for each plane.
struct Exported : VADRMPRIMESurfaceDescriptor {
  explicit Exported(const Picture& picture) : VADRMPRIMESurfaceDescriptor() {
    check("vaExportSurfaceHandle",
          vaExportSurfaceHandle(picture.display, picture.surface,
                                VA_SURFACE_ATTRIB_MEM_TYPE_DRM_PRIME_2,
                                VA_EXPORT_SURFACE_READ_ONLY | VA_EXPORT_SURFACE_SEPARATE_LAYERS,
                                static_cast<VADRMPRIMESurfaceDescriptor*>(this)));
    for (const auto& object : std::span(objects, num_objects)) to_close.emplace_back(object.fd);
    require(fourcc == picture.fourcc, "the surface holds {}, not {}", fourcc_name(fourcc),
            fourcc_name(picture.fourcc));
  }

  std::vector<FileDescriptor> to_close;
};

}  // namespace

std::vector<Plane> share_planes(Device& device, const Picture& picture) {
  opencl::Sharing& sharing = opencl::Sharing::of(device);
  // Another display's id would name another picture, and the driver could not tell.
  require(sharing.parameters().va_display == picture.display,
          "the OpenCL context was not created for the surface's VA display");
  std::vector<Plane> planes;
  for (unsigned plane = 0; plane < kPlaneCount; ++plane) {
    std::shared_ptr<Memory> memory = sharing.share(opencl::VaPlane{picture.surface, plane});
    const ImageLayout image = memory->image().value();
    const Extent extent = extent_of(picture, plane);
    require(image.texel_bytes() == extent.texel_bytes, "the surface does not hold {}",
            fourcc_name(picture.fourcc));
    // Some drivers round the chroma of an odd size down; reads are clamped to the image.
    require(image.width >= (picture.size.width >> plane) &&
                image.height >= (picture.size.height >> plane),
            "the surface is smaller than the picture of {}x{}", picture.size.width,
            picture.size.height);
    planes.push_back({.memory = std::move(memory)});
  }
  return planes;
}

std::vector<Plane> export_textures(Device& device, const Picture& picture) {
  const Exported exported(picture);
  require(exported.num_layers == kPlaneCount, "the surface has {} layers, not 2",
          exported.num_layers);
  std::vector<Plane> planes;
  for (unsigned plane = 0; plane < kPlaneCount; ++plane) {
    const Extent extent = extent_of(picture, plane);
    const int channels = static_cast<int>(plane) + 1;
    gles::DmaBufImage image{{extent.columns, extent.rows, channels, extent.texel_bytes / channels}};
    const auto& layer = exported.layers[plane];
    for (unsigned i = 0; i < layer.num_planes; ++i) {
      require(layer.object_index[i] < exported.num_objects, "a plane lies in none of the dma-bufs");
      const auto& object = exported.objects[layer.object_index[i]];
      image.modifier = object.drm_format_modifier;
      image.parts.push_back({object.fd, layer.offset[i], layer.pitch[i]});
    }
    planes.push_back({.memory = gles::Sharing::of(device).share(image)});
  }
  return planes;
}

std::vector<Plane> export_planes(Device& device, const Picture& picture, Route route) {
  const Exported exported(picture);
  std::vector<std::shared_ptr<Memory>> memories;
  for (const auto& object : std::span(exported.objects, exported.num_objects)) {
    require(object.drm_format_modifier == kLinearModifier,
            "the surface is tiled or compressed (modifier {:#x}), and OpenCL imports only linear "
            "ones, unlike device=gles",
            object.drm_format_modifier);
    memories.push_back(
        opencl::Sharing::of(device).share(opencl::DmaBuf{object.fd, object.size, route}));
  }

  std::vector<Plane> planes;
  for (const auto& layer : std::span(exported.layers, exported.num_layers)) {
    for (unsigned i = 0; i < layer.num_planes; ++i) {
      require(layer.object_index[i] < memories.size(), "a plane lies in none of the dma-bufs");
      const std::shared_ptr<Memory>& memory = memories[layer.object_index[i]];
      require_inside(extent_of(picture, planes.size()), layer.offset[i], layer.pitch[i],
                     memory->size_bytes());
      planes.push_back({.memory = memory,
                        .offset_bytes = layer.offset[i],
                        .stride_bytes = static_cast<int>(layer.pitch[i])});
    }
  }
  require(planes.size() == kPlaneCount, "the surface has {} planes, not 2", planes.size());
  return planes;
}

// Not vaDeriveImage: that may map tiled or uncached memory.
HostCopy copy_planes(const Picture& picture) {
  const auto copy = std::make_shared<HostImage>(picture.display, picture.fourcc, picture.size);
  const VAImage& image = copy->image();
  check("vaGetImage", vaGetImage(picture.display, picture.surface, 0, 0, picture.size.width,
                                 picture.size.height, image.image_id));
  const std::span<const std::byte> bytes = copy->map();

  HostCopy result{.owner = copy};
  for (unsigned plane = 0; plane < kPlaneCount; ++plane) {
    const Extent extent = extent_of(picture, plane);
    const size_t pitch = image.pitches[plane];
    require_inside(extent, image.offsets[plane], pitch, bytes.size());
    result.planes.push_back({.host = bytes.subspan(image.offsets[plane], extent.span_bytes(pitch)),
                             .stride_bytes = static_cast<int>(pitch)});
  }
  return result;
}

}  // namespace clnn::va
