// Recognising and decoding each family, on models whose outputs are planted. They run on the host.

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "engine/base/error.h"
#include "engine/graph/reference.h"
#include "engine/tasks/class_names.h"
#include "engine/tasks/prepared_model.h"
#include "tests/support/onnx_builder.h"

namespace clnn::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;
using testing::ThrowsMessage;

constexpr float kNo = -12;  // Logits.
constexpr float kYes = 2;
constexpr float kYesScore = 0.8808F;

// A model whose last layers give fixed values, whatever the picture.
class Planted : public OnnxBuilder {
 public:
  explicit Planted(const Shape& picture = {1, 3, 64, 64}) : picture_(input("images", picture)) {}

  // All are `usual`, but for those that start at `first`.
  std::string layer(const Shape& shape, float usual, int64_t first = 0,
                    const std::vector<float>& values = {}) {
    std::vector<float> bias(element_count(shape), usual);
    std::ranges::copy(values, bias.begin() + first);
    const int64_t count = std::ssize(bias);
    const std::string mean = node("Flatten", {node("ReduceMean", {picture_})});
    const std::string sums =
        node("Gemm", {mean, reals({1, count}, std::vector<float>(count)), reals({count}, bias)});
    return node("Reshape", {sums, integers(shape)});
  }
  // [1, count, values.size()], with the values in one row.
  std::string rows(int64_t count, float usual, int64_t row, const std::vector<float>& values) {
    return layer({1, count, std::ssize(values)}, usual, row * std::ssize(values), values);
  }
  std::string sigmoid(const std::string& x) { return node("Sigmoid", {x}); }
  std::string doubled(const std::string& x) { return node("Mul", {x, reals({}, {2})}); }
  std::string turned(const std::string& x) {
    return node("Transpose", {x}, {{"perm", Shape{0, 2, 1}}});
  }
  std::string join(const std::vector<std::string>& parts, int64_t axis = 2) {
    return node("Concat", parts, {{"axis", axis}});
  }
  void named_output(const std::string& name, const std::string& x, DataType type = DataType::f32) {
    node("Identity", {x});
    model().nodes.back().outputs = {name};
    output(name, type);
  }
  // Nodes that no output needs, which tell how the network was made.
  void attend(bool deformable) {
    const std::string square = layer({1, 1, 2, 2}, 0);
    node("MatMul", {node("Softmax", {square}), square});
    if (deformable) node("GridSample", {square, square});
  }

  Results run(const std::string& expected_preset, const ModelHints& hints = {}) {
    PreparedModel prepared = prepare_model(model(), hints);
    description = prepared.description;
    EXPECT_EQ(description.preset, expected_preset);
    const Topology& topology = prepared.topology;
    std::vector inputs{HostTensor(topology[topology.inputs()[0].node].shape)};
    if (topology.inputs().size() > 1)
      inputs.push_back(HostTensor::of_reals({1}, {description.threshold}));
    Job job;
    for (HostTensor& output : evaluate(topology, inputs)) {
      if (inputs.size() > 1 && job.outputs.empty())
        output = output.cropped({1 + std::lround(output.at(0)), output.shape()[1]});
      job.outputs.push_back(output.to_bytes(topology.outputs()[job.outputs.size()].type));
    }
    return prepared.decode(job, {description.threshold, description.iou_threshold, false, 2});
  }

  Detection one_object(const std::string& expected_preset, int class_index, const Box& box,
                       const ModelHints& hints = {}) {
    const std::vector<Detection> found = run(expected_preset, hints).detections;
    require(found.size() == 1, "{} objects were found", found.size());
    const auto edges = [](const Box& of) {
      return std::vector{of.left, of.top, of.right, of.bottom};
    };
    EXPECT_EQ(found[0].class_index, class_index);
    EXPECT_NEAR(found[0].score, kYesScore, 1e-3);
    EXPECT_THAT(edges(found[0].box), Pointwise(FloatNear(0.01F), edges(box)));
    return found[0];
  }

  ModelDescription description;

 private:
  std::string picture_;
};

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
  model.output(model.turned(model.join({model.doubled(model.rows(84, 0, 7, {16, 12, 8, 4})),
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

  Planted turned;
  add_columns(turned, {std::numbers::pi_v<float> / 2});
  EXPECT_EQ(turned.one_object("yolov8-obb", 1, {28, 16, 36, 32}).turned.value_or(TurnedBox{}).width,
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
  model.one_object("ssd", 1, {16, 32, 32, 64});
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
  const std::string boxes = model.node("Div", {model.rows(50, 0, 9, {1, 2, 30, 40}), scale});
  const std::string scores = model.turned(model.sigmoid(model.rows(50, kNo, 9, {kNo, kYes, kNo})));
  model.named_output("multiclass_nms3_0.tmp_0",
                     model.node("NonZero", {model.node("NonMaxSuppression", {boxes, scores})}));
  model.one_object("picodet-decoded", 1, {1, 2, 30, 40});
}

TEST(Families, EachOutputOfAClassifierHasItsOwnVerdict) {
  Planted model;
  model.output(model.layer({1, 3}, -40, 1, {0, kYes}));
  model.output(model.layer({1, 1, 1, 1}, -37));
  const std::vector<Verdict> verdicts = model.run("classifier").verdicts;
  ASSERT_EQ(verdicts.size(), 2U);
  ASSERT_EQ(verdicts[0].classes.size(), 2U);
  EXPECT_EQ(verdicts[0].classes[0].class_index, 2);
  EXPECT_NEAR(verdicts[0].classes[0].score, kYesScore, 1e-3);
  EXPECT_EQ(verdicts[1].classes.at(0).score, -37);
  EXPECT_EQ(verdicts[1].first_label, 3);
}

TEST(Families, AVectorThatMayBeLogitsOrAnEmbeddingIsNotGuessed) {
  Planted model;
  model.output(model.layer({1, 512}, 0, 0, {3, 4}));
  EXPECT_THAT([&] { model.run(""); },
              ThrowsMessage<Error>(AllOf(HasSubstr("classifier"), HasSubstr("embedding"))));
  EXPECT_EQ(model.run("classifier", {.has_labels = true}).verdicts.at(0).classes.at(0).class_index,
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
  const Mask mask = model.run("semantic", {Task::segment}).classes.value_or(Mask{});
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
    return to_string(prepare_model(model.model()).description.recipe);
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
  EXPECT_EQ(preset(with_output({1, 300, 6})), "yolo-end2end");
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
