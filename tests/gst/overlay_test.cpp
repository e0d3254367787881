#include <gtest/gtest.h>

#include <algorithm>

#include "gst/overlay/object_drawing.h"
#include "gst/video/video_format.h"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"

namespace clnn::gst::test {
namespace {

constexpr Size size{320, 120};
constexpr Rgb background{60, 60, 60};
const Object car{.box = {40, 48, 120, 96}, .label = "car", .label_id = 2, .confidence = 0.9F};

Rgb color_of(const Object& object) {
  const Color color = object_color(object);
  return {color.red, color.green, color.blue};
}

Ref<GstBuffer> frame_with(const std::vector<Object>& objects, const std::string& caps) {
  auto buffer = to_buffer(Picture(size, background), caps, 8);
  attach_objects(buffer.get(), size, objects);
  return buffer;
}

Ref<GstBuffer> overlay(Ref<GstBuffer> buffer, const std::string& caps,
                       const std::string& properties = "") {
  Harness harness("cloverlay " + properties);
  harness.set_caps(caps);
  EXPECT_EQ(harness.push(std::move(buffer)), GST_FLOW_OK);
  return harness.pull();
}

Picture drawn(const std::vector<Object>& objects, const std::string& caps = video_caps("RGB", size),
              const std::string& properties = "") {
  return to_picture(overlay(frame_with(objects, caps), caps, properties).get(), caps);
}

int count(const Picture& picture, const Rect& area, Rgb color, int tolerance = 0) {
  int found = 0;
  for (int y = area.y; y < area.y + area.height; ++y) {
    for (int x = area.x; x < area.x + area.width; ++x) {
      found += distance(picture.at(x, y), color) <= tolerance;
    }
  }
  return found;
}

void expect_outline_only(const std::string& caps) {
  SCOPED_TRACE(caps);
  const Picture picture = drawn({car}, caps, "line-width=4 show-labels=false");
  const int outline = 80 * 48 - 72 * 40;
  EXPECT_EQ(count(picture, {40, 48, 80, 48}, color_of(car), 5), outline);
  EXPECT_EQ(count(picture, {0, 0, size.width, size.height}, background, 5),
            size.width * size.height - outline);
}

TEST(Overlay, DrawsTheSameBoxInEveryColourFormat) {
  for (const GstVideoFormat format : supported_formats()) {
    if (GST_VIDEO_FORMAT_INFO_IS_GRAY(gst_video_format_get_info(format))) continue;
    expect_outline_only(video_caps(gst_video_format_to_string(format), size));
  }
}

TEST(Overlay, FollowsTheMatrixAndRange) {
  for (const std::string colorimetry : {"bt601", "bt709", "bt2020", "1:3:5:1", "1:4:5:1"}) {
    expect_outline_only(video_caps("NV12", size, "colorimetry=(string)" + colorimetry));
  }
}

TEST(Overlay, WritesDarkTextOnATabAboveTheBox) {
  for (const char* format : {"RGB", "I420", "P010_10LE", "GRAY8"}) {
    const Picture picture = drawn({car}, video_caps(format, size), "font-size=20");
    const Rect above{40, 20, 80, 28};
    EXPECT_GT(count(picture, above, {16, 16, 16}, 35), 100) << format;
    EXPECT_LT(count(picture, above, background, 5), 80 * 6) << format;
  }
}

TEST(Overlay, ShowsMarkupAsText) {
  const auto tab_area = [](const char* label) {
    const Picture picture = drawn({{.box = car.box, .label = label, .label_id = 0}});
    return size.width * 48 - count(picture, {0, 0, size.width, 48}, background);
  };
  EXPECT_GT(tab_area("<b>a</b> &amp;"), 2 * tab_area("a &"));
}

TEST(Overlay, MovesALabelThatWouldHideAnother) {
  const Object twin{.box = car.box, .label = "van", .label_id = 3};
  const Picture picture = drawn({car, twin});
  EXPECT_GT(count(picture, {40, 30, 30, 18}, color_of(car)), 100);
  EXPECT_EQ(count(picture, {40, 30, 30, 18}, color_of(twin)), 0);
}

TEST(Overlay, StaysInsideAnOddSizedFrame) {
  const Size odd{33, 21};
  const std::string caps = video_caps("I420", odd);
  auto buffer = to_buffer(Picture(odd, background), caps, 8);
  const std::vector<Object> objects{{.box = {0, 0, 33, 21}, .label = std::string(500, 'W')},
                                    {.box = {32, 20, 33, 21}, .label = "\u884C\u4EBA\nx"}};
  attach_objects(buffer.get(), odd, objects);
  const std::vector<uint8_t> before = bytes_of(buffer.get());
  const std::vector<uint8_t> after =
      bytes_of(overlay(std::move(buffer), caps, "line-width=50 font-size=40").get());
  int changed = 0;
  int changed_padding = 0;
  for (size_t i = 0; i < before.size(); ++i) {
    changed += before[i] != after[i];
    changed_padding += before[i] == 0xA5 && after[i] != 0xA5;
  }
  EXPECT_GT(changed, 33 * 21 / 2);
  EXPECT_EQ(changed_padding, 0);
}

TEST(Overlay, LeavesMemoryThatADecoderStillHoldsAlone) {
  const std::string caps = video_caps("NV12", size);
  const auto reference = frame_with({car}, caps);
  const std::vector<uint8_t> before = bytes_of(reference.get());
  // A decoder gives out its own buffer, or a new one around the same memory.
  EXPECT_NE(bytes_of(overlay(reference, caps).get()), before);
  EXPECT_NE(bytes_of(overlay(adopt(gst_buffer_copy(reference.get())), caps).get()), before);
  EXPECT_EQ(bytes_of(reference.get()), before);
}

TEST(Overlay, CopiesNothingThatItNeedNot) {
  const std::string caps = video_caps("NV12", size);
  auto own = frame_with({car}, caps);
  const auto own_memory = adopt(gst_buffer_get_memory(own.get(), 0)).get();
  EXPECT_EQ(gst_buffer_peek_memory(overlay(std::move(own), caps).get(), 0), own_memory);
  const auto shared = frame_with({}, caps);
  EXPECT_EQ(gst_buffer_peek_memory(overlay(shared, caps).get(), 0),
            gst_buffer_peek_memory(shared.get(), 0));
}

TEST(Overlay, DrawsRelativeToTheCrop) {
  const std::string stored = video_caps("RGB", size);
  auto buffer = frame_with({car}, stored);
  GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer.get());
  crop->x = 100;
  crop->y = 10;
  crop->width = 200;
  crop->height = 100;
  const Picture picture =
      to_picture(overlay(std::move(buffer), video_caps("RGB", {200, 100})).get(), stored);
  EXPECT_EQ(picture.at(140, 80), color_of(car));
  EXPECT_EQ(picture.at(40, 80), background);
}

}  // namespace
}  // namespace clnn::gst::test
