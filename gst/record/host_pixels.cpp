#include "gst/record/host_pixels.h"

#include "engine/base/error.h"
#include "gst/video/mapped_frame.h"
#include "gst/video/video_format.h"

namespace clnn::gst {

Ref<GstBuffer> host_pixels(GstBuffer* frame, const GstVideoInfo& info, Rect part,
                           const GstVideoInfo& wanted) {
  const Rect picture = visible_area(frame, info).picture;
  auto copy = adopt(gst_buffer_new_allocate(nullptr, wanted.size, nullptr));
  const MappedFrame from(frame, info, GST_MAP_READ);
  MappedFrame to(copy.get(), wanted, GST_MAP_WRITE);
  // The converter changes neither.
  GstVideoInfo source = from.info();
  source.fps_n = wanted.fps_n;
  source.fps_d = wanted.fps_d;
  source.interlace_mode = wanted.interlace_mode;
  const Owned<GstVideoConverter, gst_video_converter_free> converter(gst_video_converter_new(
      &source, &wanted,
      gst_structure_new("part",                                                         //
                        GST_VIDEO_CONVERTER_OPT_SRC_X, G_TYPE_INT, picture.x + part.x,  //
                        GST_VIDEO_CONVERTER_OPT_SRC_Y, G_TYPE_INT, picture.y + part.y,  //
                        GST_VIDEO_CONVERTER_OPT_SRC_WIDTH, G_TYPE_INT, part.width,      //
                        GST_VIDEO_CONVERTER_OPT_SRC_HEIGHT, G_TYPE_INT, part.height, nullptr)));
  require(converter != nullptr, "Frames in the format {} cannot be recorded", info.finfo->name);
  gst_video_converter_frame(converter.get(), &from.frame(), &to.frame());
  return copy;
}

PhotoFrame host_photo(GstBuffer* frame, const GstVideoInfo& info, Orientation orientation,
                      Rect part, int longest_side) {
  const double width =
      static_cast<double>(part.width) * std::max(info.par_n, 1) / std::max(info.par_d, 1);
  const double scale = std::min(longest_side / std::max<double>(width, part.height), 1.0);
  const auto side = [&](double length) { return std::max<guint>(std::lround(length * scale), 1); };
  PhotoFrame photo{.orientation = orientation};
  gst_video_info_set_format(&photo.info, GST_VIDEO_FORMAT_RGBx, side(width), side(part.height));
  photo.pixels = host_pixels(frame, info, part, photo.info);
  return photo;
}

}  // namespace clnn::gst
