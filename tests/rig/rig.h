#pragma once

#include <gtest/gtest.h>
#include <va/va.h>

#include <memory>

#include "tests/rig/layer.h"
#include "tests/rig/render_node.h"
#include "tests/rig/va_driver.h"

// Stand-ins for a GPU, beneath the real libva, OpenCL loader and `va` plugin. Linking this library
// puts a test program, and the programs that it starts, on them before main() runs. It needs a CPU
// OpenCL device, and a GStreamer registry of its own.

namespace rig {

// A new, initialised VADisplay, which is terminated with the last copy.
std::shared_ptr<void> open_display();

// `fourcc` is VA_FOURCC_NV12 or VA_FOURCC_P010. The surface is destroyed with the last copy.
std::shared_ptr<const VASurfaceID> make_surface(const std::shared_ptr<void>& display,
                                                unsigned fourcc, int width, int height);

int open_descriptor_count();

// Starts from the rig's defaults. Fails if a rule was broken, or if a surface, a VA image or a
// shared OpenCL object is left once the derived fixture has gone.
class Test : public testing::Test {
 protected:
  Test();
  ~Test() override;

 private:
  VaCounts va_before_ = va_counts();
  LayerCounts layer_before_ = layer_counts();
};

}  // namespace rig
