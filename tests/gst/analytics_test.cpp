// Our results as GstAnalytics metadata, to and from other elements.

#include <gst/analytics/analytics.h>
#include <gtest/gtest.h>

#include "gst/meta/copies.h"
#include "gst/meta/frame_results.h"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/sample_results.h"

namespace clnn::gst::test {
namespace {

constexpr Size picture{200, 100};
constexpr Rgb background{60, 60, 60};
constexpr auto kRelateTo = GST_ANALYTICS_REL_TYPE_RELATE_TO;
constexpr auto kContain = GST_ANALYTICS_REL_TYPE_CONTAIN;

class Analytics : public testing::Test {
 protected:
  void attach(const std::vector<Object>& objects) { attach_objects(buffer(), picture, objects); }
  std::vector<Object> read() const { return read_objects(buffer(), picture); }
  GstBuffer* buffer() const { return buffer_.get(); }
  GstAnalyticsRelationMeta* meta() const {
    return gst_buffer_add_analytics_relation_meta(buffer());
  }

  std::vector<GstAnalyticsMtd> related(unsigned id, GstAnalyticsRelTypes relation,
                                       GstAnalyticsMtdType type) const {
    std::vector<GstAnalyticsMtd> items;
    gpointer state = nullptr;
    GstAnalyticsMtd item;
    while (
        gst_analytics_relation_meta_get_direct_related(meta(), id, relation, type, &state, &item)) {
      items.push_back(item);
    }
    return items;
  }

  uint64_t only_track_of(unsigned detection) const {
    auto tracks = related(detection, kRelateTo, gst_analytics_tracking_mtd_get_mtd_type());
    EXPECT_EQ(tracks.size(), 1U);
    guint64 id = 0;
    gst_analytics_tracking_mtd_get_info(&tracks.at(0), &id, nullptr, nullptr, nullptr);
    return id;
  }

  // These write as another element would.
  unsigned add_detection(const char* label, const Rect& box) const {
    GstAnalyticsMtd item;
    gst_analytics_relation_meta_add_od_mtd(meta(), g_quark_from_string(label), box.x, box.y,
                                           box.width, box.height, 0.5F, &item);
    return item.id;
  }
  unsigned add_classes(std::vector<const char*> labels, std::vector<float> levels) const {
    std::vector<GQuark> names(labels.size());
    std::ranges::transform(labels, names.begin(), g_quark_from_string);
    GstAnalyticsMtd item;
    gst_analytics_relation_meta_add_cls_mtd(meta(), names.size(), levels.data(), names.data(),
                                            &item);
    return item.id;
  }
  void relate(unsigned from, GstAnalyticsRelTypes relation, unsigned to) const {
    gst_analytics_relation_meta_set_relation(meta(), relation, from, to);
  }

  Picture drawn_by(const std::string& element) {
    Harness harness(element);
    gst_harness_set_sink_caps_str(harness.get(), caps_.c_str());
    harness.set_caps(caps_);
    EXPECT_EQ(harness.push(buffer_), GST_FLOW_OK);
    return to_picture(harness.pull().get(), caps_);
  }

  const std::string caps_ = video_caps("RGB", picture);
  Ref<GstBuffer> buffer_ = to_buffer(Picture(picture, background), caps_);
};

TEST_F(Analytics, HasOurDetectionsTracksClassesAndParents) {
  attach({sample_person()});
  attach({{.box = {30, 22, 50, 40}, .label = "face", .parent_id = 0}});
  GstAnalyticsODMtd person;
  ASSERT_TRUE(gst_analytics_relation_meta_get_od_mtd(meta(), read().at(0).region_id, &person));
  Rect rect;
  float confidence = 0;
  gst_analytics_od_mtd_get_location(&person, &rect.x, &rect.y, &rect.width, &rect.height,
                                    &confidence);
  EXPECT_EQ(rect, (Rect{20, 20, 60, 70}));
  EXPECT_EQ(confidence, 0.75F);
  EXPECT_STREQ(g_quark_to_string(gst_analytics_od_mtd_get_obj_type(&person)), "person");
  EXPECT_EQ(only_track_of(person.id), 7U);
  EXPECT_EQ(related(person.id, kContain, gst_analytics_od_mtd_get_mtd_type()).at(0).id,
            static_cast<unsigned>(read().at(1).region_id));
  EXPECT_TRUE(related(person.id, kRelateTo, gst_analytics_cls_mtd_get_mtd_type()).empty());

  Object changed = read().at(0);
  changed.track_id = 8;
  changed.findings.attributes.at(0).label = "blue";
  update_objects(buffer(), picture, std::vector{changed});
  EXPECT_EQ(only_track_of(person.id), 8U);
  auto classes = related(person.id, kContain, gst_analytics_cls_mtd_get_mtd_type());
  ASSERT_EQ(classes.size(), 1U);
  EXPECT_STREQ(g_quark_to_string(gst_analytics_cls_mtd_get_quark(classes.data(), 0)), "blue");
  EXPECT_EQ(g_quark_try_string("Zoë"), 0U) << "Every text that is read would stay in memory";
  EXPECT_TRUE(read_frame_results(buffer(), picture).findings.attributes.empty());
}

TEST_F(Analytics, OfOtherElementsIsReadAndCompleted) {
  attach({{.box = {1, 1, 9, 9}, .label = "ours"}});
  GstAnalyticsTrackingMtd track;
  gst_analytics_relation_meta_add_tracking_mtd(meta(), 42, 0, &track);
  relate(0, kRelateTo, track.id);
  const unsigned car = add_detection("car", {5, 6, 70, 80});
  relate(car, kRelateTo, add_classes({"bus", "car"}, {0, 0}));
  relate(car, kContain, add_classes({"red", "blue"}, {0.25F, 0.75F}));
  relate(car, kContain, add_detection("plate", {10, 60, 20, 8}));
  add_classes({"day", "night"}, {0.5F, 0.25F});

  for (int round = 0; round < 2; ++round) {
    std::vector<Object> objects = read();
    ASSERT_EQ(objects.size(), 3U);
    EXPECT_EQ(objects[0].track_id, 42U);
    EXPECT_EQ(whole_pixels(objects[1].box), (Rect{5, 6, 70, 80}));
    EXPECT_EQ(objects[1].confidence, 0.5F);
    EXPECT_EQ(objects[1].label_id, 1);
    ASSERT_EQ(objects[1].findings.attributes.size(), 1U);
    EXPECT_EQ(objects[1].findings.attributes[0].label, "blue");
    EXPECT_EQ(objects[2].parent_id, objects[1].region_id);
    const FrameResults frame = read_frame_results(buffer(), picture);
    ASSERT_EQ(frame.findings.attributes.size(), 1U);
    EXPECT_EQ(frame.findings.attributes[0].label, "day");

    objects[1].track_id = 5;
    update_objects(buffer(), picture, objects);
    EXPECT_EQ(only_track_of(car), 5U);
  }
}

TEST_F(Analytics, AndRegionsOfOneObjectCountOnce) {
  for (const int x : {10, 50}) {
    gst_buffer_add_video_region_of_interest_meta(buffer(), "car", x, 10, 20, 20);
    add_detection("car", {x, 10, 20, 20});
  }
  add_detection("car", {90, 10, 20, 20});
  EXPECT_EQ(read().size(), 3U);
}

TEST_F(Analytics, OfOtherElementsIsDrawnByOurOverlay) {
  add_detection("car", {40, 40, 60, 40});
  const Picture drawn = drawn_by("cloverlay");
  EXPECT_NE(drawn.at(40, 60), background);
  EXPECT_EQ(drawn.at(70, 60), background);
}

TEST_F(Analytics, IsDrawnByObjectDetectionOverlay) {
  if (!adopt(gst_element_factory_find("objectdetectionoverlay"))) {
    GTEST_SKIP() << "There is no objectdetectionoverlay";
  }
  Object person = sample_person();
  attach({person});
  const Picture drawn = drawn_by("objectdetectionoverlay");
  EXPECT_GT(distance(drawn.at(20, 60), background), 50);
  EXPECT_GT(distance(drawn.at(50, 89), background), 50);
  EXPECT_EQ(drawn.at(50, 60), background);

  buffer_ = to_buffer(Picture(picture, background), caps_);
  person.findings = {};
  attach({person});
  EXPECT_TRUE(drawn_by("objectdetectionoverlay").pixels == drawn.pixels)
      << "An attribute took the label's place";
}

#if GST_CHECK_VERSION(1, 26, 0)

// What is left if an element keeps GstAnalytics alone.
Ref<GstBuffer> analytics_of(GstBuffer* buffer) {
  auto copy = make_writable(share(buffer));
  const auto strip = [](GstBuffer*, GstMeta** meta, gpointer) -> gboolean {
    if ((*meta)->info->api != GST_ANALYTICS_RELATION_META_API_TYPE) *meta = nullptr;
    return TRUE;
  };
  gst_buffer_foreach_meta(copy.get(), strip, nullptr);
  return copy;
}

TEST_F(Analytics, CarriesRotatedBoxesAndMasksAndFreesThem) {
  std::weak_ptr<const std::vector<uint8_t>> cells;
  {
    const Object person = sample_person();
    cells = person.mask->cells;
    attach({person, sample_ship()});
  }
  write_frame_results(buffer(), picture, sample_frame());
  buffer_ = analytics_of(buffer());

  const std::vector<Object> objects = read();
  EXPECT_EQ(*objects.at(0).mask.value().cells, *sample_person().mask->cells);
  EXPECT_EQ(whole_pixels(objects[0].mask->area), (Rect{20, 20, 60, 70}));
  EXPECT_EQ(objects.at(1).rotated.value().angle, 0.5F);
  EXPECT_EQ(objects[1].rotated->centre.x, 150);
  const Findings found = read_frame_results(buffer(), picture).findings;
  ASSERT_EQ(found.attributes.size(), 1U);
  EXPECT_EQ(found.attributes[0].label, "harbour");
  const Segmentation expected = sample_frame().findings.segmentations[0];
  EXPECT_EQ(*found.segmentations.at(0).classes.cells, *expected.classes.cells);
  EXPECT_EQ(*found.segmentations[0].labels, *expected.labels);

  buffer_ = {};
  EXPECT_TRUE(cells.expired());
}

TEST_F(Analytics, HasATensorMetaForEachModel) {
  FrameResults results = sample_frame();
  write_frame_results(buffer(), picture, results);
  results.findings.tensors.push_back(results.findings.tensors[0]);
  results.findings.tensors[1].model = "other";
  results.findings.tensors[1].id = "yolo-v8-out";
  write_frame_results(buffer(), picture, results);

  EXPECT_EQ(gst_buffer_get_n_meta(buffer(), GST_TENSOR_META_API_TYPE), 2U);
  const GstTensor* tensor = gst_tensor_meta_get(gst_buffer_get_tensor_meta(buffer()), 0);
  EXPECT_STREQ(g_quark_to_string(tensor->id), "classification-generic-out");
  EXPECT_EQ(tensor->data_type, GST_TENSOR_DATA_TYPE_FLOAT32);
  ASSERT_EQ(tensor->num_dims, 2U);
  EXPECT_EQ(tensor->dims[1], 3U);
  const std::array values{1.0F, 2.0F, 3.0F};
  EXPECT_EQ(gst_buffer_memcmp(tensor->data, 0, values.data(), sizeof values), 0);
}

TEST_F(Analytics, IsDrawnBySegmentationOverlay) {
  if (!adopt(gst_element_factory_find("segmentationoverlay"))) {
    GTEST_SKIP() << "There is no segmentationoverlay";
  }
  // The mask is set from -10 to 30, and the picture starts at 0.
  attach({{.box = {0, 20, 40, 90}, .mask = framed_mask({-30, 20, 50, 90}, {8, 8})}});
  write_frame_results(buffer(), picture, sample_frame());
  const Picture drawn = drawn_by("segmentationoverlay");
  for (const int x : {1, 28, 45, 135}) EXPECT_NE(drawn.at(x, 50), background) << x;
  for (const int x : {32, 145}) EXPECT_EQ(drawn.at(x, 50), background) << x;
}

#endif

}  // namespace
}  // namespace clnn::gst::test
