// Recognising and decoding each family, on models whose outputs are planted. They run on the host.

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "engine/base/error.h"
#include "engine/models/class_names.h"
#include "tests/engine/planted.h"

namespace clnn::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

// Logits that put the left, top, right and bottom 1, 1, 2 and 0 strides away.
std::vector<float> distances() {
  std::vector<float> bins(32, -30);
  bins[1] = bins[8 + 1] = bins[16 + 2] = bins[24] = 0;
  return bins;
}

// Cell 5 of the second stride is at (1, 1).
TEST(Families, PicoDetAndNanoDetDifferInTheirExporter) {
  for (const auto& [producer, preset] :
       {std::pair("pytorch", "nanodet"), {"Paddle2ONNX", "picodet"}}) {
    Planted model;
    for (const int64_t cells : {64, 16, 4})
      model.output(model.rows(cells, kNo, cells / 3, {kNo, cells == 16 ? kYes : kNo}));
    for (const int64_t cells : {64, 16, 4})
      model.output(model.rows(cells, 0, cells / 3, distances()));
    model.model().producer = producer;
    model.one_object(preset, 1, {8, 8, 56, 24});
  }
}

TEST(Families, NanoDetPlusIsNotTakenForYolox) {
  Planted model;
  model.output(model.join({model.sigmoid(model.rows(85, kNo, 69, {kNo, kNo, kYes})),
                           model.rows(85, 0, 69, distances())}));
  model.one_object("nanodet-plus", 2, {0, 0, 48, 16});
}

// The boxes and two classes of a YOLOv8, then `extra`.
void add_columns(Planted& model, const std::vector<float>& extra) {
  model.output(model.rotated(model.join({model.doubled(model.rows(84, 0, 7, {16, 12, 8, 4})),
                                         model.sigmoid(model.rows(84, kNo, 7, {kNo, kYes})),
                                         model.rows(84, 0, 7, extra)})));
}

TEST(Families, TheLastNodesTellKeypointsAndAnglesFromClasses) {
  Planted pose;
  add_columns(pose, {1, 2, 0.5F, 4, 5, 0.25F});
  const Detection person = pose.one_object("yolov8-pose", 1, {24, 20, 40, 28});
  ASSERT_EQ(person.keypoints.size(), 2U);
  EXPECT_EQ(person.keypoints[1].at.y, 5);
  EXPECT_EQ(person.keypoints[1].confidence, 0.25F);
  pose.model().metadata = {{"task", "pose"}, {"kpt_shape", "[3, 2]"}};
  EXPECT_EQ(pose.one_object("yolov8-pose", 1, {24, 20, 40, 28}).keypoints.size(), 3U);

  Planted rotated;
  add_columns(rotated, {std::numbers::pi_v<float> / 2});
  EXPECT_EQ(
      rotated.one_object("yolov8-obb", 1, {28, 16, 36, 32}).rotated.value_or(RotatedBox{}).width,
      16);
}

TEST(Families, AMaskIsWhereTheWeightedPrototypesArePositiveInsideTheBox) {
  Planted model;
  add_columns(model, {1, -2});
  // The first prototype is 1 everywhere, and the second 1 from row 6 (pixel 24) down.
  std::vector<float> top_rows(6 * 16, 0);
  model.output(model.layer({1, 2, 16, 16}, 1, 256, top_rows));
  const Mask mask = model.one_object("yolov8-seg", 1, {24, 20, 40, 28}).mask.value_or(Mask{});
  ASSERT_EQ(mask.size, (Size{16, 8}));
  for (int y = 0; y < 8; ++y) EXPECT_EQ(mask.cells->at(16 * y + 3), y < 4) << y;
}

TEST(Families, EndToEndRowsEndInAnAngle) {
  Planted model;
  model.output(model.rows(300, 0, 3, {32, 24, 16, 8, kYesScore, 5, 0}));
  model.model().metadata = {{"end2end", "True"}};
  model.one_object("yolo-end2end-obb", 5, {24, 20, 40, 28});
}

TEST(Families, DeformableAttentionMeansSigmoidScores) {
  Planted raw;
  raw.attend(true);
  raw.output(raw.rows(10, kNo, 3, {kNo, kNo, kYes}));
  raw.output(raw.rows(10, 0, 3, {0.5F, 0.5F, 0.25F, 0.5F}));
  raw.one_object("rtdetr-raw", 2, {24, 16, 40, 48});

  for (const bool picked : {false, true}) {
    Planted joined;
    joined.attend(true);
    joined.output(joined.join({joined.rows(10, 0, 3, {0.5F, 0.5F, 0.25F, 0.5F}),
                               picked ? joined.rows(10, 0, 3, {kYesScore, 1})
                                      : joined.sigmoid(joined.rows(10, kNo, 3, {kNo, kYes}))}));
    joined.one_object("rtdetr-ultralytics", 1, {24, 16, 40, 48});
  }
}

TEST(Families, SsdSkipsTheBackground) {
  Planted model;
  model.output(model.node("Softmax",
                          {model.join({model.rows(50, 0, 0, {0}), model.rows(50, kNo, 9, {kYes})})},
                          {{"axis", int64_t{2}}}));
  model.output(model.doubled(model.rows(50, 0, 9, {0.125F, 0.25F, 0.25F, 0.5F})));
  model.one_object("ssd", 1, {16, 32, 32, 64}, with_unit_pixels());
  EXPECT_THAT([&] { model.run(""); }, ThrowsMessage<Error>(HasSubstr("set preset=ssd and mean")));
}

TEST(Families, TensorFlowsDetectorsPutYFirst) {
  Planted model({1, 64, 128, 3});
  model.named_output("detection_boxes:0", model.rows(5, 0, 0, {0.25F, 0.5F, 0.5F, 1}));
  model.named_output("detection_classes:0", model.layer({1, 5}, 90));
  model.named_output("detection_scores:0", model.layer({1, 5}, 0, 0, {kYesScore}));
  model.one_object("ssd-tensorflow", 90, {64, 16, 128, 32});
  EXPECT_EQ(model.description.labels.at(90), "toothbrush");
}

TEST(Families, PaddlesOwnSuppressionIsCutOff) {
  Planted model;
  const std::string scale =
      model.node("Slice", {model.input("scale_factor", {-1, 2}), model.integers({0}),
                           model.integers({1}), model.integers({1})});
  const std::string boxes = model.node("Div", {model.rows(85, 0, 9, {1, 2, 30, 40}), scale});
  const std::string scores = model.rotated(model.sigmoid(model.rows(85, kNo, 9, {kNo, kYes, kNo})));
  model.named_output("multiclass_nms3_0.tmp_0",
                     model.node("NonZero", {model.node("NonMaxSuppression", {boxes, scores})}));
  model.one_object("picodet-decoded", 1, {1, 2, 30, 40});
}

TEST(Families, EachOutputOfAClassifierHasItsOwnVerdict) {
  Planted model;
  model.output(model.layer({1, 3}, -40, 1, {0, kYes}));
  model.output(model.layer({1, 1, 1, 1}, -37));
  const std::vector<Verdict> verdicts = model.run("classifier", {.preset = "classifier"}).verdicts;
  ASSERT_EQ(verdicts.size(), 2U);
  ASSERT_EQ(verdicts[0].classes.size(), 2U);
  EXPECT_EQ(verdicts[0].classes[0].class_index, 2);
  EXPECT_NEAR(verdicts[0].classes[0].score, kYesScore, 1e-3);
  EXPECT_THAT(verdicts[1].values, ElementsAre(-37));
  EXPECT_EQ(verdicts[1].first_label, 3);
}

TEST(Families, AVectorThatMayBeLogitsOrAnEmbeddingIsNotGuessed) {
  Planted model;
  model.output(model.layer({1, 512}, 0, 0, {3, 4}));
  EXPECT_THAT([&] { model.run(""); },
              ThrowsMessage<Error>(AllOf(HasSubstr("classifier"), HasSubstr("embedding"))));
  EXPECT_EQ(model.run("classifier", with_unit_pixels({.label_count = 512}))
                .verdicts.at(0)
                .classes.at(0)
                .class_index,
            1);
  EXPECT_NEAR(model.run("embedding", {.preset = "embedding"}).verdicts.at(0).embedding.at(1), 0.8,
              1e-6);
  EXPECT_EQ(model.run("", {Task::raw}).tensors.at(0).value.at(1), 4);
}

TEST(Families, TextDropsRepeatsAndBlanks) {
  Planted model({1, 1, 32, 100});
  std::vector<float> steps;
  for (const int best : {1, 1, 0, 1, 2, 2, 0}) {
    for (int character = 0; character < 4; ++character) steps.push_back(character == best ? 20 : 0);
  }
  model.output(model.layer({7, 1, 4}, 0, 0, steps));
  model.model().metadata = {{"character", "a\né"}};
  const Verdict verdict = model.run("text-ctc").verdicts.at(0);
  std::string text;
  for (const ClassScore& each : verdict.characters)
    text += model.description.labels.at(each.class_index);
  EXPECT_EQ(text, "aaé");
  EXPECT_EQ(model.description.recipe.color_order, ColorOrder::grey);
}

TEST(Families, CoarseScoresAreScaledUpBeforeAClassIsPicked) {
  Planted model;
  // Class 2 wins in the top two of eight rows, and fades over the next.
  model.output(model.join({model.layer({1, 2, 8, 8}, 0, 0, std::vector(64, 0.25F)),
                           model.layer({1, 1, 8, 8}, 0, 0, std::vector(16, 1.0F))},
                          1));
  const Mask mask = model.run("semantic", {Task::segment, "semantic"}).classes.value_or(Mask{});
  ASSERT_EQ(mask.size, (Size{64, 64}));
  EXPECT_EQ(std::ranges::count(*mask.cells, 2), 18 * 64);
}

TEST(Recognition, LeavesToTheGraphWhatItsFirstNodesDo) {
  const auto recipe = [](const std::string& operation, float operand) {
    OnnxBuilder model;
    const std::string picture =
        model.node("Gather", {model.input("x", {1, 3, 8, 8}), model.integers({2, 1, 0})},
                   {{"axis", int64_t{1}}});
    const std::string treated = model.node(operation, {picture, model.reals({}, {operand})});
    model.output(model.node("Conv", {treated, model.reals({2, 3, 8, 8}, std::vector<float>(384))}));
    return to_string(prepare_model(model.model(), {.preset = "classifier"}).description.recipe);
  };
  EXPECT_THAT(recipe("Div", 255), HasSubstr("color-order=bgr mean=0,0,0 std=1,1,1"));
  EXPECT_THAT(recipe("Sub", 104), HasSubstr("mean=0,0,0 std=1,1,1"));
  EXPECT_THAT(recipe("Mul", 255), HasSubstr("mean=0,0,0 std=255,255,255"));
  EXPECT_THAT(recipe("Mul", 0.5F), HasSubstr("mean=103.53,116.28,123.675"));
}

// A model whose one output has this shape, and says nothing else about itself.
OnnxModel with_output(const Shape& shape, const std::map<std::string, std::string>& metadata = {}) {
  OnnxBuilder model;
  const std::string mean =
      model.node("ReduceMean", {model.input("images", {1, 3, -1, -1})}, {{"keepdims", int64_t{0}}});
  model.output(model.node("Expand", {mean, model.integers(shape)}));
  model.model().metadata = metadata;
  return model.model();
}

TEST(Recognition, GoesByShapesAndMetadata) {
  const auto preset = [](const OnnxModel& model) {
    return prepare_model(model).description.preset;
  };
  EXPECT_EQ(preset(with_output({1, 25200, 85})), "yolov5");
  EXPECT_EQ(preset(with_output({1, 25200, 6})), "yolov5");
  EXPECT_EQ(preset(with_output({1, 84, 8400})), "yolov8");
  EXPECT_EQ(preset(with_output({1, 5, 3549}, {{"imgsz", "[416, 416]"}})), "yolov8");
  EXPECT_EQ(preset(with_output({1, 300, 6}, {{"names", "{0: 'face'}"}, {"end2end", "True"}})),
            "yolo-end2end");
  const auto pose =
      prepare_model(with_output({1, 56, 8400}, {{"task", "pose"}, {"names", "{0: 'person'}"}}));
  EXPECT_THAT(pose.description.labels, ElementsAre("person"));
}

TEST(Recognition, NeverGuessesInSilence) {
  const OnnxModel ambiguous = with_output({1, 8400, 85});
  EXPECT_THAT([&] { prepare_model(ambiguous); },
              ThrowsMessage<Error>(AllOf(HasSubstr("yolox"), HasSubstr("yolov5"))));
  EXPECT_EQ(prepare_model(ambiguous, {.preset = "yolov5"}).description.class_count, 80);
  EXPECT_THAT([&] { prepare_model(ambiguous, {.preset = "detr"}); },
              ThrowsMessage<Error>(HasSubstr("1x8400x85")));
  EXPECT_THAT([&] { prepare_model(with_output({1, 1000}), {Task::detect}); },
              ThrowsMessage<Error>(AllOf(HasSubstr("1x1000"), HasSubstr("clclassify"))));
}

std::string refusal(const OnnxModel& model, const ModelHints& hints = {}) try {
  return "it ran as " + prepare_model(model, hints).description.preset;
} catch (const Error& error) {
  return error.what();
}

TEST(Recognition, TakesNoVectorMapOrExporterForEvidence) {
  for (const Shape& shape : {Shape{1, 7}, Shape{1, 21, 640, 640}, Shape{1, 300, 6}}) {
    OnnxModel model = with_output(shape);
    model.producer = "tf2onnx";
    EXPECT_THAT(refusal(model), HasSubstr("set the preset to one of"));
    const ModelDescription raw = prepare_model(model, {Task::raw}).description;
    EXPECT_EQ(raw.recipe_grounds.basis, Basis::unknown);
    EXPECT_THAT(to_string(raw.recipe), HasSubstr("mean=0,0,0 std=255,255,255"));
  }
  EXPECT_THAT(refusal(with_output({1, 3, 1280, 1280})), HasSubstr("makes a picture"));
  EXPECT_THAT(refusal(with_output({1, 3}), {.preset = "values"}), HasSubstr("set mean, std"));
}

TEST(Recognition, OffersOnlyWhatTheStructureAllows) {
  Planted model;
  model.output(model.rows(50, 0, 0, {0, 0}));
  model.output(model.rows(50, 0, 0, {0, 0, 0, 0}));
  EXPECT_THAT(refusal(model.model()), AllOf(HasSubstr("fit no preset"), Not(HasSubstr("detr"))));
}

TEST(Recognition, MetadataOrAnUnexplainedOutputVetoesAFamily) {
  EXPECT_EQ(refusal(with_output({1, 1000})), "it ran as classifier");
  EXPECT_THAT(refusal(with_output({1, 1000}, {{"task", "pose"}})), HasSubstr("fit no preset"));

  Planted model;
  model.attend(true);
  model.output(model.rows(10, kNo, 3, {kNo, kNo, kYes}));
  model.output(model.rows(10, 0, 3, {0.5F, 0.5F, 0.25F, 0.5F}));
  model.output(model.rows(10, 0, 3, std::vector<float>(34)));
  EXPECT_THAT(refusal(model.model()), HasSubstr("do not tell its family"));
}

TEST(Recognition, WhatIsNotStatedOfARecipeIsNotBorrowed) {
  const ModelDescription description =
      prepare_model(with_output({1, 7}), with_unit_pixels({.label_count = 7})).description;
  EXPECT_THAT(to_string(description.recipe),
              AllOf(HasSubstr("resize=stretch"), HasSubstr("mean=0,0,0")));
  EXPECT_EQ(description.family_grounds.basis, Basis::implied);
  EXPECT_EQ(description.recipe_grounds.basis, Basis::stated);
}

// Three convolutions. The first gives a deviation near 1 for unit pixels.
OnnxModel small_network(int64_t classes, bool with_batch_norm, int64_t side = 32) {
  OnnxBuilder model;
  const auto conv = [&](const std::string& x, int64_t inputs, int64_t outputs, float weight) {
    return model.node(
        "Conv", {x, model.reals({outputs, inputs, 3, 3}, std::vector(9 * inputs * outputs, weight)),
                 model.reals({outputs}, std::vector(outputs, 0.3F))});
  };
  std::string x = conv(model.input("x", {1, 3, side, side}), 3, 8, with_batch_norm ? 15 : 0.15F);
  if (with_batch_norm) {
    const auto each = [&](float value) { return model.reals({8}, std::vector(8, value)); };
    x = model.node("BatchNormalization", {x, each(1), each(0.3F), each(0), each(1e4F)});
  }
  x = conv(model.node("Relu", {conv(model.node("Relu", {x}), 8, 8, 0.1F)}), 8, classes, 0.1F);
  model.output(model.node("GlobalAveragePool", {x}));
  return model.model();
}

TEST(Recognition, AFingerprintSurvivesRetrainingAndAnotherExport) {
  const auto fingerprint = [](const OnnxModel& model) {
    return prepare_model(model, {Task::raw}).description.fingerprint;
  };
  EXPECT_EQ(fingerprint(small_network(5, true)), fingerprint(small_network(9, false, 48)));
  OnnxModel other = small_network(5, false);
  other.nodes[0].attributes["strides"] = Shape{2, 2};
  EXPECT_NE(fingerprint(other), fingerprint(small_network(5, false)));
}

TEST(Recognition, PixelsThatAreAHundredTimesOffAreRefused) {
  for (const bool with_batch_norm : {false, true}) {
    const auto with_std = [&](float std) {
      return refusal(small_network(5, with_batch_norm),
                     {.preset = "values", .overrides = {.std = std::array{std, std, std}}});
    };
    EXPECT_EQ(with_std(255), "it ran as values");
    EXPECT_EQ(with_std(58), "it ran as values");
    EXPECT_THAT(with_std(1), HasSubstr("such as mean=0 std=255"));
    EXPECT_THAT(with_std(255 * 255), HasSubstr("such as mean=0 std=1"));
  }
}

TEST(Families, AScoreAboveOneIsAnError) {
  Planted model;
  model.output(model.rotated(model.doubled(model.rows(84, 0, 7, {16, 12, 8, 4, 0, 3}))));
  EXPECT_THAT([&] { model.run("yolov8"); }, ThrowsMessage<Error>(HasSubstr("a score of 6")));
}

TEST(Families, AFixedBatchRunsAsOnePictureWhereverItsAxisGoes) {
  for (const bool is_outermost : {true, false}) {
    OnnxBuilder model;
    std::string x = model.input("x", {4, 3, 4, 2});
    if (!is_outermost) x = model.node("Transpose", {x}, {{"perm", Shape{2, 0, 1, 3}}});
    x = model.node("Reshape", {x, model.integers({4, -1, 6})});
    model.output(is_outermost ? x : model.node("Transpose", {x}, {{"perm", Shape{1, 0, 2}}}));
    const Topology topology = prepare_model(model.model(), {Task::raw}).topology;
    HostTensor picture({1, 3, 4, 2});
    for (int64_t i = 0; i < picture.size(); ++i) picture.set(i, static_cast<double>(i));
    const HostTensor result = evaluate(topology, {picture}).at(0);
    EXPECT_EQ(result.shape(), (Shape{1, 4, 6}));
    EXPECT_EQ(result.at(8), is_outermost ? 8 : 10);
    if (is_outermost) {
      for (NodeId id = 0; id < topology.size(); ++id)
        EXPECT_LE(element_count(topology[id].shape), 24);
    }
  }
}

TEST(Families, ADeclaredSizeGivesWayWhereTheGraphAllows) {
  const ModelHints larger{.task = Task::raw, .overrides = {.input_width = 96}};
  EXPECT_EQ(prepare_model(small_network(5, false), larger).description.recipe.input,
            (Size{96, 32}));
  OnnxBuilder fixed;
  fixed.output(fixed.node("Reshape", {fixed.input("x", {1, 3, 8, 8}), fixed.integers({1, 192})}));
  EXPECT_THAT(refusal(fixed.model(), larger), HasSubstr("fixed at 8 x 8"));
}

TEST(Families, ReadersTakeAnyClassAxisAndBlankAndFixedSlots) {
  const std::vector<float> steps{9, 0, 0, 9, 0, 0, 0, 0, 9, 0, 9, 0, 0, 9, 0};
  const auto read = [](Planted& model, const std::string& preset, const SideFile& side_file = {}) {
    std::vector<int> text;
    const Results results =
        model.run(preset, with_unit_pixels({.preset = preset, .side_file = side_file}));
    for (const ClassScore& each : results.verdicts.at(0).characters)
      text.push_back(each.class_index);
    for (const Verdict& more : std::span(results.verdicts).subspan(1))
      text.push_back(-more.classes.at(0).class_index);
    return text;
  };
  Planted rotated({1, 3, 32, 100});
  rotated.output(rotated.rotated(rotated.node("Softmax", {rotated.layer({1, 5, 3}, 0, 0, steps)})));
  EXPECT_THAT(read(rotated, "text-ctc"), ElementsAre(2, 1));
  EXPECT_THAT(read(rotated, "text-ctc-blank-last"), ElementsAre(0, 1));
  EXPECT_THAT(read(rotated, "text-ctc", {.blank = 1}), ElementsAre(0, 2));

  Planted flat({1, 3, 32, 100});
  flat.output(flat.layer({1, 15}, 0, 0, steps));
  flat.output(flat.layer({1, 8}, 0, 7, {5}));
  EXPECT_THAT(read(flat, "text-slots", {.labels = {"a", "b", "_"}}), ElementsAre(0, 0, 1, 1, -7));
}

TEST(Families, KeypointsComeFromCoordinatesHeatMapsOrSimcc) {
  const auto second = [](Planted& model, const std::string& preset, const ModelHints& hints) {
    const Keypoint point = model.run(preset, hints).verdicts.at(0).keypoints.at(1);
    return std::tuple(point.at.x, point.at.y, point.confidence);
  };
  Planted plain({1, 3, 64, 32});
  plain.output(plain.layer({1, 8}, 0, 2, {0.25F, 0.5F}));
  EXPECT_EQ(second(plain, "keypoints", with_unit_pixels({.preset = "keypoints"})),
            std::tuple(8, 32, 1));

  Planted maps({1, 3, 64, 32});
  maps.output(maps.layer({1, 4, 16, 8}, 0, 128 + 5 * 8 + 3, {0.75F, 0.5F}));
  EXPECT_EQ(second(maps, "keypoints-heat-maps", {.preset = "keypoints-heat-maps"}),
            std::tuple(13, 20, 0.75F));

  Planted simcc({1, 3, 64, 32});
  simcc.output(simcc.layer({1, 3, 64}, 0, 64 + 9, {0.75F}));
  simcc.output(simcc.layer({1, 3, 128}, 0, 128 + 100, {0.5F}));
  EXPECT_EQ(second(simcc, "keypoints-simcc", {}), std::tuple(4.5F, 50, 0.5F));
}

TEST(ClassNames, ComeFromPythonsSpellings) {
  EXPECT_THAT(parse_class_names(R"({0: 'a: b', 1: "child's", 2: 'back\\slash \'q\''})"),
              ElementsAre("a: b", "child's", "back\\slash 'q'"));
  EXPECT_THAT(parse_class_names(R"({"0": "人", "1": ""})"), ElementsAre("人", ""));
  EXPECT_THAT(parse_class_names(R"(['a\xa0b', 'a "\u200c"', "\u4eba\ud83d\ude00", 'C:\d'])"),
              ElementsAre("a\u00a0b", "a \"\u200c\"", "人😀", "C:\\d"));
  EXPECT_THAT(parse_class_names("['one', 'cut"), ElementsAre("one", "cut"));
  EXPECT_EQ(usual_names(91).at(90), "toothbrush");
}

}  // namespace
}  // namespace clnn::test
