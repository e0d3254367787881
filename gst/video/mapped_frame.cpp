#include "gst/video/mapped_frame.h"

#include <algorithm>
#include <array>

#include "engine/base/error.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

// GStreamer maps no frame whose metadata says DMA_DRM, even a linear one. Null for other frames.
Ref<GstBuffer> with_plain_format(GstBuffer* buffer, const GstVideoInfo& info) {
  const GstVideoMeta* meta = gst_buffer_get_video_meta(buffer);
  if (!meta || g_strcmp0(gst_video_format_to_string(meta->format), "DMA_DRM") != 0) return {};
  auto alias = adopt(gst_buffer_copy(buffer));
  gst_buffer_get_video_meta(alias.get())->format = GST_VIDEO_INFO_FORMAT(&info);
  gst_buffer_add_parent_buffer_meta(alias.get(), buffer);  // Keeps it out of its pool.
  return alias;
}

}  // namespace

size_t plane_extent_bytes(const GstVideoInfo& info, int plane, int stride_bytes) {
  size_t extent = 0;
  for (guint i = 0; i < GST_VIDEO_INFO_N_COMPONENTS(&info); ++i) {
    if (static_cast<int>(GST_VIDEO_INFO_COMP_PLANE(&info, i)) != plane) continue;
    const size_t last_row = GST_VIDEO_INFO_COMP_HEIGHT(&info, i) - 1;
    const size_t last_column = GST_VIDEO_INFO_COMP_WIDTH(&info, i) - 1;
    extent = std::max(extent, last_row * stride_bytes +
                                  last_column * GST_VIDEO_INFO_COMP_PSTRIDE(&info, i) +
                                  component_offset_bytes(*info.finfo, static_cast<int>(i)) +
                                  (GST_VIDEO_INFO_COMP_DEPTH(&info, i) > 8 ? 2 : 1));
  }
  return extent;
}

MappedFrame::MappedFrame(GstBuffer* buffer, const GstVideoInfo& info, GstMapFlags access) {
  const Ref<GstBuffer> relabelled = with_plain_format(buffer, info);
  if (relabelled) buffer = relabelled.get();
  const bool mapped = gst_video_frame_map(&frame_, &info, buffer, access);
  if (mapped && planes_fit()) return;
  if (mapped) gst_video_frame_unmap(&frame_);
  fail("A buffer of {} bytes cannot be mapped as a {}x{} {} picture", gst_buffer_get_size(buffer),
       info.width, info.height, GST_VIDEO_INFO_NAME(&info));
}

MappedFrame::~MappedFrame() { gst_video_frame_unmap(&frame_); }

std::span<std::byte> MappedFrame::plane(int index) const {
  return {static_cast<std::byte*>(frame_.data[index]),
          plane_extent_bytes(frame_.info, index, stride_bytes(index))};
}

// gst_video_frame_copy() drops the last chroma sample of a packed row of odd width.
void MappedFrame::copy_from(const MappedFrame& source, int left, int top) {
  for (int i = 0; i < plane_count(); ++i) {
    const size_t row_bytes = plane_extent_bytes(info(), i, 0);
    const std::span<std::byte> to = plane(i);
    std::array<int, GST_VIDEO_MAX_COMPONENTS> components{};
    const GstVideoFormatInfo* format = info().finfo;
    gst_video_format_info_component(format, i, components.data());
    const int first = components[0];
    const std::byte* from = source.plane(i).data() +
                            ptrdiff_t{top >> format->h_sub[first]} * source.stride_bytes(i) +
                            ptrdiff_t{left >> format->w_sub[first]} * format->pixel_stride[first];
    for (size_t at = 0; at < to.size(); at += stride_bytes(i), from += source.stride_bytes(i)) {
      std::copy_n(from, std::min(row_bytes, to.size() - at), &to[at]);
    }
  }
}

// GStreamer checks the size of a buffer only if it has no GstVideoMeta.
bool MappedFrame::planes_fit() const {
  if (!frame_.meta) return true;
  for (int i = 0; i < plane_count(); ++i) {
    if (stride_bytes(i) <= 0) return false;
    const GstMapInfo& map = frame_.map[i];
    const auto* end = reinterpret_cast<const std::byte*>(map.data) + map.size;
    if (map.data && std::cmp_greater(plane(i).size(), end - plane(i).data())) return false;
  }
  return true;
}

}  // namespace clnn::gst
