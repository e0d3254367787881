#include "tools/clnn/media/photo_writer.h"

#include "engine/base/files.h"
#include "gst/files/file_kind.h"
#include "gst/files/photo.h"
#include "gst/video/exif_orientation.h"

namespace clnn::tool {

std::string_view still_format_in(const std::filesystem::path& file) {
  const std::string_view format = gst::photo_format_in(file);
  const bool may_move = format == "GIF" || format == "TIFF" || format == "PNM";
  return may_move && gst::read_photo(file, format).size() > 1 ? "" : format;
}

void append_photo_writer(Playback& playback, const std::filesystem::path& file,
                         std::string_view format, bool with_alpha) {
  playback.on_frame([=](const Passing& frame) {
    const auto event = gst::adopt(gst_pad_get_sticky_event(frame.pad, GST_EVENT_TAG, 0));
    GstTagList* tags = nullptr;
    if (event) gst_event_parse_tag(event.get(), &tags);
    const gst::PhotoFrame photo{gst::share(frame.buffer()), frame.info(),
                                gst::orientation_in(tags).value_or(Orientation{})};
    with_context("cannot write " + file.string(),
                 [&] { write_file(file, gst::encode_photo(photo, format, with_alpha)); });
  });
  playback.append("fakesink");
}

}  // namespace clnn::tool
