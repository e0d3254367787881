// The functions that libva calls in a driver.

#include <va/va_backend.h>
#include <va/va_backend_vpp.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "tests/rig/va_surface.h"

namespace rig {
namespace {

constexpr int kLargestSide = 8192;
constexpr unsigned kRenderFormats = VA_RT_FORMAT_YUV420 | VA_RT_FORMAT_YUV420_10;
constexpr std::array kProfiles{VAProfileNone, VAProfileH264ConstrainedBaseline, VAProfileH264Main,
                               VAProfileH264High};
constexpr std::array kImageFormats{VAImageFormat{VA_FOURCC_NV12, VA_LSB_FIRST, 12},
                                   VAImageFormat{VA_FOURCC_P010, VA_LSB_FIRST, 24}};

struct Context {
  VAProfile profile;
  VASurfaceID target = VA_INVALID_SURFACE;
};

// One display's objects, other than surfaces.
struct Display {
  VADisplay handle;
  std::map<VAConfigID, VAProfile> configs;
  std::map<VAContextID, Context> contexts;
  std::map<VABufferID, std::vector<std::byte>> buffers;
  std::map<VAImageID, VAImage> images;

  Surface& surface(VASurfaceID id) const {
    Surface& found = va_state().surfaces.at(id);
    if (found.display != handle) throw std::out_of_range("another display's surface");
    return found;
  }
};

// The lowest free id, so that ids are reused as eagerly as they may be.
template <typename Map, typename... Arguments>
unsigned add(Map& objects, Arguments&&... arguments) {
  unsigned id = 1;
  while (objects.contains(id)) ++id;
  objects.try_emplace(id, std::forward<Arguments>(arguments)...);
  return id;
}

// Makes an entry point of a function that takes the Display, and throws for an unknown id.
template <auto function>
constexpr auto entry = [](VADriverContextP context, auto... arguments) -> VAStatus {
  const std::lock_guard lock(va_state().mutex);
  try {
    function(*static_cast<Display*>(context->pDriverData), arguments...);
    return VA_STATUS_SUCCESS;
  } catch (const std::out_of_range&) {
    return VA_STATUS_ERROR_INVALID_SURFACE;
  } catch (const std::exception&) {
    return VA_STATUS_ERROR_INVALID_PARAMETER;
  }
};

void expect(bool condition) {
  if (!condition) throw std::invalid_argument("unsupported");
}

VAEntrypoint entrypoint_of(VAProfile profile) {
  return profile == VAProfileNone ? VAEntrypointVideoProc : VAEntrypointVLD;
}

void query_profiles(Display&, VAProfile* list, int* count) {
  *count = static_cast<int>(std::ranges::copy(kProfiles, list).out - list);
}

void query_entrypoints(Display&, VAProfile profile, VAEntrypoint* list, int* count) {
  *list = entrypoint_of(profile);
  *count = 1;
}

void get_config_attributes(Display&, VAProfile profile, VAEntrypoint, VAConfigAttrib* list,
                           int count) {
  for (VAConfigAttrib& attribute : std::span(list, count)) {
    switch (attribute.type) {
      case VAConfigAttribRTFormat:
        attribute.value = profile == VAProfileNone ? kRenderFormats : VA_RT_FORMAT_YUV420;
        break;
      case VAConfigAttribMaxPictureWidth:
      case VAConfigAttribMaxPictureHeight: attribute.value = kLargestSide; break;
      default: attribute.value = VA_ATTRIB_NOT_SUPPORTED;
    }
  }
}

void create_config(Display& display, VAProfile profile, VAEntrypoint entrypoint, VAConfigAttrib*,
                   int, VAConfigID* id) {
  expect(entrypoint == entrypoint_of(profile));
  *id = add(display.configs, profile);
}

void destroy_config(Display& display, VAConfigID id) { display.configs.erase(id); }

void query_config(Display& display, VAConfigID id, VAProfile* profile, VAEntrypoint* entrypoint,
                  VAConfigAttrib* list, int* count) {
  *profile = display.configs.at(id);
  *entrypoint = entrypoint_of(*profile);
  *list = {VAConfigAttribRTFormat};
  *count = 1;
  get_config_attributes(display, *profile, *entrypoint, list, 1);
}

void query_surface_attributes(Display& display, VAConfigID id, VASurfaceAttrib* list,
                              unsigned* count) {
  std::vector<std::pair<VASurfaceAttribType, int>> values{
      {VASurfaceAttribPixelFormat, VA_FOURCC_NV12},
      {VASurfaceAttribMinWidth, 1},
      {VASurfaceAttribMinHeight, 1},
      {VASurfaceAttribMaxWidth, kLargestSide},
      {VASurfaceAttribMaxHeight, kLargestSide},
      {VASurfaceAttribMemoryType,
       VA_SURFACE_ATTRIB_MEM_TYPE_VA | VA_SURFACE_ATTRIB_MEM_TYPE_DRM_PRIME_2}};
  if (display.configs.at(id) == VAProfileNone) {
    values.emplace_back(VASurfaceAttribPixelFormat, VA_FOURCC_P010);
  }
  *count = values.size();
  if (list == nullptr) return;
  for (const auto& [type, value] : values) {
    *list++ = {type, VA_SURFACE_ATTRIB_GETTABLE, {VAGenericValueTypeInteger, {.i = value}}};
  }
}

void create_surfaces(Display& display, unsigned format, unsigned width, unsigned height,
                     VASurfaceID* ids, unsigned count, VASurfaceAttrib* attributes,
                     unsigned attribute_count) {
  expect((format & kRenderFormats) != 0 && width <= kLargestSide && height <= kLargestSide);
  for (const VASurfaceAttrib& attribute : std::span(attributes, attribute_count)) {
    const int value = attribute.value.value.i;
    if (attribute.type == VASurfaceAttribMemoryType) expect(value == VA_SURFACE_ATTRIB_MEM_TYPE_VA);
    if (attribute.type == VASurfaceAttribPixelFormat) {
      expect(value == VA_FOURCC_NV12 || value == VA_FOURCC_P010);
    }
  }
  const unsigned fourcc = format == VA_RT_FORMAT_YUV420_10 ? VA_FOURCC_P010 : VA_FOURCC_NV12;
  for (VASurfaceID& id : std::span(ids, count)) {
    id = add(va_state().surfaces, display.handle, fourcc, width, height, va_state().layout);
    ++va_state().counts.surfaces_created;
  }
}

void destroy_surfaces(Display& display, VASurfaceID* ids, int count) {
  for (const VASurfaceID id : std::span(ids, count)) {
    if (display.surface(id).opencl_images > 0) {
      report_violation("a surface was destroyed under an OpenCL image");
    }
    va_state().surfaces.erase(id);
  }
}

void sync_surface(Display& display, VASurfaceID id) { display.surface(id).finish(); }

VAStatus sync_and_report(VADriverContextP context, VASurfaceID id) {
  const std::lock_guard lock(va_state().mutex);
  const VAStatus status = entry<sync_surface>(context, id);
  return status == VA_STATUS_SUCCESS ? va_state().surfaces.at(id).sync_status : status;
}

void query_surface_status(Display& display, VASurfaceID id, VASurfaceStatus* status) {
  sync_surface(display, id);
  *status = VASurfaceReady;
}

void export_surface(Display& display, VASurfaceID id, uint32_t type, uint32_t flags, void* out) {
  expect(type == VA_SURFACE_ATTRIB_MEM_TYPE_DRM_PRIME_2);
  Surface& surface = display.surface(id);
  surface.writes_at_once |= (flags & VA_EXPORT_SURFACE_WRITE_ONLY) != 0;
  *static_cast<VADRMPRIMESurfaceDescriptor*>(out) =
      surface.export_descriptors((flags & VA_EXPORT_SURFACE_SEPARATE_LAYERS) != 0);
  ++va_state().counts.exports;
}

void create_buffer(Display& display, VAContextID, VABufferType, unsigned size, unsigned count,
                   void* data, VABufferID* id) {
  *id = add(display.buffers, size_t{size} * count);
  if (data != nullptr) std::memcpy(display.buffers.at(*id).data(), data, size_t{size} * count);
}

void map_buffer(Display& display, VABufferID id, void** data) {
  *data = display.buffers.at(id).data();
}

void destroy_buffer(Display& display, VABufferID id) { display.buffers.erase(id); }

void query_image_formats(Display&, VAImageFormat* list, int* count) {
  *count = static_cast<int>(std::ranges::copy(kImageFormats, list).out - list);
}

void create_image(Display& display, VAImageFormat* format, int width, int height, VAImage* image) {
  expect(format->fourcc == VA_FOURCC_NV12 || format->fourcc == VA_FOURCC_P010);
  const uint32_t pitch = (width / 32 + 1) * (format->fourcc == VA_FOURCC_P010 ? 64 : 32);
  const uint32_t luma_bytes = pitch * (height + height % 2);
  const VAImageID id = add(display.images);
  *image = {.image_id = id,
            .format = *format,
            .buf = add(display.buffers, luma_bytes * 3 / 2),
            .width = static_cast<uint16_t>(width),
            .height = static_cast<uint16_t>(height),
            .data_size = luma_bytes * 3 / 2,
            .num_planes = 2,
            .pitches = {pitch, pitch},
            .offsets = {0, luma_bytes}};
  display.images.at(id) = *image;
  ++va_state().counts.images;
}

void destroy_image(Display& display, VAImageID id) {
  display.buffers.erase(display.images.at(id).buf);
  display.images.erase(id);
  --va_state().counts.images;
}

// Calls copy(in the surface, in the image, bytes) for each row, and returns the surface's pixels.
template <typename Copy>
Pixels transfer(Display& display, VASurfaceID surface_id, VAImageID image_id, const Copy& copy) {
  Surface& surface = display.surface(surface_id);
  const VAImage& image = display.images.at(image_id);
  surface.finish();
  Pixels pixels = surface.load();
  expect(image.format.fourcc == pixels.fourcc && image.width <= pixels.width &&
         image.height <= pixels.height);
  const Pixels area(pixels.fourcc, image.width, image.height);
  std::byte* const data = display.buffers.at(image.buf).data();
  for (unsigned plane : {0, 1}) {
    for (int y = 0; y < area.rows(plane); ++y) {
      copy(&pixels.planes[plane][y * pixels.row_bytes(plane)],
           data + image.offsets[plane] + size_t{image.pitches[plane]} * y, area.row_bytes(plane));
    }
  }
  return pixels;
}

void get_image(Display& display, VASurfaceID surface, int x, int y, unsigned, unsigned,
               VAImageID image) {
  expect(x == 0 && y == 0);
  transfer(display, surface, image, [](std::byte* stored, std::byte* mapped, size_t bytes) {
    std::memcpy(mapped, stored, bytes);
  });
  ++va_state().counts.cpu_reads;
}

void put_image(Display& display, VASurfaceID surface, VAImageID image, int x, int y, unsigned,
               unsigned, int to_x, int to_y, unsigned, unsigned) {
  expect(x == 0 && y == 0 && to_x == 0 && to_y == 0);
  display.surface(surface).start_writing(
      transfer(display, surface, image, [](std::byte* stored, std::byte* mapped, size_t bytes) {
        std::memcpy(stored, mapped, bytes);
      }));
  ++va_state().counts.cpu_writes;
}

void create_context(Display& display, VAConfigID config, int, int, int, VASurfaceID*, int,
                    VAContextID* id) {
  *id = add(display.contexts, Context{display.configs.at(config)});
}

void destroy_context(Display& display, VAContextID id) { display.contexts.erase(id); }

void begin_picture(Display& display, VAContextID context, VASurfaceID target) {
  display.contexts.at(context).target = target;
}

VARectangle area_of(const VARectangle* given, const Surface& surface) {
  if (given != nullptr) return *given;
  return {0, 0, static_cast<uint16_t>(surface.width), static_cast<uint16_t>(surface.height)};
}

// The video processor: nearest-neighbour scaling.
void render_picture(Display& display, VAContextID id, VABufferID* buffers, int count) {
  const Context& context = display.contexts.at(id);
  if (context.profile != VAProfileNone || count == 0) return;
  const auto& job =
      *reinterpret_cast<const VAProcPipelineParameterBuffer*>(display.buffers.at(*buffers).data());
  Surface& source = display.surface(job.surface);
  Surface& target = display.surface(context.target);
  const VARectangle from = area_of(job.surface_region, source);
  const VARectangle to = area_of(job.output_region, target);
  source.finish();
  const Pixels input = source.load();
  Pixels output = target.blank();
  output.paint(
      [&](int channel, int x, int y) {
        const int shift = std::min(channel, 1);
        return input.sample(channel, (from.x >> shift) + x * from.width / to.width,
                            (from.y >> shift) + y * from.height / to.height);
      },
      to);
  target.start_writing(std::move(output));
}

void end_picture(Display& display, VAContextID id) {
  const Context& context = display.contexts.at(id);
  if (context.profile != VAProfileNone) decode_into(context.target, va_state().decoded_picture);
}

void query_filters(Display&, VAContextID, VAProcFilterType*, unsigned* count) { *count = 0; }

VAStatus terminate(VADriverContextP context) {
  delete static_cast<Display*>(context->pDriverData);
  return VA_STATUS_SUCCESS;
}

void fill(VADriverVTable& table) {
  table.vaTerminate = terminate;
  table.vaQueryConfigProfiles = entry<query_profiles>;
  table.vaQueryConfigEntrypoints = entry<query_entrypoints>;
  table.vaGetConfigAttributes = entry<get_config_attributes>;
  table.vaCreateConfig = entry<create_config>;
  table.vaDestroyConfig = entry<destroy_config>;
  table.vaQueryConfigAttributes = entry<query_config>;
  table.vaQuerySurfaceAttributes = entry<query_surface_attributes>;
  table.vaCreateSurfaces2 = entry<create_surfaces>;
  table.vaDestroySurfaces = entry<destroy_surfaces>;
  table.vaSyncSurface = sync_and_report;
  table.vaQuerySurfaceStatus = entry<query_surface_status>;
  table.vaExportSurfaceHandle = entry<export_surface>;
  table.vaCreateBuffer = entry<create_buffer>;
  table.vaMapBuffer = entry<map_buffer>;
  table.vaUnmapBuffer = [](auto...) -> VAStatus { return VA_STATUS_SUCCESS; };
  table.vaDestroyBuffer = entry<destroy_buffer>;
  table.vaQueryImageFormats = entry<query_image_formats>;
  table.vaCreateImage = entry<create_image>;
  table.vaDestroyImage = entry<destroy_image>;
  table.vaGetImage = entry<get_image>;
  table.vaPutImage = entry<put_image>;
  table.vaCreateContext = entry<create_context>;
  table.vaDestroyContext = entry<destroy_context>;
  table.vaBeginPicture = entry<begin_picture>;
  table.vaRenderPicture = entry<render_picture>;
  table.vaEndPicture = entry<end_picture>;

  // libva insists on these. Without vaDeriveImage, every access by the CPU is counted above.
  const auto refuse = [](auto&... functions) {
    ((functions = [](auto...) -> VAStatus { return VA_STATUS_ERROR_UNIMPLEMENTED; }), ...);
  };
  refuse(table.vaDeriveImage, table.vaCreateSurfaces, table.vaBufferSetNumElements,
         table.vaPutSurface, table.vaSetImagePalette, table.vaQuerySubpictureFormats,
         table.vaCreateSubpicture, table.vaDestroySubpicture, table.vaSetSubpictureImage,
         table.vaSetSubpictureChromakey, table.vaSetSubpictureGlobalAlpha,
         table.vaAssociateSubpicture, table.vaDeassociateSubpicture, table.vaQueryDisplayAttributes,
         table.vaGetDisplayAttributes, table.vaSetDisplayAttributes);
}

}  // namespace
}  // namespace rig

// libva looks for its own version's name first, and for this one last.
extern "C" VAStatus __vaDriverInit_1_0(VADriverContextP context) {
  context->pDriverData = new rig::Display{context->pDisplayContext};
  context->version_major = VA_MAJOR_VERSION;
  context->version_minor = VA_MINOR_VERSION;
  context->max_profiles = rig::kProfiles.size();
  context->max_entrypoints = 1;
  context->max_attributes = VAConfigAttribTypeMax;
  context->max_image_formats = rig::kImageFormats.size();
  context->max_subpic_formats = 1;
  context->max_display_attributes = 1;
  context->str_vendor = "clnn's software driver for tests";
  rig::fill(*context->vtable);

  VADriverVTableVPP& processor = *context->vtable_vpp;
  processor.vaQueryVideoProcFilters = rig::entry<rig::query_filters>;
  processor.vaQueryVideoProcFilterCaps = [](auto...) -> VAStatus {
    return VA_STATUS_ERROR_UNSUPPORTED_FILTER;
  };
  processor.vaQueryVideoProcPipelineCaps = [](auto...) -> VAStatus { return VA_STATUS_SUCCESS; };
  return VA_STATUS_SUCCESS;
}
