// The route egl-image on Mesa itself, with no stand-in. scripts/check-kernels mesa runs it.

#include "clnn/engine.hpp"
#include "tests/gst/rig/dma_buf_frames.h"

namespace clnn::gst::test {
namespace {

TEST(Mesa, ReadsALinearDmaBufWithItsOffsetsAndStrides) {
  if (std::ranges::none_of(list_devices(), [](const DeviceInfo& device) {
        return device.name.find("llvmpipe") != std::string::npos && device.offers(Route::egl_image);
      })) {
    GTEST_SKIP() << "llvmpipe takes a memory file for a dma-buf only from Mesa 25";
  }
  expect_dma_buf_seen("NV12", "NV12", false);
  expect_dma_buf_seen("I420", "YU12", false);
  expect_dma_buf_seen("BGRx", "XR24", false);
}

}  // namespace
}  // namespace clnn::gst::test
