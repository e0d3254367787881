#include "gst/video/video_format.h"

#include <algorithm>
#include <string_view>

#include "engine/base/error.h"

namespace clnn::gst {
namespace {

int color_components(const GstVideoFormatInfo& format) {
  return GST_VIDEO_FORMAT_INFO_IS_GRAY(&format) ? 1 : 3;
}

bool is_supported(const GstVideoFormatInfo& format) {
  constexpr int irregular =
      GST_VIDEO_FORMAT_FLAG_COMPLEX | GST_VIDEO_FORMAT_FLAG_TILED | GST_VIDEO_FORMAT_FLAG_PALETTE;
  if (format.n_components == 0 || (format.flags & irregular)) return false;
  const guint depth = format.depth[0];
  const bool words = depth > 8 && depth <= 16 && GST_VIDEO_FORMAT_INFO_IS_LE(&format);
  if (depth != 8 && !words) return false;
  for (int i = 0; i < color_components(format); ++i) {
    if (format.depth[i] != depth || format.shift[i] != format.shift[0]) return false;
    if (format.pixel_stride[i] < (words ? 2 : 1)) return false;
    // Formats that pack several components into a word give them all the same place.
    for (int other = 0; other < i; ++other) {
      if (format.plane[i] == format.plane[other] && format.poffset[i] == format.poffset[other]) {
        return false;
      }
    }
  }
  return true;
}

ColorModel color_model(const GstVideoInfo& info) {
  if (GST_VIDEO_INFO_IS_GRAY(&info)) return ColorModel::grey;
  if (GST_VIDEO_INFO_IS_RGB(&info)) return ColorModel::rgb;
  switch (info.colorimetry.matrix) {
    case GST_VIDEO_COLOR_MATRIX_BT709:
    case GST_VIDEO_COLOR_MATRIX_SMPTE240M: return ColorModel::bt709;
    case GST_VIDEO_COLOR_MATRIX_BT2020: return ColorModel::bt2020;
    default: return ColorModel::bt601;
  }
}

bool read_info(const GstCaps* caps, GstVideoInfo& info) {
#if GST_CHECK_VERSION(1, 24, 0)
  if (gst_video_is_dma_drm_caps(caps)) {
    GstVideoInfoDmaDrm drm;
    if (!gst_video_info_dma_drm_from_caps(&drm, caps)) return false;
    drm.drm_modifier = 0;  // The format is the same in any layout, which only the import needs.
    return gst_video_info_dma_drm_to_video_info(&drm, &info);
  }
#endif
  return gst_video_info_from_caps(&info, caps);
}

// When the caps lack the matrix, GstVideoInfo also replaces their range and chroma site.
void keep_stated_sampling(const GstStructure* caps, GstVideoInfo& info) {
  const char* text = gst_structure_get_string(caps, "colorimetry");
  GstVideoColorimetry stated{};
  if (text && gst_video_colorimetry_from_string(&stated, text) &&
      stated.range != GST_VIDEO_COLOR_RANGE_UNKNOWN) {
    info.colorimetry.range = stated.range;
  }
  if (const char* site = gst_structure_get_string(caps, "chroma-site")) {
    info.chroma_site = gst_video_chroma_site_from_string(site);
  }
}

void require_within_limits(const GstStructure* caps) {
  Size size;
  gst_structure_get(caps, "width", G_TYPE_INT, &size.width, "height", G_TYPE_INT, &size.height,
                    nullptr);
  require(std::max(size.width, size.height) <= kMaxFrameSide &&
              int64_t{size.width} * size.height <= kMaxFramePixels,
          "A frame of {}x{} is past the limit of {} a side and {} million pixels. Scale it down.",
          size.width, size.height, kMaxFrameSide, kMaxFramePixels / 1'000'000);
}

}  // namespace

bool needs_unpacking(const GstVideoFormatInfo& format) {
  return !is_supported(format) && format.unpack_func != nullptr;
}

bool needs_unpacking(const GstVideoInfo& info) {
  return needs_unpacking(*info.finfo) || info.interlace_mode == GST_VIDEO_INTERLACE_MODE_ALTERNATE;
}

const std::vector<GstVideoFormat>& supported_formats() {
  static const std::vector<GstVideoFormat> formats = [] {
    guint count = 0;
    const GstVideoFormat* all = gst_video_formats_raw(&count);
    std::vector<GstVideoFormat> kept(all, all + count);
    std::erase_if(kept, [](auto each) { return !is_supported(*gst_video_format_get_info(each)); });
    // Sources take the first that they can make, and the oldest formats are the common ones.
    std::ranges::sort(kept);
    return kept;
  }();
  return formats;
}

Ref<GstCaps> supported_caps(const char* feature, const std::vector<GstVideoFormat>& formats) {
  return adopt(gst_video_make_raw_caps_with_features(
      formats.data(), formats.size(), feature ? gst_caps_features_from_string(feature) : nullptr));
}

Ref<GstCaps> linear_dma_buf_caps() {
  Ref<GstCaps> plain = supported_caps("memory:DMABuf");
#if GST_CHECK_VERSION(1, 24, 0)
  std::string names;  // With no modifier after it, a name means the linear layout.
  for (const GstVideoFormat format : supported_formats()) {
    if (const guint32 fourcc = gst_video_dma_drm_fourcc_from_format(format)) {
      const OwnedString name(gst_video_dma_drm_fourcc_to_string(fourcc, 0));
      names += fmt::format(R"({}"{}")", names.empty() ? "" : ",", name.get());
    }
  }
  const std::string drm =
      fmt::format("{}, drm-format=(string){{{}}}", GST_VIDEO_DMA_DRM_CAPS_MAKE, names);
  return adopt(gst_caps_merge(gst_caps_from_string(drm.c_str()), plain.release()));
#else
  return plain;
#endif
}

bool has_feature(const GstCaps* caps, const char* feature) {
  return gst_caps_features_contains(gst_caps_get_features(caps, 0), feature);
}

// Caps that have any feature leave that of system memory out.
bool in_system_memory(const GstCaps* caps) {
  const GstCapsFeatures* features = gst_caps_get_features(caps, 0);
  return has_feature(caps, GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY) ||
         (gst_caps_features_get_size(features) == 1 &&
          has_feature(caps, GST_CAPS_FEATURE_FORMAT_INTERLACED));
}

GstVideoInfo parse_video_caps(const GstCaps* caps) {
  GstVideoInfo info;
  const auto is_readable = [&] {
    return needs_unpacking(info) ? in_system_memory(caps) : is_supported(*info.finfo);
  };
  if (gst_caps_is_fixed(caps)) require_within_limits(gst_caps_get_structure(caps, 0));
  if (!gst_caps_is_fixed(caps) || !read_info(caps, info) || !is_readable()) {
    fail("The video format is not supported: {}. Put videoconvert in front of this element.",
         OwnedString(gst_caps_to_string(caps)).get());
  }
  require(info.interlace_mode != GST_VIDEO_INTERLACE_MODE_FIELDS,
          "interlace-mode=fields is not supported. Use interleaved or alternate.");
  if (GST_VIDEO_INFO_IS_YUV(&info)) keep_stated_sampling(gst_caps_get_structure(caps, 0), info);
  return info;
}

int component_offset_bytes(const GstVideoFormatInfo& format, int component) {
  if (format.format == GST_VIDEO_FORMAT_VYUY) return std::array{1, 2, 0}.at(component);
  const auto offset = static_cast<int>(format.poffset[component]);
  return format.depth[component] > 8 && offset == 1 ? 2 : offset;
}

PixelFormat pixel_format(const GstVideoInfo& info) {
  const GstVideoFormatInfo& format = *info.finfo;
  require(is_supported(format), "The video format {} is not supported here", format.name);
  const GstVideoColorRange range = info.colorimetry.range;
  PixelFormat result{.depth_bits = static_cast<int>(format.depth[0]),
                     .shift_bits = static_cast<int>(format.shift[0]),
                     .color_model = color_model(info),
                     .full_range = GST_VIDEO_INFO_IS_YUV(&info)
                                       ? range == GST_VIDEO_COLOR_RANGE_0_255
                                       : range != GST_VIDEO_COLOR_RANGE_16_235,
                     .chroma_cosited_x = (info.chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED) != 0,
                     .chroma_cosited_y = (info.chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED) != 0};
  for (int i = 0; i < 3; ++i) {
    const int source = i < color_components(format) ? i : 0;
    result.components[i] = {.plane = static_cast<int>(format.plane[source]),
                            .offset_bytes = component_offset_bytes(format, source),
                            .step_bytes = format.pixel_stride[source],
                            .x_shift = static_cast<int>(format.w_sub[source]),
                            .y_shift = static_cast<int>(format.h_sub[source])};
  }
  return result;
}

std::optional<ImageLayout> plane_as_image(const GstVideoInfo& info, int plane) {
  std::array<int, GST_VIDEO_MAX_COMPONENTS> components{};
  gst_video_format_info_component(info.finfo, plane, components.data());
  const int first = components[0];
  const int texel_bytes = GST_VIDEO_INFO_COMP_PSTRIDE(&info, first);
  for (const int other : components) {
    if (other >= 0 && GST_VIDEO_INFO_COMP_PSTRIDE(&info, other) != texel_bytes) return {};
  }
  const int sample_bytes = GST_VIDEO_INFO_COMP_DEPTH(&info, first) > 8 ? 2 : 1;
  return ImageLayout{GST_VIDEO_INFO_COMP_WIDTH(&info, first),
                     GST_VIDEO_INFO_COMP_HEIGHT(&info, first), texel_bytes / sample_bytes,
                     sample_bytes};
}

Orientation parse_orientation(const char* tag) {
  std::string_view text = tag;
  const bool mirrored = text.starts_with("flip-");
  if (mirrored) text.remove_prefix(std::string_view("flip-").size());
  for (int turns = 0; turns < 4; ++turns) {
    if (text == fmt::format("rotate-{}", 90 * turns)) return {mirrored, turns};
  }
  return {};
}

std::string orientation_tag(Orientation orientation) {
  return fmt::format("{}rotate-{}", orientation.mirrored ? "flip-" : "",
                     90 * orientation.quarter_turns);
}

VisibleArea visible_area(GstBuffer* buffer, const GstVideoInfo& info) {
  const Rect whole{0, 0, info.width, info.height};
  VisibleArea area{{info.width, info.height}, whole, whole};
  if (const GstVideoMeta* meta = gst_buffer_get_video_meta(buffer)) {
    area.stored = {static_cast<int>(meta->width), static_cast<int>(meta->height)};
    require(area.stored.width >= info.width && area.stored.height >= info.height,
            "A buffer holds {}x{} pixels, but its caps say {}x{}", meta->width, meta->height,
            info.width, info.height);
  }
  const GstVideoCropMeta* crop = gst_buffer_get_video_crop_meta(buffer);
  if (!crop || crop->width == 0 || crop->height == 0) return area;

  require(int64_t{crop->x} + crop->width <= area.stored.width &&
              int64_t{crop->y} + crop->height <= area.stored.height,
          "A buffer's crop of {}x{} at ({}, {}) lies outside its {}x{} pixels", crop->width,
          crop->height, crop->x, crop->y, area.stored.width, area.stored.height);
  area.shown = {static_cast<int>(crop->x), static_cast<int>(crop->y),
                std::min(static_cast<int>(crop->width), info.width),
                std::min(static_cast<int>(crop->height), info.height)};
  // Caps give the size after the crop as a rule, but some producers give the size before it.
  area.picture.x = std::min(area.shown.x, area.stored.width - info.width);
  area.picture.y = std::min(area.shown.y, area.stored.height - info.height);
  return area;
}

}  // namespace clnn::gst
