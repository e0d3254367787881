#include "tests/gst/rig/pictures.h"

#include <cairo.h>

#include "engine/base/error.h"

namespace clnn::gst::test {
namespace {

void convert(GstBuffer* from, const GstVideoInfo& from_info, GstBuffer* to,
             const GstVideoInfo& to_info) {
  GstVideoFrame source;
  GstVideoFrame target;
  require(gst_video_frame_map(&source, &from_info, from, GST_MAP_READ) &&
              gst_video_frame_map(&target, &to_info, to, GST_MAP_WRITE),
          "Cannot map a test picture");
  target.info.fps_n = source.info.fps_n;
  // Quantising to the format's depth keeps the converter off its fast paths, some of which ignore
  // the range. Chroma is not filtered, so that thin lines keep their colour.
  GstStructure* options = gst_structure_new(
      "options", GST_VIDEO_CONVERTER_OPT_DITHER_METHOD, GST_TYPE_VIDEO_DITHER_METHOD,
      GST_VIDEO_DITHER_NONE, GST_VIDEO_CONVERTER_OPT_DITHER_QUANTIZATION, G_TYPE_UINT, 2,
      GST_VIDEO_CONVERTER_OPT_CHROMA_MODE, GST_TYPE_VIDEO_CHROMA_MODE, GST_VIDEO_CHROMA_MODE_NONE,
      nullptr);
  const Owned<GstVideoConverter, gst_video_converter_free> converter(
      gst_video_converter_new(&source.info, &target.info, options));
  gst_video_converter_frame(converter.get(), &source, &target);
  gst_video_frame_unmap(&source);
  gst_video_frame_unmap(&target);
}

GstVideoInfo packed_rgb(Size size) {
  GstVideoInfo info;
  gst_video_info_set_format(&info, GST_VIDEO_FORMAT_RGB, size.width, size.height);
  info.stride[0] = 3 * size.width;
  info.size = static_cast<gsize>(info.stride[0]) * size.height;
  return info;
}

Ref<GstBuffer> wrap(const Picture& picture) {
  const size_t bytes = 3 * picture.pixels.size();
  return adopt(gst_buffer_new_wrapped_full({}, const_cast<Rgb*>(picture.pixels.data()), bytes, 0,
                                           bytes, nullptr, nullptr));
}

}  // namespace

Picture::Picture(Size size, Rgb color)
    : size(size), pixels(static_cast<size_t>(size.width) * size.height, color) {}

Picture Picture::read_png(const std::string& path) {
  const Owned<cairo_surface_t, cairo_surface_destroy> png(
      cairo_image_surface_create_from_png(path.c_str()));
  require(cairo_surface_status(png.get()) == CAIRO_STATUS_SUCCESS, "Cannot read {}", path);
  Picture picture(
      {cairo_image_surface_get_width(png.get()), cairo_image_surface_get_height(png.get())}, {});
  const unsigned char* bgrx = cairo_image_surface_get_data(png.get());
  for (Rgb& pixel : picture.pixels) {
    pixel = {bgrx[2], bgrx[1], bgrx[0]};
    bgrx += 4;
  }
  return picture;
}

void Picture::fill(const Rect& rect, Rgb color) {
  for (int y = rect.y; y < rect.y + rect.height; ++y) {
    for (int x = rect.x; x < rect.x + rect.width; ++x) at(x, y) = color;
  }
}

int distance(Rgb a, Rgb b) {
  return std::max({std::abs(a[0] - b[0]), std::abs(a[1] - b[1]), std::abs(a[2] - b[2])});
}

std::string video_caps(const std::string& format, Size size, const std::string& more) {
  return fmt::format("video/x-raw,format={},width={},height={},framerate=25/1{}{}", format,
                     size.width, size.height, more.empty() ? "" : ",", more);
}

GstVideoInfo video_info(const std::string& caps) {
  GstVideoInfo info;
  require(gst_video_info_from_caps(&info, adopt(gst_caps_from_string(caps.c_str())).get()),
          "Not video caps: {}", caps);
  return info;
}

Ref<GstBuffer> to_buffer(const Picture& picture, const std::string& caps, unsigned padding) {
  GstVideoInfo info = video_info(caps);
  GstVideoAlignment around{padding, padding, padding, padding};
  if (padding > 0) gst_video_info_align(&info, &around);
  auto buffer = adopt(gst_buffer_new_allocate(nullptr, info.size, nullptr));
  gst_buffer_memset(buffer.get(), 0, 0xA5, info.size);
  if (padding > 0) {
    gst_buffer_add_video_meta_full(buffer.get(), {}, info.finfo->format, info.width, info.height,
                                   info.finfo->n_planes, info.offset, info.stride);
  }
  convert(wrap(picture).get(), packed_rgb(picture.size), buffer.get(), info);
  return buffer;
}

Picture to_picture(GstBuffer* buffer, const std::string& caps) {
  const GstVideoInfo info = video_info(caps);
  Picture picture({info.width, info.height}, {});
  convert(buffer, info, wrap(picture).get(), packed_rgb(picture.size));
  return picture;
}

std::vector<uint8_t> bytes_of(GstBuffer* buffer) {
  std::vector<uint8_t> bytes(gst_buffer_get_size(buffer));
  gst_buffer_extract(buffer, 0, bytes.data(), bytes.size());
  return bytes;
}

}  // namespace clnn::gst::test
