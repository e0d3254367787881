#include "gst/video/unpacked_frame.h"

#include <span>

#include "engine/base/error.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

using Mapping = Owned<GstVideoFrame, gst_video_frame_unmap>;

Mapping map(GstVideoFrame& frame, GstBuffer* buffer, const GstVideoInfo& info, GstMapFlags access) {
  require(gst_video_frame_map(&frame, &info, buffer, access),
          "A buffer of {} bytes cannot be mapped as a {}x{} {} picture",
          gst_buffer_get_size(buffer), info.width, info.height, GST_VIDEO_INFO_NAME(&info));
  if (info.interlace_mode == GST_VIDEO_INTERLACE_MODE_ALTERNATE) {
    frame.info.height = GST_VIDEO_INFO_FIELD_HEIGHT(&frame.info);
    frame.info.interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
    frame.flags = GST_VIDEO_FRAME_FLAG_NONE;
  }
  return Mapping(&frame);
}

// With no filter and no dither, a pixel that nobody changed comes back as it was.
void convert(GstBuffer* from, const GstVideoInfo& from_info, GstBuffer* to,
             const GstVideoInfo& to_info) {
  GstVideoFrame source;
  GstVideoFrame target;
  const Mapping reading = map(source, from, from_info, GST_MAP_READ);
  const Mapping writing = map(target, to, to_info, GST_MAP_READWRITE);
  const Owned<GstVideoConverter, gst_video_converter_free> converter(gst_video_converter_new(
      &source.info, &target.info,
      gst_structure_new(
          "options", GST_VIDEO_CONVERTER_OPT_DITHER_METHOD, GST_TYPE_VIDEO_DITHER_METHOD,
          GST_VIDEO_DITHER_NONE, GST_VIDEO_CONVERTER_OPT_CHROMA_MODE, GST_TYPE_VIDEO_CHROMA_MODE,
          GST_VIDEO_CHROMA_MODE_NONE, GST_VIDEO_CONVERTER_OPT_RESAMPLER_METHOD,
          GST_TYPE_VIDEO_RESAMPLER_METHOD, GST_VIDEO_RESAMPLER_METHOD_NEAREST, nullptr)));
  require(converter != nullptr, "GStreamer cannot convert {} to {}",
          GST_VIDEO_INFO_NAME(&from_info), GST_VIDEO_INFO_NAME(&to_info));
  gst_video_converter_frame(converter.get(), &source, &target);
}

}  // namespace

Ref<GstCaps> with_unpackable(Ref<GstCaps> caps) {
  guint count = 0;
  const GstVideoFormat* all = gst_video_formats_raw(&count);
  std::vector<GstVideoFormat> formats;
  for (const GstVideoFormat format : std::span(all, count)) {
    if (needs_unpacking(*gst_video_format_get_info(format))) formats.push_back(format);
  }
  const auto fields = supported_caps(GST_CAPS_FEATURE_FORMAT_INTERLACED, {all, all + count});
  gst_caps_set_simple(fields.get(), "interlace-mode", G_TYPE_STRING, "alternate", nullptr);
  caps = adopt(gst_caps_merge(caps.release(), supported_caps(nullptr, formats).release()));
  return adopt(gst_caps_merge(caps.release(), gst_caps_ref(fields.get())));
}

GstVideoFormat unpacked_format(const GstVideoInfo& info) {
  return GST_VIDEO_INFO_IS_GRAY(&info) ? GST_VIDEO_FORMAT_GRAY16_LE : info.finfo->unpack_format;
}

UnpackedFrame::UnpackedFrame(GstBuffer* source, const GstVideoInfo& source_info)
    : source_info_(source_info) {
  const Size stored = visible_area(source, source_info).stored;
  const GstVideoFormat format = unpacked_format(source_info);
  const GstVideoInterlaceMode mode =
      source_info.interlace_mode == GST_VIDEO_INTERLACE_MODE_ALTERNATE
          ? GST_VIDEO_INTERLACE_MODE_PROGRESSIVE
          : source_info.interlace_mode;
  require(gst_video_info_set_interlaced_format(&info_, format, mode, stored.width, stored.height),
          "A frame of {}x{} is too large to unpack", stored.width, stored.height);
  info_.colorimetry = source_info.colorimetry;
  info_.fps_n = source_info.fps_n;
  info_.fps_d = source_info.fps_d;
  buffer_ = adopt(gst_buffer_new_allocate(nullptr, info_.size, nullptr));
  convert(source, source_info, buffer(), info_);
}

void UnpackedFrame::pack_into(GstBuffer* source) const {
  convert(buffer(), info_, source, source_info_);
}

}  // namespace clnn::gst
