#include "tools/clnn/accuracy/contact_sheet.h"

#include <fmt/ranges.h>

#include "engine/base/files.h"
#include "engine/vision/placement.h"
#include "gst/meta/remap.h"
#include "gst/overlay/frame_drawing.h"
#include "gst/overlay/host_painter.h"
#include "gst/overlay/object_drawing.h"
#include "gst/video/video_format.h"

namespace clnn::tool {
namespace {

constexpr Size kCell{384, 288};
constexpr int kGap = 4;
constexpr int kTitleHeight = 28;
constexpr int kFontSize = 13;
constexpr int kLeastColumns = 2;  // For the title.

// From a photo's stored pixels to its place on the sheet, upright.
struct Thumbnail {
  Thumbnail(const gst::PhotoFrame& photo, int x, int y, Size cell = kCell)
      : placement(place({0, 0, photo.info.width, photo.info.height}, photo.orientation, 1,
                        {.input = cell, .resize = ResizeMode::letterbox})),
        area{x + placement.picture.x, y + placement.picture.y, placement.picture.width,
             placement.picture.height} {
    const auto& m = placement.to_frame;
    to_sheet = gst::inverse({{m[0], m[3]}, {m[1], m[4]}, {m[2], m[5]}});
    to_sheet.origin = {to_sheet.origin.x + static_cast<float>(x),
                       to_sheet.origin.y + static_cast<float>(y)};
  }

  Placement placement;
  Rect area;
  gst::Affine to_sheet;
};

void paste(const gst::PhotoFrame& photo, const Thumbnail& thumbnail,
           const gst::MappedFrame& sheet) {
  const gst::MappedFrame source(photo.pixels.get(), photo.info, GST_MAP_READ);
  const int pixel_bytes = GST_VIDEO_INFO_COMP_PSTRIDE(&photo.info, 0);
  const int sample_bytes = pixel_bytes / 4;
  const gst::Affine back = gst::inverse(thumbnail.to_sheet);
  const Rect& area = thumbnail.area;
  for (ptrdiff_t y = area.y; y < area.y + area.height; ++y) {
    for (ptrdiff_t x = area.x; x < area.x + area.width; ++x) {
      const Point from = back({static_cast<float>(x) + 0.5F, static_cast<float>(y) + 0.5F});
      const ptrdiff_t column = std::clamp(static_cast<int>(from.x), 0, photo.info.width - 1);
      const ptrdiff_t row = std::clamp(static_cast<int>(from.y), 0, photo.info.height - 1);
      for (ptrdiff_t channel = 0; channel < 3; ++channel) {
        sheet.plane(0)[y * sheet.stride_bytes(0) + 4 * x + channel] =
            source.plane(0)[row * source.stride_bytes(0) + column * pixel_bytes +
                            (channel + 1) * sample_bytes - 1];
      }
    }
  }
}

std::string label_of(const SheetRow& row, int index) {
  return index < std::ssize(row.labels) ? row.labels[index] : std::to_string(index);
}

std::string words_of(const Verdict& verdict, const SheetRow& row) {
  if (!verdict.classes.empty())
    return gst::with_confidence(label_of(row, verdict.first_label + verdict.classes[0].class_index),
                                verdict.classes[0].score);
  std::string words = fmt::format("{:.4g}", fmt::join(verdict.values, ", "));
  for (const ClassScore& character : verdict.characters)
    words += label_of(row, character.class_index);
  return words;
}

// A verdict on the whole photo is an object that fills it.
std::vector<gst::Object> objects_of(const Results& results, const SheetRow& row, Size photo) {
  std::vector<gst::Object> objects;
  for (const Detection& found : results.detections) {
    objects.push_back({.box = found.box,
                       .label = label_of(row, found.class_index),
                       .label_id = found.class_index,
                       .confidence = found.score,
                       .rotated = found.rotated,
                       .keypoints = found.keypoints,
                       .mask = found.mask});
  }
  for (const Verdict& verdict : results.verdicts)
    objects.push_back({.box = gst::box_of(photo),
                       .label = words_of(verdict, row),
                       .keypoints = verdict.keypoints});
  if (results.classes) {
    objects.push_back({.box = gst::box_of(photo)});
    objects.back().findings.segmentations.push_back({.classes = *results.classes});
  }
  return objects;
}

gst::PhotoFrame blank_sheet(Size size) {
  gst::PhotoFrame sheet;
  gst_video_info_set_format(&sheet.info, GST_VIDEO_FORMAT_RGBx, size.width, size.height);
  sheet.pixels = gst::adopt(gst_buffer_new_allocate(nullptr, sheet.info.size, nullptr));
  gst_buffer_memset(sheet.pixels.get(), 0, 32, sheet.info.size);
  return sheet;
}

}  // namespace

void write_contact_sheet(const std::filesystem::path& file, std::span<const gst::PhotoFrame> photos,
                         std::span<const SheetRow> rows) {
  const int row_height = kTitleHeight + kCell.height + kGap;
  const Size size{std::max(static_cast<int>(photos.size()), kLeastColumns) * (kCell.width + kGap),
                  static_cast<int>(rows.size()) * row_height};
  const gst::PhotoFrame sheet = blank_sheet(size);
  gst::TextMasks text(kFontSize, size.width);
  const gst::Style style{.line_width = 2, .mask_opacity = 0.45F};
  for (int number = 0; number < std::ssize(rows); ++number) {
    const gst::MappedFrame pixels(sheet.pixels.get(), sheet.info, GST_MAP_READWRITE);
    const int top = number * row_height + kTitleHeight;
    std::vector<gst::Object> objects;
    for (int column = 0; column < std::ssize(photos); ++column) {
      const gst::PhotoFrame& photo = photos[column];
      const Thumbnail thumbnail(photo, column * (kCell.width + kGap), top);
      paste(photo, thumbnail, pixels);
      for (gst::Object& object : objects_of(rows[number].results.at(column), rows[number],
                                            {photo.info.width, photo.info.height})) {
        gst::remap(object, thumbnail.to_sheet);
        objects.push_back(std::move(object));
      }
    }
    gst::Scene scene(size, gst::pixel_format(sheet.info));
    const gst::UprightView view(scene, {});
    gst::draw_objects(scene, objects, {}, style);
    gst::Captions captions(scene, view, text);
    const auto line = static_cast<float>(top - kGap);
    captions.add_beside({0, line, 0, line}, rows[number].title, gst::kLight);
    gst::caption_objects(captions, objects, style);
    gst::paint_on_host(std::move(scene), pixels, {0, 0, size.width, size.height});
  }
  write_file(file, gst::encode_photo(sheet, "PNG", false));
}

void write_gallery(const std::filesystem::path& file, std::span<const gst::PhotoFrame> photos,
                   std::span<const std::string> titles) {
  constexpr Size kSmallCell{256, 192};
  constexpr Size kStep{kSmallCell.width + kGap, kTitleHeight + kSmallCell.height + kGap};
  const int count = static_cast<int>(photos.size());
  const int columns = std::min(count, 5);
  const Size size{columns * kStep.width, (count + columns - 1) / columns * kStep.height};
  const gst::PhotoFrame sheet = blank_sheet(size);
  gst::TextMasks text(kFontSize, kSmallCell.width - 4 * kGap);
  for (int number = 0; number < count; ++number) {
    const gst::MappedFrame pixels(sheet.pixels.get(), sheet.info, GST_MAP_READWRITE);
    const int left = number % columns * kStep.width;
    const int top = number / columns * kStep.height + kTitleHeight;
    paste(photos[number], Thumbnail(photos[number], left, top, kSmallCell), pixels);
    gst::Scene scene(size, gst::pixel_format(sheet.info));
    const Point corner{static_cast<float>(left), static_cast<float>(top - kGap)};
    gst::Captions(scene, gst::UprightView(scene, {}), text)
        .add_beside({corner.x, corner.y, corner.x, corner.y}, titles[number], gst::kLight);
    gst::paint_on_host(std::move(scene), pixels, {0, 0, size.width, size.height});
  }
  write_file(file, gst::encode_photo(sheet, "PNG", false));
}

}  // namespace clnn::tool
