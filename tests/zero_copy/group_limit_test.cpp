#include <gtest/gtest.h>

#include "engine/models/vision_model.h"
#include "tests/engine/tiers.h"
#include "tests/rig/rig.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/tiny_detectors.h"

namespace clnn::test {
namespace {

using GroupLimit = rig::Test;

TEST_F(GroupLimit, OfAKernelBelowItsDevicesIsKeptByEveryLaunch) {
  rig::set_offer({.kernel_group_limit = 48});
  const ScratchFolder folder;
  const ModelOptions options{.model = folder.path() / "tiny.onnx"};
  tiny_detector(DetectorLayout::yolov8).save(options.model);
  const auto detector = VisionModel::open(engine_for(Tier::portable), options);

  static constexpr std::array<std::byte, 3> kRed{std::byte{255}};
  const auto job = detector->submit({.frame = {.size = {1, 1},
                                               .format = {{{{0, 0, 3}, {0, 1, 3}, {0, 2, 3}}}},
                                               .planes = {{.host = kRed, .stride_bytes = 3}}},
                                     .region = {0, 0, 1, 1},
                                     .threshold = 0.5F});
  job->done.wait();
  EXPECT_EQ(detector->decode(*job, detector->default_selection()).detections.size(), 256U);
}

}  // namespace
}  // namespace clnn::test
