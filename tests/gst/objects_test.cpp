#include "gst/meta/objects.h"

#include <gst/video/video.h>
#include <gtest/gtest.h>

#include <array>
#include <set>

#include "engine/base/error.h"
#include "gst/meta/frame_results.h"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/sample_results.h"

namespace clnn::gst {
namespace {

constexpr Size picture{200, 100};

class Objects : public testing::Test {
 protected:
  void attach(const std::vector<Object>& objects) { attach_objects(buffer(), picture, objects); }
  std::vector<Object> read() const { return read_objects(buffer(), picture); }
  GstBuffer* buffer() const { return buffer_.get(); }
  GstVideoRegionOfInterestMeta* region(int id) const {
    return gst_buffer_get_video_region_of_interest_meta_id(buffer(), id);
  }
  const GstStructure* parameter(int id, const char* name) const {
    return gst_video_region_of_interest_meta_get_param(region(id), name);
  }

  const Object dog{.box = {10.25F, 20.75F, 50.5F, 60},
                   .label = "dog",
                   .label_id = 16,
                   .confidence = 0.75F,
                   .track_id = 7};

 private:
  Ref<GstBuffer> buffer_ = adopt(gst_buffer_new());
};

TEST_F(Objects, ComeBackOnceWithEveryField) {
  attach({dog});
  const std::vector<Object> objects = read();
  ASSERT_EQ(objects.size(), 1U);
  EXPECT_FLOAT_EQ(objects[0].box.left, 10.25F);
  EXPECT_FLOAT_EQ(objects[0].box.top, 20.75F);
  EXPECT_EQ(objects[0].label, "dog");
  EXPECT_EQ(objects[0].label_id, 16);
  EXPECT_EQ(objects[0].confidence, 0.75F);
  EXPECT_EQ(objects[0].track_id, 7U);
}

TEST_F(Objects, AreRegionsAsDlStreamerWritesThem) {
  attach({dog});
  auto* region = gst_buffer_get_video_region_of_interest_meta_id(buffer(), 0);
  ASSERT_NE(region, nullptr);
  EXPECT_STREQ(g_quark_to_string(region->roi_type), "dog");
  EXPECT_EQ((std::array{region->x, region->y, region->w, region->h}),
            (std::array<guint, 4>{10, 21, 41, 39}));
  double x_max = 0;
  double confidence = 0;
  int label_id = 0;
  ASSERT_TRUE(gst_structure_get(gst_video_region_of_interest_meta_get_param(region, "detection"),
                                "x_max", G_TYPE_DOUBLE, &x_max, "confidence", G_TYPE_DOUBLE,
                                &confidence, "label_id", G_TYPE_INT, &label_id, nullptr));
  EXPECT_EQ(x_max, 50.5 / 200);
  EXPECT_EQ(confidence, 0.75);
  EXPECT_EQ(label_id, 16);
}

TEST_F(Objects, AreClippedAndEmptyOnesDropped) {
  attach({{.box = {-5, 90, 20, 130}}, {.box = {210, 0, 220, 10}}, {.box = {5.1F, 5, 5.3F, 9}}});
  const std::vector<Object> objects = read();
  ASSERT_EQ(objects.size(), 1U);
  EXPECT_EQ(whole_pixels(objects[0].box), (Rect{0, 90, 20, 10}));
}

TEST_F(Objects, FromTwoElementsHaveDistinctIds) {
  attach({dog, dog});
  attach(std::vector<Object>(300, dog));
  std::set<int> ids;
  for (const Object& object : read()) EXPECT_TRUE(ids.insert(object.region_id).second);
  EXPECT_EQ(ids.size(), 302U);
}

TEST_F(Objects, IncludeBareRegionsOfOtherElements) {
  gst_buffer_add_video_region_of_interest_meta(buffer(),
                                               "fa\xE7"
                                               "ade",
                                               -4, 2, 30, 500);
  const std::vector<Object> objects = read();
  ASSERT_EQ(objects.size(), 1U);
  EXPECT_EQ(whole_pixels(objects[0].box), (Rect{0, 2, 26, 98}));
  EXPECT_EQ(objects[0].label, "fa\uFFFDade");
  EXPECT_FALSE(objects[0].confidence || objects[0].label_id || objects[0].track_id);
}

TEST_F(Objects, FollowARegionThatAnotherElementMoved) {
  attach({dog});
  gst_buffer_get_video_region_of_interest_meta_id(buffer(), 0)->x += 100;
  EXPECT_EQ(whole_pixels(read().at(0).box), (Rect{110, 21, 41, 39}));
}

TEST_F(Objects, KeepKeypointsMasksFindingsAndZones) {
  attach({test::sample_person(), test::sample_ship()});
  attach({{.box = {30, 22, 50, 40}, .label = "face", .parent_id = read().at(0).region_id}});
  const auto copy = adopt(gst_buffer_copy(buffer()));
  const std::vector<Object> objects = read_objects(copy.get(), picture);
  ASSERT_EQ(objects.size(), 3U);
  const Object& person = objects[0];
  EXPECT_TRUE(person.predicted);
  EXPECT_EQ(person.keypoints.at(1).at.y, 70);
  EXPECT_EQ(person.skeleton->names.at(1), "knee");
  EXPECT_EQ(*person.mask.value().cells, *test::sample_person().mask->cells);
  ASSERT_EQ(person.findings.attributes.size(), 3U);
  EXPECT_EQ(person.findings.attributes[1].label, "Zoë");
  EXPECT_EQ(person.findings.attributes[2].embedding, (std::vector{0.6F, 0.8F}));
  EXPECT_EQ(person.zones.at(0).dwell.value().seconds, 1.5);
  EXPECT_EQ(person.crossings.at(0).direction, -1);
  EXPECT_EQ(objects[1].rotated.value().angle, 0.5F);
  EXPECT_FALSE(objects[1].parent_id);
  EXPECT_EQ(objects[2].parent_id, person.region_id);
  EXPECT_EQ(region(objects[2].region_id)->parent_id, person.region_id);
}

TEST_F(Objects, ChangeInPlaceAndLeaveACopyOfTheBufferAlone) {
  attach({test::sample_person(), dog});
  const auto before = adopt(gst_buffer_copy(buffer()));
  Object person = read().at(0);
  person.track_id = 8;
  person.box.right = 70.5F;
  person.findings.attributes.at(0).label = "blue";
  update_objects(buffer(), picture, std::vector{person});

  ASSERT_EQ(read().size(), 2U);
  EXPECT_EQ(read()[0].track_id, 8U);
  EXPECT_EQ(read()[0].box.right, 70.5F);
  EXPECT_EQ(read()[0].keypoints.at(0).at.x, 50);
  EXPECT_EQ(read()[0].findings.attributes.size(), 3U);
  EXPECT_EQ(read()[1].track_id, 7U);
  EXPECT_EQ(region(0)->w, 51U);
  EXPECT_EQ(g_list_length(region(0)->params), 5U);
  EXPECT_STREQ(gst_structure_get_string(parameter(0, "coat"), "label"), "blue");
  EXPECT_EQ(read_objects(before.get(), picture).at(0).track_id, 7U);

  person.region_id = 99;
  EXPECT_THROW(update_objects(buffer(), picture, std::vector{person}), Error);
}

TEST_F(Objects, OfOtherElementsGetDistinctLastingIds) {
  for (const int id : {0, 0, -1, 1, -1}) {
    gst_buffer_add_video_region_of_interest_meta(buffer(), "car", 5, 5, 20, 20)->id = id;
  }
  std::vector<Object> objects = read();
  for (Object& object : objects) {
    EXPECT_FALSE(object.parent_id);
    object.track_id = 100 + object.region_id;
  }
  update_objects(buffer(), picture, objects);
  attach({dog});

  std::set<int> ids;
  for (const Object& object : read()) ids.insert(object.region_id);
  EXPECT_EQ(ids.size(), 6U);
  EXPECT_EQ(gst_buffer_get_n_meta(buffer(), GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE), 6U);
  for (size_t i = 0; i < objects.size(); ++i) {
    EXPECT_EQ(read().at(i).region_id, objects[i].region_id);
    int track = 0;
    gst_structure_get_int(parameter(objects[i].region_id, "object_id"), "id", &track);
    EXPECT_EQ(track, 100 + objects[i].region_id);
  }
}

TEST_F(Objects, IncludeWhatDlStreamerSaysOfARegion) {
  const auto add = [&](const char* label, int id, int parent, std::vector<const char*> parameters) {
    auto* added = gst_buffer_add_video_region_of_interest_meta(buffer(), label, 20, 10, 80, 40);
    added->id = id;
    added->parent_id = parent;
    for (const char* text : parameters) {
      gst_video_region_of_interest_meta_add_param(added, gst_structure_new_from_string(text));
    }
  };
  add("car", 0, -1, {"object_id, id=4", "color, label=red, label_id=2, model_name=paint"});
  add("plate", 1, 0, {"detection, x_min=0.1, x_max=0.5, y_min=0.1, y_max=0.5, rotation=0.25"});
  const std::vector<Object> objects = read();
  EXPECT_EQ(objects.at(0).track_id, 4U);
  const Attribute& color = objects[0].findings.attributes.at(0);
  EXPECT_EQ(color.name + color.model + color.label, "colorpaintred");
  EXPECT_EQ(color.label_id, 2);
  EXPECT_EQ(objects.at(1).parent_id, 0);
  EXPECT_FLOAT_EQ(objects[1].rotated.value().width, 80);
  EXPECT_EQ(objects[1].rotated->angle, 0.25F);
}

TEST_F(Objects, GoWithTheirRegions) {
  attach({test::sample_person(), dog});
  gst_buffer_remove_meta(buffer(), &region(0)->meta);
  ASSERT_EQ(read().size(), 1U);
  EXPECT_EQ(read()[0].label, "dog");
}

TEST_F(Objects, LeaveTheFramesResultsAloneAndTheReverse) {
  EXPECT_FALSE(read_frame_results(buffer(), picture).skipped);
  attach({test::sample_person()});
  write_frame_results(buffer(), picture, test::sample_frame());
  attach({dog});
  FrameResults results = read_frame_results(buffer(), picture);
  EXPECT_TRUE(results.skipped);
  results.zones.pop_back();
  write_frame_results(buffer(), picture, results);

  results = read_frame_results(buffer(), picture);
  EXPECT_EQ(results.zones.size(), 1U);
  EXPECT_EQ(results.findings.attributes.size(), 1U);
  EXPECT_EQ(results.findings.segmentations.size(), 1U);
  EXPECT_EQ(results.findings.tensors.size(), 1U);
  EXPECT_EQ(read().size(), 2U);
}

Ref<GstBuffer> samples_through(const std::string& element, const std::string& format, Size size) {
  const std::string caps = test::video_caps("I420", picture);
  auto frame = test::to_buffer(test::Picture(picture, {}), caps);
  attach_objects(frame.get(), picture, std::vector{test::sample_person(), test::sample_ship()});
  write_frame_results(frame.get(), picture, test::sample_frame());
  test::Harness harness(element);
  gst_harness_set_sink_caps_str(harness.get(), test::video_caps(format, size).c_str());
  harness.set_caps(caps);
  harness.push(std::move(frame));
  return harness.pull();
}

TEST_F(Objects, SurviveConvertingAndFollowScaling) {
  for (const float scale : {1.0F, 3.0F, 0.3F}) {
    SCOPED_TRACE(scale);
    const Size size{static_cast<int>(200 * scale), static_cast<int>(100 * scale)};
    const auto frame = samples_through("videoconvertscale", "RGB", size);
    const std::vector<Object> objects = read_objects(frame.get(), size);
    ASSERT_EQ(objects.size(), 2U);
    const Object& person = objects[0];
    EXPECT_FLOAT_EQ(person.box.left, 20.25F * scale);
    EXPECT_EQ(person.confidence, 0.75F);
    EXPECT_EQ(person.label_id, 0);
    EXPECT_EQ(person.track_id, 7U);
    EXPECT_EQ(person.findings.attributes.size(), 3U);
    EXPECT_FLOAT_EQ(person.keypoints.at(1).at.y, 70 * scale);
    EXPECT_FLOAT_EQ(person.mask.value().area.right, 80 * scale);
    EXPECT_FLOAT_EQ(objects[1].rotated.value().width, 40 * scale);
    const FrameResults results = read_frame_results(frame.get(), size);
    EXPECT_FLOAT_EQ(results.zones.at(0).points.at(1).x, 110 * scale);
    EXPECT_FLOAT_EQ(results.findings.segmentations.at(0).classes.area.bottom, 100 * scale);
  }
}

TEST_F(Objects, FollowCropsAndTurns) {
  if (!GST_CHECK_VERSION(1, 28, 0)) GTEST_SKIP() << "Only GStreamer 1.28 tells metadata of them";
  const auto cropped = samples_through("videocrop left=30 top=10", "I420", {170, 90});
  const std::vector<Object> objects = read_objects(cropped.get(), {170, 90});
  ASSERT_EQ(objects.size(), 2U);
  Object person = objects[objects[0].label == "person" ? 0 : 1];
  EXPECT_EQ(whole_pixels(person.box), (Rect{0, 10, 50, 70}));
  EXPECT_EQ(person.keypoints.at(0).at.x, 20);

  const auto rotated = samples_through("videoflip method=clockwise", "I420", {100, 200});
  person = read_objects(rotated.get(), {100, 200}).at(0);
  EXPECT_NEAR(person.keypoints.at(0).at.x, 70, 0.01);
  EXPECT_NEAR(person.keypoints.at(0).at.y, 50, 0.01);
  EXPECT_EQ(person.mask.value().size, (Size{8, 6}));
  EXPECT_NEAR(read_frame_results(rotated.get(), {100, 200}).zones.at(0).points.at(1).y, 110, 1);
}

}  // namespace
}  // namespace clnn::gst
