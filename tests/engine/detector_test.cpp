#include "engine/tasks/detector.h"

#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "engine/base/error.h"
#include "engine/tasks/class_names.h"
#include "engine/tasks/detection_model.h"
#include "tests/engine/tiers.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/tiny_detectors.h"

namespace clnn::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr int kSide = 2 * kTinyDetectorSide;
constexpr int kCell = 2 * kTinyDetectorCell;

// Packed RGB, twice the model's size, with the cell (column, row) in one pure colour.
Request painted(int column, int row, int color, int cells = 1) {
  const auto pixels = std::make_shared<std::vector<std::byte>>(3 * kSide * kSide);
  for (int y = row * kCell; y < (row + cells) * kCell; ++y) {
    for (int x = column * kCell; x < (column + cells) * kCell; ++x)
      (*pixels)[3 * (y * kSide + x) + color] = std::byte{255};
  }
  return {.frame = {.size = {kSide, kSide},
                    .format = {{{{0, 0, 3}, {0, 1, 3}, {0, 2, 3}}}},
                    .planes = {{.host = *pixels, .stride_bytes = 3 * kSide}},
                    .owner = pixels},
          .region = {0, 0, kSide, kSide},
          .threshold = 0.5F};
}

void expect_cell(const std::vector<Detection>& found, int column, int row, int color) {
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].class_index, color);
  EXPECT_NEAR(found[0].score, 0.9, 0.01);
  const auto edge = [](int cell) { return static_cast<float>(cell * kCell); };
  EXPECT_GT(intersection_over_union(found[0].box,
                                    {edge(column), edge(row), edge(column + 1), edge(row + 1)}),
            0.98);
}

class Detectors : public testing::Test {
 protected:
  std::shared_ptr<Detector> open(const OnnxBuilder& model, DetectorOptions options = {}) {
    options.model = folder_.path() / (std::to_string(++files_) + ".onnx");
    model.save(options.model);
    return Detector::open(default_engine(), options);
  }

  static std::vector<Detection> result(const Detector& detector,
                                       const std::shared_ptr<const Job>& job) {
    job->done.wait();
    return detector.decode(*job);
  }

  ScratchFolder folder_;
  int files_ = 0;
};

TEST_F(Detectors, EveryFamilyIsRecognisedFedAndDecoded) {
  for (const auto& [layout, preset] :
       {std::pair(DetectorLayout::yolox, "yolox"), std::pair(DetectorLayout::yolov5, "yolov5"),
        std::pair(DetectorLayout::yolov8, "yolov8"),
        std::pair(DetectorLayout::end_to_end, "yolo-end2end"),
        std::pair(DetectorLayout::detr, "detr")}) {
    SCOPED_TRACE(preset);
    const auto detector = open(tiny_detector(layout));
    EXPECT_EQ(detector->description().preset, preset);
    EXPECT_EQ(detector->description().labels.at(2), "car");
    expect_cell(result(*detector, detector->submit(painted(3, 11, 0))), 3, 11, 0);
    expect_cell(result(*detector, detector->submit(painted(15, 0, 2))), 15, 0, 2);
  }
}

TEST_F(Detectors, WaitingRequestsShareABatchAndKeepTheirOwnResults) {
  const auto detector = open(tiny_detector(DetectorLayout::yolov8), {.batch_size = 4});
  UserEvent ready;
  std::vector<std::shared_ptr<const Job>> jobs;
  for (int i = 0; i < 7; ++i) {
    Request request = painted(i, 2 * i, i % 3);
    request.frame.ready = ready.event();
    if (i == 5) request.threshold = 0.95F;
    jobs.push_back(detector->submit(std::move(request)));
  }
  ready.set();
  std::set<uint64_t> batches;
  for (int i = 0; i < 7; ++i) {
    const std::vector<Detection> found = result(*detector, jobs[i]);
    if (i != 5) expect_cell(found, i, 2 * i, i % 3);
    EXPECT_EQ(found.empty(), i == 5);
    batches.insert(jobs[i]->batch_number);
  }
  EXPECT_EQ(batches.size(), 2U);
}

TEST_F(Detectors, AStalledStreamHoldsNoOtherAndCanBeCancelled) {
  const auto detector = open(tiny_detector(DetectorLayout::yolov8));
  const UserEvent never;
  Request stalled = painted(0, 0, 0);
  stalled.frame.ready = never.event();
  stalled.stream = &never;
  const std::weak_ptr<void> pixels = stalled.frame.owner;
  const auto waiting = detector->submit(std::move(stalled));
  expect_cell(result(*detector, detector->submit(painted(1, 1, 1))), 1, 1, 1);
  EXPECT_FALSE(waiting->done.done());
  detector->cancel(&never);
  EXPECT_TRUE(waiting->done.error());
  EXPECT_TRUE(pixels.expired());
}

TEST_F(Detectors, NoCandidateIsLostInACrowd) {
  const auto detector = open(tiny_detector(DetectorLayout::yolov5));
  Request request = painted(0, 0, 1, 16);
  request.threshold = 0;  // Lets the two empty anchors through too: 768 records.
  const auto job = detector->submit(request);
  EXPECT_EQ(result(*detector, job).size(), 256U);
  EXPECT_EQ(job->candidates.size(), (1 + 768U) * 7);
}

TEST_F(Detectors, AFrameThatIsTooSmallFailsAlone) {
  const auto detector = open(tiny_detector(DetectorLayout::yolov8));
  Request cut = painted(0, 0, 0);
  cut.frame.planes[0].host = cut.frame.planes[0].host.first(100);
  const auto failed = detector->submit(cut);
  expect_cell(result(*detector, detector->submit(painted(1, 1, 1))), 1, 1, 1);
  EXPECT_THAT([&] { failed->done.wait(); }, ThrowsMessage<Error>(HasSubstr("plane 0")));
}

TEST_F(Detectors, OutputThatIsNotFiniteIsAnErrorNotAnEmptyFrame) {
  const float nan = std::nanf("");
  const auto detector =
      open(tiny_detector(DetectorLayout::yolov8), {.overrides = {.mean = {{nan, nan, nan}}}});
  EXPECT_THAT([&] { result(*detector, detector->submit(painted(0, 0, 0))); },
              ThrowsMessage<Error>(HasSubstr("not finite")));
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
    return prepare_detection_model(model).description.preset;
  };
  EXPECT_EQ(preset(with_output({1, 25200, 85})), "yolov5");
  EXPECT_EQ(preset(with_output({1, 25200, 6})), "yolov5");
  EXPECT_EQ(preset(with_output({1, 84, 8400})), "yolov8");
  EXPECT_EQ(preset(with_output({1, 5, 3549}, {{"imgsz", "[416, 416]"}})), "yolov8");
  EXPECT_EQ(preset(with_output({1, 300, 6})), "yolo-end2end");
  EXPECT_EQ(preset(with_output({1, 300, 6}, {{"names", "{0: 'face'}"}, {"end2end", "True"}})),
            "yolo-end2end");
  const auto pose = prepare_detection_model(
      with_output({1, 56, 8400}, {{"task", "pose"}, {"names", "{0: 'person'}"}}));
  EXPECT_THAT(pose.description.labels, ElementsAre("person"));
}

TEST(Recognition, NeverGuessesInSilence) {
  const OnnxModel ambiguous = with_output({1, 8400, 85});
  EXPECT_THAT([&] { prepare_detection_model(ambiguous); },
              ThrowsMessage<Error>(AllOf(HasSubstr("yolox"), HasSubstr("yolov5"))));
  EXPECT_EQ(prepare_detection_model(ambiguous, "yolov5").description.class_count, 80);
  EXPECT_THAT([&] { prepare_detection_model(ambiguous, "detr"); },
              ThrowsMessage<Error>(HasSubstr("1x8400x85")));
  EXPECT_THAT([&] { prepare_detection_model(with_output({1, 1000})); },
              ThrowsMessage<Error>(HasSubstr("1x1000")));
}

TEST(ClassNames, ComeFromPythonsSpellings) {
  EXPECT_THAT(parse_class_names(R"({0: 'a: b', 1: "child's", 2: 'back\\slash \'q\''})"),
              ElementsAre("a: b", "child's", "back\\slash 'q'"));
  EXPECT_THAT(parse_class_names(R"({"0": "人", "1": ""})"), ElementsAre("人", ""));
  EXPECT_THAT(parse_class_names("['one', 'cut"), ElementsAre("one", "cut"));
  EXPECT_EQ(coco_names(91).at(90), "toothbrush");
}

}  // namespace
}  // namespace clnn::test
