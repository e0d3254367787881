#include "tools/clnn/serve/live_picture.h"

#include "gst/meta/frame_results.h"
#include "gst/meta/objects.h"
#include "gst/overlay/frame_drawing.h"
#include "gst/overlay/host_painter.h"
#include "gst/overlay/map_drawing.h"
#include "gst/overlay/object_drawing.h"
#include "gst/record/host_pixels.h"
#include "gst/video/video_format.h"

namespace clnn::tool {
namespace {

constexpr unsigned kQuality = 80;
constexpr int kWidestCaptionInLetters = 30;

}  // namespace

std::string PicturePainter::paint(const Shot& shot, int longest_side) {
  const Size picture{shot.info.width, shot.info.height};
  const gst::PhotoFrame photo =
      gst::host_photo(shot.frame.get(), shot.info, shot.orientation,
                      {0, 0, picture.width, picture.height}, longest_side);
  const Size size{photo.info.width, photo.info.height};
  const gst::Affine shrink = gst::Affine::between(gst::box_of(picture), gst::box_of(size));
  gst::FrameResults results = gst::read_frame_results(shot.frame.get(), picture);
  std::vector<gst::Object> objects = gst::read_objects(shot.frame.get(), picture);
  gst::remap(results, shrink);
  for (gst::Object& object : objects) gst::remap(object, shrink);

  const gst::Style style{.line_width = std::max(size.width / 400, 2),
                         .mask_opacity = 0.45F,
                         .blurred_labels = shot.blurred_labels};
  gst::take_blurred(objects, style);
  gst::Scene scene(size, gst::pixel_format(photo.info));
  gst::draw_maps(scene, results.findings, style, true);
  gst::draw_segmentations(scene, results.findings, style);
  gst::draw_objects(scene, objects, {}, style);
  const int font_size = std::max(size.width / 80, 12);
  gst::Captions captions(
      scene, gst::UprightView(scene, shot.orientation),
      fonts_.try_emplace(font_size, font_size, kWidestCaptionInLetters * font_size).first->second);
  gst::caption_frame(captions, results.findings, style);
  gst::caption_objects(captions, objects, style);
  gst::paint_on_host(std::move(scene),
                     gst::MappedFrame(photo.pixels.get(), photo.info, GST_MAP_READWRITE),
                     {0, 0, size.width, size.height});
  return gst::encode_photo(photo, "JPEG", false, kQuality);
}

}  // namespace clnn::tool
