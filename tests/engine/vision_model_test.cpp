#include "engine/models/vision_model.h"

#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "engine/base/error.h"
#include "tests/engine/tiers.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/tiny_detectors.h"

namespace clnn::test {
namespace {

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
  std::shared_ptr<VisionModel> open(const OnnxBuilder& model, ModelOptions options = {}) {
    options.model = folder_.path() / (std::to_string(++files_) + ".onnx");
    model.save(options.model);
    return VisionModel::open(default_engine(), options);
  }

  static std::vector<Detection> result(const VisionModel& detector,
                                       const std::shared_ptr<const Job>& job) {
    job->done.wait();
    return detector.decode(*job, detector.default_selection()).detections;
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
  EXPECT_EQ(job->output(0).size(), (1 + 768U) * 7);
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
  const auto detector = open(tiny_detector(DetectorLayout::yolov8),
                             {.hints = {.overrides = {.mean = {{nan, nan, nan}}}}});
  EXPECT_THAT([&] { result(*detector, detector->submit(painted(0, 0, 0))); },
              ThrowsMessage<Error>(HasSubstr("not finite")));
}

}  // namespace
}  // namespace clnn::test
