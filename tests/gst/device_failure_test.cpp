// What a pipeline does when the driver fails, at each of many moments.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "clnn/engine.hpp"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/tiny_model.h"
#include "tests/rig/rig.h"

namespace clnn::gst::test {
namespace {

using rig::Fault;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr size_t kFrames = 4;

class DeviceFailure : public rig::Test {
 protected:
  ~DeviceFailure() override { rig::inject(Fault::none); }

  // The second model holds frames that the first has passed on.
  static std::string description() {
    return fmt::format(
        "videotestsrc num-buffers={0} pattern=red ! video/x-raw,format=RGB,width=128,height=128,"
        "framerate=1/1 ! cldetect model={1} batch-size=1 ! queue ! clinfer model={1} batch-size=1 "
        "! fakesink name=sink",
        kFrames, tiny_model());
  }

  // Moves the fault on by `step` calls until it comes too late. Returns the most frames that left
  // before an error.
  size_t sweep(Fault fault, int step, const std::string& cause) {
    size_t most = 0;
    for (int passing = 0;; passing += step) {
      SCOPED_TRACE(passing);
      rig::inject(fault, passing);
      Pipeline pipeline(description());
      pipeline.run();  // It stops at the first error, as applications do.
      for (size_t i = 0; i < pipeline.frames.size(); ++i) {
        EXPECT_EQ(pipeline.frames[i].pts, i * GST_SECOND);
        EXPECT_EQ(pipeline.frames[i].objects.size(), 256U);
      }
      if (!rig::fault_has_struck()) {
        EXPECT_THAT(pipeline.messages.errors, IsEmpty());
        EXPECT_EQ(pipeline.frames.size(), kFrames);
        return most;
      }
      EXPECT_THAT(pipeline.messages.errors, testing::Not(IsEmpty()));
      EXPECT_THAT(pipeline.messages.errors, testing::Each(HasSubstr(cause)));
      if (fault != Fault::lost_device) {
        EXPECT_EQ(pipeline.messages.errors.size(), 1U);
        // The sink got all that the failing element had finished.
        EXPECT_EQ(
            pipeline.frames.size(),
            statistic(pipeline.element(pipeline.messages.failed.c_str()).get(), "inferred-frames"));
      }
      most = std::max(most, pipeline.frames.size());
    }
  }

  std::shared_ptr<Engine> engine = Engine::open();  // Keeps the kernels from run to run.
};

TEST_F(DeviceFailure, OfAnAllocationIsOneErrorAfterTheFramesBeforeIt) {
  EXPECT_GT(sweep(Fault::allocation, 2, "CL_MEM_OBJECT_ALLOCATION_FAILURE"), 0U);
}

TEST_F(DeviceFailure, OfALaunchIsOneErrorAfterTheFramesBeforeIt) {
  EXPECT_GT(sweep(Fault::launch, 4, "CL_OUT_OF_RESOURCES"), 0U);
}

TEST_F(DeviceFailure, OfARunningKernelIsOneErrorAfterTheFramesBeforeIt) {
  EXPECT_EQ(sweep(Fault::execution, 1, "the device failed"), kFrames - 1);
}

TEST_F(DeviceFailure, OfEverythingEndsThePipeline) { sweep(Fault::lost_device, 4, "CL_"); }

TEST_F(DeviceFailure, OfABuildIsOneErrorWithTheModelAndTheLog) {
  engine->compile_context().clear();
  rig::inject(Fault::build);
  Pipeline pipeline(description());
  pipeline.run();
  EXPECT_THAT(pipeline.messages.errors,
              ElementsAre(testing::AllOf(HasSubstr("tiny.onnx"), HasSubstr("an injected fault"))));
}

}  // namespace
}  // namespace clnn::gst::test
