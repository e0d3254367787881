// Detectors that the table decodes. Every expected box is worked out from the family's definition.

#include "engine/models/side_file.h"
#include "tests/engine/planted.h"

namespace clnn::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

void expect_point(const Detection& found, size_t number, Point at) {
  EXPECT_NEAR(found.keypoints.at(number).at.x, at.x, 0.01);
  EXPECT_NEAR(found.keypoints.at(number).at.y, at.y, 0.01);
}

// The second anchor of cell (1, 2), at stride 16.
TEST(BoxLayouts, ScrfdIsTheSameAsRowsWithNoBatchOrAsMaps) {
  const std::vector<float> sides{1, 0.5F, 2, 1};
  const std::vector<float> points{0, 0, 0.5F, -1, 0, 0, 0, 0, 0, 0};
  for (const bool as_maps : {false, true}) {
    Planted model;
    for (const std::vector<float>& values : {std::vector{kYes}, sides, points}) {
      for (const int64_t stride : {8, 16, 32}) {
        const int64_t width = std::ssize(values);
        const std::vector planted = stride == 16 ? values : std::vector<float>();
        model.output(as_maps ? model.map(stride, 2 * width, kNo, 1, 2, width, planted)
                             : model.layer({2 * (64 / stride) * (64 / stride), width}, kNo,
                                           stride == 16 ? 19 * width : 0, planted));
      }
    }
    expect_point(model.one_object("scrfd", 0, {0, 24, 48, 48}), 1, {24, 16});
    EXPECT_EQ(model.description.labels.at(0), "face");
  }
}

// The first prior of cell (1, 1), at stride 16, is a square of 64 at (24, 24).
TEST(BoxLayouts, RetinaFaceDecodesFromPriorsInAnyOrderOfOutputs) {
  Planted model;
  constexpr int64_t kRow = 128 + 10;
  model.output(model.rows(168, 0, kRow, {1, -1, 0, 0, 0, 0, 0, 0, 0, 0}));
  model.output(model.node(
      "Softmax", {model.join({model.rows(168, 0, 0, {0}), model.rows(168, kNo, kRow, {kYes})})}));
  model.output(model.rows(168, 0, kRow, {1.25F, 0, 0, -5 * std::log(2.0F)}));
  expect_point(model.one_object("retinaface", 0, {0, 8, 64, 40}), 0, {30.4F, 17.6F});
}

TEST(BoxLayouts, CenterFaceHasYFirstAndItsPointsInTheBox) {
  Planted model;
  model.output(model.sigmoid(model.map(4, 1, kNo, 5, 3, 0, {kYes})));
  model.output(model.map(4, 2, 0, 5, 3, 0, {std::log(4.0F), std::log(2.0F)}));
  model.output(model.map(4, 2, 0, 5, 3, 0, {0.5F, -0.5F}));
  model.output(model.map(4, 10, 0, 5, 3, 0, {0.25F, 1}));
  expect_point(model.one_object("centerface", 0, {16, 8, 24, 24}), 0, {24, 12});
}

// The second anchor of cell (1, 2), at stride 16, with all of its box's logits 0.
void add_anchor_maps(Planted& model, const std::vector<float>& after_box) {
  std::vector<float> values(4, 0);
  values.insert(values.end(), after_box.begin(), after_box.end());
  const int64_t width = std::ssize(values);
  for (const int64_t stride : {32, 16, 8}) {
    model.output(stride == 16 ? model.map(stride, 3 * width, kNo, 1, 2, width, values)
                              : model.map(stride, 3 * width, kNo));
  }
}

Box around(Point centre, float width, float height) {
  return {centre.x - width / 2, centre.y - height / 2, centre.x + width / 2, centre.y + height / 2};
}

TEST(BoxLayouts, RawYolosTakeTheAnchorsOfTheirBackboneOrOfTheFile) {
  const std::vector<std::tuple<std::string, std::vector<std::string>, int64_t, Box>> versions{
      {"yolov3-raw", {"LeakyRelu"}, 3, around({24, 40}, 62, 45)},
      {"yolov4-raw", {"LeakyRelu", "Softplus"}, 3, around({24, 40}, 76, 55)},
      {"yolov5-raw", {}, 6, around({24, 40}, 62, 45)},
      {"yolov7-raw", {"MaxPool"}, 3, around({24, 40}, 76, 55)}};
  for (const auto& [preset, operators, window, box] : versions) {
    Planted model;
    model.features() = model.conv(model.features(), 3, 3, window, 1);
    for (const std::string& type : operators)
      model.node(type, {model.features()},
                 {{"kernel_shape", Shape{2, 2}}, {"strides", Shape{2, 2}}});
    add_anchor_maps(model, {20, kNo, kYes});
    model.one_object(preset, 1, box);
    model.model().metadata["anchors"] = "[[1,1,1,1,1,1], [1,1, 10.5,20, 1,1], [1,1,1,1,1,1]]";
    model.one_object(preset, 1, around({24, 40}, 10.5F, 20));
  }
}

TEST(BoxLayouts, YoloV5FaceIsToldFromElevenClassesByItsStem) {
  Planted model;
  add_anchor_maps(model, {20, 0.5F, -0.25F, 0, 0, 0, 0, 0, 0, 0, 0, kYes});
  expect_point(
      model.one_object("yolov5-face", 0, around({24, 40}, 43, 55), {.preset = "yolov5-face"}), 0,
      {16 + 21.5F, 32 - 13.75F});
  EXPECT_EQ(prepare_model(model.model()).description.class_count, 11);
}

TEST(BoxLayouts, RawYoloV8IsToldFromItsFaceVariantByItsLayers) {
  std::vector<float> bins(64, -30);
  bins[1] = bins[16 + 2] = bins[32 + 1] = bins[48] = 0;
  for (const bool has_points : {false, true}) {
    Planted model;
    for (const int64_t stride : {8, 16, 32}) {
      const auto map = [&](int64_t channels, float usual, const std::vector<float>& values) {
        return stride == 16 ? model.map(stride, channels, usual, 1, 2, 0, values)
                            : model.map(stride, channels, usual);
      };
      std::vector parts{map(64, 0, bins), map(has_points ? 1 : 16, kNo, {kYes})};
      if (has_points) parts.push_back(map(15, 0, {0.5F, -0.25F, kYes}));
      model.output(model.join(parts, 1));
    }
    const Detection found =
        model.one_object(has_points ? "yolov8-raw-pose" : "yolov8-raw", 0, {8, 8, 40, 40});
    if (!has_points) continue;
    expect_point(found, 0, {32, 24});
    EXPECT_NEAR(found.keypoints[0].confidence, kYesScore, 1e-3);
  }
}

TEST(BoxLayouts, FinishedRowsHaveTheirClassWhereTheWholeNumbersAre) {
  const auto number = [](Planted& model, int64_t rows) {
    const std::string best =
        model.node("ArgMax", {model.rows(rows, 0, 3, {0, 0, 1})}, {{"axis", int64_t{2}}});
    return model.node("Cast", {best}, {{"to", int64_t{1}}});
  };
  Planted deepstream;
  deepstream.output(
      deepstream.join({deepstream.doubled(deepstream.rows(252, 0, 3, {1, 2, 15, 20})),
                       deepstream.rows(252, 0, 3, {kYesScore}), number(deepstream, 252)}));
  deepstream.one_object("yolo-deepstream", 2, {2, 4, 30, 40});

  for (const bool class_first : {true, false}) {
    Planted model;
    std::vector parts{model.rows(9, 0, 3, {0, 2, 4, 30, 40}), number(model, 9),
                      model.rows(9, 0, 3, {kYesScore})};
    if (!class_first) std::swap(parts[1], parts[2]);
    model.output(model.node("Reshape", {model.join(parts), model.integers({9, 7})}));
    model.one_object(class_first ? "yolo-flat" : "yolo-nas-flat", 2, {2, 4, 30, 40});
  }
}

// Two boxes, of which the model's own suppression keeps one.
TEST(BoxLayouts, AGraphsOwnSuppressionIsCutOffOrElseItsUnusedRowsAreIgnored) {
  for (const bool has_one_source : {true, false}) {
    Planted model;
    const auto part = [&](const std::string& x, int64_t axis, int64_t first, int64_t end) {
      return model.node(
          "Slice", {x, model.integers({first}), model.integers({end}), model.integers({axis})});
    };
    std::string boxes = model.doubled(model.rows(84, 0, 0, {8, 8, 15, 20}));
    std::string scores = model.sigmoid(model.rows(84, kNo, 0, {kYes}));
    if (has_one_source) {
      const std::string all = model.join({model.rotated(boxes), model.rotated(scores)}, 1);
      boxes = model.rotated(part(all, 1, 0, 4));
      scores = model.rotated(part(all, 1, 4, 5));
    }
    const std::string kept =
        model.node("NonMaxSuppression", {boxes, model.rotated(scores), model.integers({5}),
                                         model.reals({1}, {0.5F}), model.reals({1}, {0.1F})});
    const std::string rows = model.node("Squeeze", {part(kept, 1, 2, 3), model.integers({1})});
    const auto chosen = [&](const std::string& x) {
      return model.node("Gather", {model.node("Squeeze", {x, model.integers({0})}), rows});
    };
    const std::string numbers = model.node("Cast", {kept}, {{"to", int64_t{1}}});
    model.output(model.join(
        {part(numbers, 1, 0, 1), chosen(boxes), chosen(scores), part(numbers, 1, 1, 2)}, 1));
    model.one_object(has_one_source ? "yolov8" : "yolo-nas-flat", 0,
                     has_one_source ? Box{1, -4, 31, 36} : Box{16, 16, 30, 40});
  }
}

TEST(BoxLayouts, RfDetrGivesTheMaskOfEachQueryThatPasses) {
  Planted model;
  model.attend(true);
  model.named_output("dets", model.sigmoid(model.rows(10, kNo, 3, {0, 0, 0, 0})));
  model.output(model.rows(10, kNo, 3, {kNo, kNo, kYes}));
  model.output(model.layer({1, 10, 16, 16}, -5, 3 * 256, std::vector(8 * 16, 5.0F)));
  const Mask mask = model.one_object("rfdetr", 2, {16, 16, 48, 48}).mask.value_or(Mask{});
  ASSERT_EQ(mask.size, (Size{32, 32}));
  for (int y = 0; y < 32; ++y) EXPECT_EQ(mask.cells->at(32 * y + 3), y < 16) << y;
}

ModelHints described(const std::string& text) {
  ModelHints hints;
  parse_side_file(text, hints.side_file);
  return hints;
}

TEST(SideFiles, DescribeANewDetectorOrChangeAPresets) {
  Planted model;
  model.output(model.map(16, 4, 0, 1, 2, 0, {0.25F, 0, 0, std::log(0.5F)}));
  model.output(model.map(16, 2, kNo, 1, 2, 1, {kYes}));
  model.one_object("described", 1, around({28, 40}, 20, 15),
                   described("\xEF\xBB\xBF"
                             R"({"mean": [1, 2, 3], "std": 2, "labels": ["a", "b"], // own
      "color-order": "bgr", "threshold": 0.5,
      "decoder": {"strides": [16], "anchors": [[[20, 30]]], "box": "offsets", "cell-offset": 0.5}})"));
  EXPECT_THAT(to_string(model.description.recipe),
              HasSubstr("color-order=bgr mean=1,2,3 std=2,2,2"));
  EXPECT_EQ(model.description.labels.at(1), "b");
  EXPECT_EQ(model.description.threshold, 0.5F);

  Planted yolo;
  add_anchor_maps(yolo, {20, kYes});
  yolo.one_object(
      "yolov5-raw", 0, around({24, 40}, 9, 9),
      described(
          R"({"preset": "yolov5-raw", "decoder": {"anchors": [[1,1,1], [1,9,1], [1,1,1]]}})"));
}

TEST(SideFiles, AMistakeIsAnErrorThatNamesTheKey) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {R"({"version": 2})", "later release"},
      {R"({"colour-order": "rgb"})", R"("colour-order" is none of: version, preset)"},
      {R"({"mean": [1, 2]})", R"("mean" must be one number or three)"},
      {R"({"resize": "fit"})", "stretch, letterbox"},
      {R"({"labels": "a"})", R"("labels" must be like)"},
      {R"({"decoder": {"strides": [0]}})", R"("strides" must be)"},
      {R"({"decoder": {"anchors": [4]}})", "a list for each stride"},
      {"{", "not JSON"}};
  for (const auto& mistake : mistakes)
    EXPECT_THAT([&] { described(mistake.first); }, ThrowsMessage<Error>(HasSubstr(mistake.second)));
}

}  // namespace
}  // namespace clnn::test
