#include "gst/meta/objects.h"

#include <gst/video/video.h>
#include <gtest/gtest.h>

#include <array>
#include <set>

#if CLNN_HAS_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"

namespace clnn::gst {
namespace {

constexpr Size picture{200, 100};

class Objects : public testing::Test {
 protected:
  void attach(const std::vector<Object>& objects) { attach_objects(buffer(), picture, objects); }
  std::vector<Object> read() const { return read_objects(buffer(), picture); }
  GstBuffer* buffer() const { return buffer_.get(); }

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

TEST_F(Objects, SurviveConvertingAndScaling) {
  const std::string caps = test::video_caps("I420", picture);
  auto frame = test::to_buffer(test::Picture(picture, {}), caps);
  attach_objects(frame.get(), picture, std::vector{dog});
  test::Harness converter("videoconvertscale");
  gst_harness_set_sink_caps_str(converter.get(), test::video_caps("RGB", {400, 200}).c_str());
  converter.set_caps(caps);
  converter.push(std::move(frame));

  const std::vector<Object> objects = read_objects(converter.pull().get(), {400, 200});
  ASSERT_EQ(objects.size(), 1U);
  EXPECT_EQ(whole_pixels(objects[0].box), (Rect{21, 42, 80, 78}));
  EXPECT_EQ(objects[0].confidence, 0.75F);
  EXPECT_EQ(objects[0].label_id, 16);
  EXPECT_EQ(objects[0].track_id, 7U);
}

#if CLNN_HAS_ANALYTICS

TEST_F(Objects, AreAnalyticsDetectionsToo) {
  attach({dog});
  GstAnalyticsODMtd detection;
  ASSERT_TRUE(gst_analytics_relation_meta_get_od_mtd(
      gst_buffer_get_analytics_relation_meta(buffer()), read().at(0).region_id, &detection));
  Rect rect;
  float confidence = 0;
  gst_analytics_od_mtd_get_location(&detection, &rect.x, &rect.y, &rect.width, &rect.height,
                                    &confidence);
  EXPECT_EQ(rect, (Rect{10, 21, 41, 39}));
  EXPECT_EQ(confidence, 0.75F);
  EXPECT_STREQ(g_quark_to_string(gst_analytics_od_mtd_get_obj_type(&detection)), "dog");
}

TEST_F(Objects, IncludeAnalyticsDetectionsAndTracksOfOtherElements) {
  attach({{.box = {1, 1, 9, 9}, .label = "ours"}});
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer());
  GstAnalyticsODMtd detection;
  gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_string("cat"), 5, 6, 7, 8, 0.5F,
                                         &detection);
  GstAnalyticsTrackingMtd track;
  gst_analytics_relation_meta_add_tracking_mtd(meta, 42, 0, &track);
  gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, 0, track.id);

  const std::vector<Object> objects = read();
  ASSERT_EQ(objects.size(), 2U);
  EXPECT_EQ(objects[0].track_id, 42U);
  EXPECT_EQ(objects[1].label, "cat");
  EXPECT_EQ(objects[1].confidence, 0.5F);
  EXPECT_EQ(whole_pixels(objects[1].box), (Rect{5, 6, 7, 8}));
}

#endif

}  // namespace
}  // namespace clnn::gst
