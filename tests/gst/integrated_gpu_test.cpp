// Frames in system memory on an integrated GPU, which the OpenCL layer poses as.

#include <gmock/gmock.h>

#include "clnn/engine.hpp"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/route_check.h"
#include "tests/rig/rig.h"

namespace clnn::gst::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class IntegratedGpu : public rig::Test {
 protected:
  void SetUp() override {
    if (!select_device("opencl").is_cpu()) GTEST_SKIP() << "The rig is for CPU devices";
    check.set_reference(source);
  }

  std::string detecting(const std::string& properties = "") const {
    return source + " ! " + check.detector("d", properties) + " ! fakesink name=sink";
  }

  // Its planes start and end within cache lines.
  const std::string source =
      "videotestsrc num-buffers=1 pattern=smpte100 ! " + video_caps("I420", {162, 90});
  RouteCheck check;
};

TEST_F(IntegratedGpu, IntelsReadsUnalignedFramesInPlaceAndCountsItsCores) {
  rig::set_offer({.gpu_name = "Intel(R) Iris(R) Xe Graphics"});
  EXPECT_EQ(select_device("opencl").compute_units, 6);
  Pipeline pipeline(detecting("zero-copy=require"));
  pipeline.run();
  check.expect_reference(pipeline, "d");
  expect_route(pipeline, "d", "host-in-place");
}

TEST_F(IntegratedGpu, PagesThatCannotBePinnedAreCopiedAndCounted) {
  rig::set_offer({.gpu_name = "Intel(R) Iris(R) Xe Graphics", .pins_host_memory = false});
  Pipeline pipeline(detecting());
  pipeline.run();
  check.expect_reference(pipeline, "d");
  EXPECT_GE(statistic(pipeline.element("d").get(), "host-copy-bytes"), 162U * 90 * 3 / 2);
  Pipeline strict(detecting("zero-copy=require"));
  strict.run();
  EXPECT_THAT(strict.messages.errors, ElementsAre(HasSubstr("zero-copy is require")));
}

TEST_F(IntegratedGpu, MalisAlwaysCopiesAndSaysSo) {
  rig::set_offer({.gpu_name = "Mali-G610"});
  Pipeline pipeline(detecting());
  pipeline.run();
  check.expect_reference(pipeline, "d");
  expect_route(pipeline, "d", "host-copy");
}

}  // namespace
}  // namespace clnn::gst::test
