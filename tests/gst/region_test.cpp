// The four inference elements on parts of a frame: objects, a region of interest and tiles.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "engine/vision/placement.h"
#include "gst/infer/object_crops.h"
#include "gst/meta/frame_results.h"
#include "tests/gst/rig/color_model.h"
#include "tests/gst/rig/gated_device.h"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/tiny_model.h"

namespace clnn::gst::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr Size kFrame{512, 256};
constexpr Rgb kRed{255, 0, 0};
constexpr Rgb kGreen{0, 255, 0};
constexpr Rgb kBlue{0, 0, 255};

class Regions : public testing::Test {
 protected:
  Regions() {
    picture.fill({0, 0, 128, 128}, kRed);
    picture.fill({128, 0, 384, 256}, kGreen);
    picture.fill({0, 128, 128, 128}, kBlue);
  }

  void start(const std::string& description, GstContext* context = nullptr) {
    harness.emplace(description, context);
    harness->set_caps(video_caps("RGB", kFrame));
  }
  std::string classifier(const std::string& name = "colors") const {
    return "clclassify model=" + save_color_model(folder / (name + ".onnx"));
  }

  Ref<GstBuffer> frame_with(const std::vector<Object>& objects) const {
    auto buffer = to_buffer(picture, video_caps("RGB", kFrame));
    attach_objects(buffer.get(), kFrame, objects);
    return buffer;
  }
  std::vector<Object> pass(Ref<GstBuffer> buffer) {
    harness->push(std::move(buffer));
    last = harness->pull();
    return read_objects(last.get(), kFrame);
  }
  std::vector<Object> pass(const std::vector<Object>& objects = {}) {
    return pass(frame_with(objects));
  }
  FrameResults frame_results() const { return read_frame_results(last.get(), kFrame); }
  uint64_t runs() { return statistic(harness->element(), "regions"); }

  // "-" for an object that got none.
  static std::vector<std::string> colors(const std::vector<Object>& objects) {
    std::vector<std::string> labels;
    labels.reserve(objects.size());
    for (const Object& object : objects)
      labels.push_back(object.findings.attributes.empty() ? "-"
                                                          : object.findings.attributes[0].label);
    return labels;
  }
  static std::vector<Rect> rects(const std::vector<Object>& objects) {
    std::vector<Rect> all;
    all.reserve(objects.size());
    for (const Object& object : objects) all.push_back(whole_pixels(object.box));
    return all;
  }

  Picture picture{kFrame, {}};
  ScratchFolder folder;
  std::optional<Harness> harness;
  Ref<GstBuffer> last;
};

TEST_F(Regions, TheFrameIsClassifiedUnlessRegionsAreAskedFor) {
  start(classifier() + " top-k=2");
  EXPECT_THAT(colors(pass({{{0, 0, 50, 50}, "box"}})), ElementsAre("-"));
  const std::vector<Attribute> best = frame_results().findings.attributes;
  ASSERT_EQ(best.size(), 2U);
  EXPECT_EQ(best[0].name, "classification_layer_name:output");
  EXPECT_EQ(best[0].label, "green");
  EXPECT_EQ(best[0].model, "colors");
  EXPECT_GT(best[0].confidence, best[1].confidence);
}

TEST_F(Regions, AwkwardRegionsOfAnotherElementAreClippedOrSkipped) {
  start(classifier() + " inference-region=roi-list");
  auto buffer = frame_with({});
  for (const Rect& rect :
       {Rect{127, 5, 1, 1}, {129, 3, 1, 77}, {-40, 200, 61, 900}, {600, 0, 9, 9}, {5, 5, 0, 9}})
    gst_buffer_add_video_region_of_interest_meta(buffer.get(), "thing", rect.x, rect.y, rect.width,
                                                 rect.height);
  const std::vector<Object> objects = pass(std::move(buffer));
  EXPECT_THAT(colors(objects), ElementsAre("red", "green", "blue"));
  EXPECT_EQ(objects.at(0).label, "thing");
  EXPECT_THAT(pass(), IsEmpty());
  EXPECT_EQ(runs(), 3U);
}

TEST_F(Regions, HundredsShareBatchesAndOneUploadForEach) {
  const Gate discrete(true);
  start(classifier() + " inference-region=roi-list batch-size=100", discrete.context());
  std::vector<Object> objects;
  std::vector<std::string> expected;
  for (int i = 0; i < 300; ++i) {
    const auto x = static_cast<float>(i);
    objects.push_back({{x, 7, x + 1, 30}, "box"});
    expected.emplace_back(i < 128 ? "red" : "green");
  }
  EXPECT_EQ(colors(pass(objects)), expected);
  EXPECT_EQ(statistic(harness->element(), "batches"), 3U);
  EXPECT_EQ(statistic(harness->element(), "host-copy-bytes"),
            3U * 3 * kFrame.width * kFrame.height);
}

TEST_F(Regions, ObjectClassAndRoiChooseAmongThem) {
  start(classifier() + " object-class=cat,dog roi=0,0,256,256");
  EXPECT_THAT(colors(pass({{{0, 0, 9, 9}, "dog"},
                           {{0, 0, 9, 9}, "car"},
                           {{200, 0, 300, 9}, "cat"},
                           {{250, 0, 300, 9}, "cat"}})),
              ElementsAre("red", "-", "green", "-"));
}

TEST_F(Regions, ATrackKeepsItsResultUntilItIsDueOrTheStreamRestarts) {
  start(classifier() + " inference-region=roi-list reclassify-interval=3");
  const auto at = [&](float x) {
    return colors(pass({{.box = {x, 0, x + 9, 9}, .track_id = 7}, {.box = {x, 0, x + 9, 9}}}));
  };
  EXPECT_THAT(at(0), ElementsAre("red", "red"));
  EXPECT_THAT(at(200), ElementsAre("red", "green"));
  EXPECT_THAT(at(200), ElementsAre("red", "green"));
  EXPECT_THAT(at(200), ElementsAre("green", "green"));
  EXPECT_EQ(runs(), 6U);
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  harness->push(gst_event_new_segment(&segment));
  EXPECT_THAT(at(0), ElementsAre("red", "red"));
  g_object_set(harness->element(), "inference-interval", 100, nullptr);
  EXPECT_THAT(at(200), ElementsAre("red", "-"));
}

TEST_F(Regions, TwoModelsWithOneOutputNameKeepBothResults) {
  start(classifier("first") + " inference-region=roi-list");
  pass({{{0, 0, 9, 9}}});
  start(classifier("second") + " inference-region=roi-list");
  const std::vector<Attribute> both = pass(last).at(0).findings.attributes;
  ASSERT_EQ(both.size(), 2U);
  EXPECT_EQ(both[1].name, "classification_layer_name:output/second");
}

TEST_F(Regions, ATurnedObjectIsSeenUpright) {
  start(classifier() + " inference-region=roi-list resize=stretch dump-input=" + folder / "seen" +
        " name=c");
  // Its width runs down the border between red and blue.
  pass({{.box = {54, 98, 74, 158}, .rotated = RotatedBox{{64, 128}, 60, 20, 1.5708F}}});
  const Picture seen = Picture::read_png(folder / "seen/c-000000-000.png");
  EXPECT_EQ(seen.at(2, 13), kRed);
  EXPECT_EQ(seen.at(13, 2), kBlue);
}

TEST_F(Regions, PlainValuesGoByTheirLabelsAndHaveNoConfidence) {
  start(classifier() + " preset=values std=255 inference-region=roi-list");
  const auto attributes = pass({{.box = {140, 10, 200, 70}}}).at(0).findings.attributes;
  ASSERT_EQ(attributes.size(), 3U);
  EXPECT_EQ(attributes[1].name, "green");
  EXPECT_NEAR(attributes[1].value.value(), 1, 0.01);
  EXPECT_FALSE(attributes[1].confidence);
}

TEST_F(Regions, ACropCanBeWidenedAndEnlarged) {
  start(classifier() + " preset=values std=255 inference-region=roi-list crop-scale=2");
  // A green box of 20 x 40 becomes a square of 80, whose left eighth is red.
  const auto attributes = pass({{.box = {148, 40, 168, 80}}}).at(0).findings.attributes;
  EXPECT_NEAR(attributes.at(0).value.value(), 0.125, 0.01);
}

TEST(ObjectCrops, AFaceIsAlignedAsArcFaceHasIt) {
  // ArcFace's own points, twice as large and a quarter turn clockwise about (300, 200).
  Object face{.box = {250, 150, 350, 250}};
  for (const auto [x, y] : {Point{38.29F, 51.70F},
                            {73.53F, 51.50F},
                            {56.03F, 71.74F},
                            {41.55F, 92.37F},
                            {70.73F, 92.20F}})
    face.keypoints.push_back({{300 - 2 * (y - 56), 200 + 2 * (x - 56)}});
  const RotatedBox crop = crop_for(face, {.input = {112, 112}, .aligns = true}).value();
  EXPECT_NEAR(crop.centre.x, 300, 0.01);
  EXPECT_NEAR(crop.centre.y, 200, 0.01);
  EXPECT_NEAR(crop.width, 224, 0.01);
  EXPECT_NEAR(crop.angle, 1.5708, 0.001);
  EXPECT_FALSE(crop_for(face, {.input = {112, 112}}));
}

TEST(ObjectCrops, AnEnlargedCropIsAsUprightAsAPlainOne) {
  const Rect region{10, 20, 40, 40};
  const Recipe recipe{.input = {8, 8}};
  for (const bool mirrored : {false, true}) {
    for (int turns = 0; turns < 4; ++turns) {
      const Orientation orientation{mirrored, turns};
      const RotatedBox crop =
          crop_for({.box = to_box(region)}, {recipe.input, 1, false, orientation}).value();
      EXPECT_THAT(place_rotated(crop, region, mirrored, recipe).to_frame,
                  testing::Pointwise(testing::FloatNear(1e-3F),
                                     place(region, orientation, 1, recipe).to_frame))
          << mirrored << turns;
    }
  }
}

TEST_F(Regions, AMaskCoversTheFrameOrItsObject) {
  const std::string element = "clsegment model=" + save_color_model(folder / "pixels.onnx", true);
  start(element);
  pass();
  const Segmentation whole = frame_results().findings.segmentations.at(0);
  EXPECT_THAT(*whole.labels, ElementsAre("red", "green", "blue"));
  EXPECT_EQ(whole_pixels(whole.classes.area), (Rect{0, 0, 512, 256}));
  EXPECT_EQ(std::ranges::count(*whole.classes.cells, 2), 4 * 8);

  start(element + " inference-region=roi-list");
  const Mask part = pass({{{96, 0, 160, 64}}}).at(0).findings.segmentations.at(0).classes;
  EXPECT_EQ(whole_pixels(part.area), (Rect{96, 0, 64, 64}));
  EXPECT_EQ(std::ranges::count(*part.cells, 1), 8 * 16);
}

TEST_F(Regions, AnApplicationDecodesRawTensorsIntoObjects) {
  start("clinfer object-class=box mean=0 std=255 resize=stretch model=" +
        save_color_model(folder / "colors.onnx"));
  const auto decode = +[](GstElement* element, GstBuffer*, const GstStructure* tensors, gpointer) {
    const GstStructure* output =
        gst_value_get_structure(gst_structure_get_value(tensors, "output"));
    EXPECT_STREQ(gst_structure_get_string(output, "type"), "float32");
    EXPECT_EQ(gst_value_array_get_size(gst_structure_get_value(output, "dims")), 4U);
    auto* bytes = static_cast<GBytes*>(g_value_get_boxed(gst_structure_get_value(output, "data")));
    const double red = *static_cast<const float*>(g_bytes_get_data(bytes, nullptr));
    gboolean added = FALSE;
    g_signal_emit_by_name(element, "add-object", "left half", red, 0.0, 0.0, 8.0, 16.0, &added);
  };
  g_signal_connect(harness->element(), "decode", G_CALLBACK(decode), nullptr);
  const std::vector<Object> objects = pass({{{96, 10, 160, 74}, "box"}});
  EXPECT_THAT(rects(objects), ElementsAre(Rect{96, 10, 64, 64}, Rect{96, 10, 32, 64}));
  EXPECT_THAT(objects.at(0).findings.tensors.at(0).value->reals(), ElementsAre(0.5F, 0.5F, 0));
  EXPECT_EQ(objects.at(1).confidence, 0.5F);
  EXPECT_EQ(objects.at(1).parent_id, objects.at(0).region_id);

  gboolean added = TRUE;
  g_signal_emit_by_name(harness->element(), "add-object", "late", 1.0, 0.0, 0.0, 8.0, 8.0, &added);
  EXPECT_FALSE(added);
}

TEST_F(Regions, ADetectorLooksInsideObjectsOrARoi) {
  picture = Picture(kFrame, {});
  picture.fill({300, 116, 8, 8}, kBlue);
  picture.fill({16, 16, 8, 8}, kRed);
  start("cldetect object-class=window model=" + tiny_model());
  const std::vector<Object> objects =
      pass({{{260, 100, 388, 228}, "window"}, {{0, 0, 128, 128}, "door"}});
  ASSERT_EQ(objects.size(), 3U);
  EXPECT_EQ(whole_pixels(objects[2].box), (Rect{300, 116, 8, 8}));
  EXPECT_EQ(objects[2].parent_id, objects[0].region_id);

  start("cldetect roi=260,100,388,228 model=" + tiny_model());
  EXPECT_THAT(rects(pass()), ElementsAre(Rect{300, 116, 8, 8}));
  start("cldetect roi=600,0,700,50 model=" + tiny_model());
  EXPECT_THAT(harness->messages().errors, ElementsAre(HasSubstr("512 x 256")));
  EXPECT_THAT(Harness("cldetect roi=9,9,5,5 model=" + tiny_model()).messages().errors,
              ElementsAre(HasSubstr("left,top,right,bottom")));
}

TEST_F(Regions, TilesFindSmallObjectsOnce) {
  picture = Picture(kFrame, {});
  picture.fill({104, 72, 8, 8}, kRed);  // Four tiles see it.
  picture.fill({496, 240, 8, 8}, kBlue);
  start("cldetect model=" + tiny_model());
  EXPECT_THAT(pass(), IsEmpty());
  g_object_set(harness->element(), "tile-size", 128, nullptr);
  EXPECT_THAT(rects(pass()), UnorderedElementsAre(Rect{104, 72, 8, 8}, Rect{496, 240, 8, 8}));
  EXPECT_EQ(runs(), 1U + 1 + 5 * 3);
}

}  // namespace
}  // namespace clnn::gst::test
