#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>
#include <numbers>
#include <random>

#include "engine/vision/placement.h"
#include "gst/memory/cl_memory.h"
#include "gst/meta/frame_results.h"
#include "gst/overlay/device_painter.h"
#include "gst/overlay/frame_drawing.h"
#include "gst/overlay/object_drawing.h"
#include "gst/video/video_format.h"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/sample_results.h"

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

TEST(Overlay, DrawsAtTheSamePixelsWhetherACropInPlaceCameBeforeTheDetectorOrAfter) {
  const std::string stored = video_caps("RGB", size);
  for (const bool cropped_first : {true, false}) {
    auto buffer = to_buffer(Picture(size, background), stored, 8);
    Object seen = car;
    seen.box = {140, 58, 220, 106};
    if (!cropped_first) attach_objects(buffer.get(), size, std::array{seen});
    GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer.get());
    crop->x = 100;
    crop->y = 10;
    crop->width = 200;
    crop->height = 100;
    if (cropped_first) attach_objects(buffer.get(), {200, 100}, std::array{car});
    const Picture picture =
        to_picture(overlay(std::move(buffer), video_caps("RGB", {200, 100})).get(), stored);
    EXPECT_EQ(picture.at(140, 80), color_of(car)) << cropped_first;
    EXPECT_EQ(picture.at(219, 80), color_of(car)) << cropped_first;
    EXPECT_EQ(picture.at(40, 80), background);
  }
}

TEST(Overlay, DrawsTheBareRegionsOfOtherElements) {
  const std::string caps = video_caps("RGB", size);
  auto buffer = frame_with({}, caps);
  gst_buffer_add_video_region_of_interest_meta(buffer.get(), "cat", 40, 48, 80, 48);
  const Picture picture = to_picture(overlay(std::move(buffer), caps).get(), caps);
  EXPECT_EQ(picture.at(40, 80), color_of({.label = "cat"}));
}

TEST(Overlay, TurnsBoxesClockwise) {
  Object ship = sample_ship();
  const Picture picture = drawn({ship}, video_caps("RGB", size), "line-width=3 show-labels=false");
  // Just inside the middle of the short side that the angle points to, and its mirror image.
  EXPECT_EQ(picture.at(166, 48), color_of(ship));
  EXPECT_EQ(picture.at(166, 29), background);
  EXPECT_EQ(picture.at(150, 40), background);
}

TEST(Overlay, TintsMasksAndJoinsKeypointsThatAreSeen) {
  Object person = sample_person();
  const auto draw = [&](const std::string& properties) {
    return drawn({person}, video_caps("RGB", size), "show-labels=false " + properties);
  };
  const Picture masked = draw("mask-opacity=0.5 show-keypoints=false");
  const Rgb color = color_of(person);
  EXPECT_NEAR(masked.at(45, 55)[0], (color[0] + background[0]) / 2.0, 1);
  EXPECT_EQ(masked.at(70, 55), background);

  const Picture posed = draw("mask-opacity=0");
  EXPECT_EQ(posed.at(50, 30), (Rgb{255, 255, 255}));
  EXPECT_LE(distance(posed.at(44, 51), color), 5);
  person.keypoints[1].confidence = 0.1F;
  EXPECT_EQ(draw("mask-opacity=0").at(44, 51), background);
}

TEST(Overlay, ShowsZonesMasksAndLabelsOfTheFrame) {
  const std::string caps = video_caps("RGB", size);
  const auto draw = [&](const FrameResults& results) {
    auto buffer = frame_with({}, caps);
    write_frame_results(buffer.get(), size, results);
    return to_picture(overlay(std::move(buffer), caps).get(), caps);
  };
  const Picture found = draw({.findings = sample_frame().findings});
  EXPECT_GT(distance(found.at(100, 50), background), 50);
  EXPECT_EQ(found.at(170, 50), background);
  EXPECT_GT(count(found, {0, 0, 100, 20}, {255, 255, 255}, 60), 30) << "The label's letters";

  std::vector<ZoneState> zones = sample_frame().zones;
  zones[1].color = Color{255, 0, 0};
  const Picture zoned = draw({.zones = zones});
  EXPECT_GT(distance(zoned.at(80, 50), background), 15);
  EXPECT_EQ(zoned.at(20, 80), background);
  EXPECT_EQ(zoned.at(137, 85), (Rgb{255, 0, 0}));
  EXPECT_EQ(zoned.at(160, 97), (Rgb{255, 0, 0})) << "The arrow points to the line's right";
  ++zones[1].forward;
  EXPECT_FALSE(draw({.zones = zones}).pixels == zoned.pixels);
  zones[0].drawn = false;
  EXPECT_EQ(draw({.zones = zones}).at(80, 50), background);
}

TEST(Overlay, AZoneWithManyCornersIsTintedInsideAloneAndAtTheCostOfItsArea) {
  const auto star = [](int corners) {
    ZoneState zone;
    for (int i = 0; i < corners; ++i) {
      const float angle =
          2 * std::numbers::pi_v<float> * static_cast<float>(i) / static_cast<float>(corners);
      const float radius = i % 2 == 0 ? 500 : 200;
      zone.points.push_back({960 + radius * std::cos(angle), 540 + radius * std::sin(angle)});
    }
    Scene scene({1920, 1080}, pixel_format(video_info(video_caps("I420", {1920, 1080}))));
    draw_zones(scene, {&zone, 1}, {});
    return scene.patches().size();
  };
  EXPECT_LT(star(1000), 2U * 64 * 64) << "Each tile is filled once and outlined once";

  const std::string caps = video_caps("RGB", size);
  auto buffer = frame_with({}, caps);
  const std::vector<Point> corners{{-50, 20},  {200, 20}, {200, 100},
                                   {100, 100}, {100, 60}, {-50, 60}};
  write_frame_results(buffer.get(), size, {.zones = {{.points = corners}}});
  const Picture picture = to_picture(overlay(std::move(buffer), caps, "font-size=1").get(), caps);
  EXPECT_NE(picture.at(150, 80), background);
  EXPECT_EQ(count(picture, {0, 30, 198, 28}, picture.at(150, 80)), 198 * 28);
  EXPECT_EQ(count(picture, {0, 62, 98, 58}, background), 98 * 58);
  EXPECT_EQ(picture.at(200, 50), (Rgb{70, 200, 255}));
}

TEST(Overlay, TrailsEndWithAgeAndAtAFlush) {
  const std::string caps = video_caps("RGB", size);
  Harness harness("cloverlay trail-length=8 line-width=4 show-labels=false");
  harness.set_caps(caps);
  const auto step = [&](float x) {
    harness.push(frame_with({{.box = {x, 40, x + 10, 80}, .track_id = 1}}, caps));
    return to_picture(harness.pull().get(), caps);
  };
  for (int i = 0; i < 14; ++i) step(static_cast<float>(20 * i));
  const Picture picture = step(280);
  EXPECT_EQ(picture.at(200, 79), color_of({.track_id = 1}));
  EXPECT_EQ(picture.at(100, 79), background);
  harness.push(gst_event_new_flush_start());
  harness.push(gst_event_new_flush_stop(FALSE));
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  harness.push(gst_event_new_segment(&segment));
  EXPECT_EQ(step(300).at(240, 79), background);
}

// Draws on frames that are stored as the tag says, and gives the last one as a player shows it.
Picture shown_upright(const std::string& tag) {
  const Orientation orientation = parse_orientation(tag.c_str());
  const Size stored = orientation.quarter_turns % 2 ? Size{size.height, size.width} : size;
  const Placement placement = place({0, 0, stored.width, stored.height}, orientation, 1,
                                    {.input = size, .resize = ResizeMode::stretch});
  const auto at = [&](float x, float y) { return to_frame(placement, Point{x, y}); };
  FrameResults results{.findings = {.attributes = {{.name = "place", .label = "street"}}},
                       .zones = {{.kind = ZoneState::Kind::tripwire,
                                  .id = "t",
                                  .points = {at(200, 60), at(210, 110)},
                                  .forward = 7}}};
  if (orientation.mirrored) std::ranges::reverse(results.zones[0].points);

  const std::string caps = video_caps("RGB", stored);
  Harness harness("cloverlay font-size=16");
  harness.set_caps(caps);
  harness.push(
      gst_event_new_tag(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, tag.c_str(), nullptr)));
  Ref<GstBuffer> painted;
  for (const float left : {0.0F, 80.0F}) {
    auto buffer = to_buffer(Picture(stored, background), caps);
    const Object tracked{
        .box = to_box(whole_pixels(to_frame(placement, Box{left, 60, left + 40, 100}))),
        .label = "a label wider than the stored frame",
        .track_id = 1};
    attach_objects(buffer.get(), stored, std::array{tracked});
    write_frame_results(buffer.get(), stored, results);
    harness.push(std::move(buffer));
    painted = harness.pull();
  }

  const Picture picture = to_picture(painted.get(), caps);
  Picture shown(size, {});
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      const Point from = at(static_cast<float>(x) + 0.5F, static_cast<float>(y) + 0.5F);
      shown.at(x, y) = picture.at(static_cast<int>(from.x), static_cast<int>(from.y));
    }
  }
  return shown;
}

TEST(Overlay, CaptionsAndTrailsAreUprightOnceThePictureIs) {
  const Picture wanted = shown_upright("rotate-0");
  ASSERT_GT(count(wanted, {0, 30, size.width, 30}, {16, 16, 16}, 35), 100) << "The label's letters";
  for (const char* tag : {"rotate-90", "rotate-180", "rotate-270", "flip-rotate-0",
                          "flip-rotate-90", "flip-rotate-180", "flip-rotate-270"}) {
    const Picture seen = shown_upright(tag);
    int worst = 0;
    for (size_t i = 0; i < seen.pixels.size(); ++i) {
      worst = std::max(worst, distance(seen.pixels[i], wanted.pixels[i]));
    }
    EXPECT_LE(worst, 16) << tag;  // Cairo smooths the arrow's edges by rows.
  }
}

Picture noise(Size extent) {
  Picture picture(extent, {});
  std::mt19937 random(1);
  for (Rgb& pixel : picture.pixels) std::ranges::generate(pixel, [&] { return random() & 255; });
  return picture;
}

TEST(Overlay, BlursAllOfABoxAndWhatWasFoundInIt) {
  const std::string caps = video_caps("RGB", size);
  Picture source = noise(size);
  source.fill({60, 40, 10, 6}, {0, 0, 0});  // An eye.
  auto buffer = to_buffer(source, caps);
  attach_objects(buffer.get(), size,
                 std::vector<Object>{{.box = {40, 20, 110, 100}, .label = "face"},
                                     {.box = {200, 20, 270, 100}, .label = "cat"}});
  attach_objects(buffer.get(), size,
                 std::vector<Object>{{.box = {60, 40, 70, 46}, .label = "eye", .parent_id = 0}});
  const Picture picture = to_picture(
      overlay(std::move(buffer), caps, "blur-labels=\"plate, face\" blur-margin=0").get(), caps);
  EXPECT_EQ(count(picture, {40, 20, 70, 80}, {124, 124, 124}, 16), 70 * 80);
  EXPECT_EQ(picture.at(230, 60), source.at(230, 60));
  EXPECT_EQ(picture.at(20, 60), source.at(20, 60));
}

TEST(Overlay, IgnoresResultsThatAreNotFinite) {
  Object person = sample_person();
  person.keypoints = {{{NAN, 30}}, {{1e30F, -INFINITY}}};
  person.mask->area.right = NAN;
  person.rotated = RotatedBox{{NAN, 0}, 1e30F, 5, NAN};
  const Picture picture = drawn({person}, video_caps("RGB", size), "show-labels=false");
  EXPECT_EQ(count(picture, {0, 0, size.width, size.height}, background), size.width * size.height);
}

// Every kind of shape, on noise of an odd size.
Ref<GstBuffer> busy_frame(const std::string& caps, Size extent) {
  auto buffer = to_buffer(noise(extent), caps, 8);
  attach_objects(
      buffer.get(), extent,
      std::vector<Object>{
          sample_person(), sample_ship(), {.box = {160, 60, 201, 101}, .label = "face"}});
  write_frame_results(buffer.get(), extent, sample_frame());
  return buffer;
}

void expect_the_hosts_picture(const std::string& format, const std::string& storage) {
  SCOPED_TRACE(format + " in " + storage);
  const Size odd{201, 101};
  const std::string caps = video_caps(format, odd);
  const Picture wanted =
      to_picture(overlay(busy_frame(caps, odd), caps, "blur-labels=face").get(), caps);

  Harness upload("clupload storage=" + storage);
  upload.set_caps(caps);
  upload.push(busy_frame(caps, odd));
  const Ref<GstBuffer> source = upload.pull();
  const Picture before = to_picture(source.get(), caps);
  std::string device_caps = caps;
  device_caps.insert(caps.find(','), "(" CLNN_CAPS_FEATURE_CL_MEMORY ")");
  const Ref<GstBuffer> painted = overlay(source, device_caps, "blur-labels=face");

  EXPECT_TRUE(clnn_is_cl_memory(gst_buffer_peek_memory(painted.get(), 0)));
  EXPECT_EQ(read_objects(painted.get(), odd).size(), 3U);
  EXPECT_TRUE(to_picture(source.get(), caps).pixels == before.pixels) << "The source was drawn on";
  const Picture seen = to_picture(painted.get(), caps);
  int worst = 0;
  int differing = 0;
  for (size_t i = 0; i < seen.pixels.size(); ++i) {
    worst = std::max(worst, distance(seen.pixels[i], wanted.pixels[i]));
    differing += seen.pixels[i] != wanted.pixels[i];
  }
  EXPECT_LE(worst, 3);  // One step of luma and of chroma.
  EXPECT_LE(differing, 200);
}

TEST(Overlay, PaintsTheSamePictureOnTheDevice) {
  for (const GstVideoFormat format : supported_formats()) {
    expect_the_hosts_picture(gst_video_format_to_string(format), "buffer");
  }
  for (const char* format : {"I420", "BGRA"}) expect_the_hosts_picture(format, "images");
}

TEST(Overlay, KernelIsValidGlslEs) {
  if (!OwnedString(g_find_program_in_path("glslangValidator"))) {
    GTEST_SKIP() << "needs glslangValidator";
  }
  FILE* validator = popen("glslangValidator --stdin -S comp", "w");
  ASSERT_NE(validator, nullptr);
  std::fputs(text_of(overlay_source(target_of({.api = Api::gles, .max_group_size = 128}), false))
                 .source.c_str(),
             validator);
  EXPECT_EQ(pclose(validator), 0);
}

}  // namespace
}  // namespace clnn::gst::test
