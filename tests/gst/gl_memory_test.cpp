// GStreamer's OpenGL elements in front of cldetect, on the real EGL driver.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gst/gl/gl.h>

#include "clnn/engine.hpp"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/route_check.h"

namespace clnn::gst::test {
namespace {

const std::string to_sink = " ! fakesink name=sink";
const std::string no_copy = "device=gles zero-copy=require";

std::string moving_bars(const std::string& format, Size size = {162, 90}) {
  return "videotestsrc num-buffers=5 pattern=smpte100 horizontal-speed=7 ! " +
         video_caps(format, size);
}

// GL memory that a shader drew is marked until someone maps it to the host.
int frames_left_on_the_gpu(Pipeline& pipeline) {
  int count = 0;
  const auto look = [](GstPad*, GstPadProbeInfo* probe, gpointer total) {
    GstMemory* memory = gst_buffer_peek_memory(GST_PAD_PROBE_INFO_BUFFER(probe), 0);
    *static_cast<int*>(total) +=
        gst_is_gl_memory(memory) &&
        GST_MEMORY_FLAG_IS_SET(memory, GST_GL_BASE_MEMORY_TRANSFER_NEED_DOWNLOAD);
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(adopt(gst_element_get_static_pad(pipeline.element("sink").get(), "sink")).get(),
                    GST_PAD_PROBE_TYPE_BUFFER, look, &count, nullptr);
  pipeline.run();
  return count;
}

class GlMemory : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (std::ranges::count(list_devices(), Api::gles, &DeviceInfo::api) == 0)
      GTEST_SKIP() << "There is no GLES device";
    if (!adopt(gst_element_factory_find("glupload"))) GTEST_SKIP() << "There is no glupload";
    if (!GST_GL_HAVE_GLES2 && g_str_equal(GetParam(), "gles2"))
      GTEST_SKIP() << "This GStreamer was built without GLES";
    g_setenv("GST_GL_API", GetParam(), TRUE);
  }

  RouteCheck check;
};

INSTANTIATE_TEST_SUITE_P(Apis, GlMemory, testing::Values("gles2", "opengl3"),
                         [](const auto& each) { return std::string(each.param); });

TEST_P(GlMemory, TexturesGiveTheResultsOfSystemMemory) {
  for (const std::string& source :
       {moving_bars("RGBA"), moving_bars("BGRx"), moving_bars("NV12", {161, 91}),
        moving_bars("I420"), moving_bars("P010_10LE")}) {
    SCOPED_TRACE(source);
    check.set_reference(source);
    Pipeline pipeline(source + " ! glupload ! " + check.detector("d", no_copy) + to_sink);
    pipeline.run();
    check.expect_reference(pipeline, "d");
    expect_route(pipeline, "d", "gl-texture");
  }
}

TEST_P(GlMemory, WhatAShaderDrewIsReadAndNeverMapped) {
  check.set_reference(moving_bars("BGRA"));
  const std::string drawn = moving_bars("BGRA") +
                            " ! glupload ! glcolorconvert ! "
                            "video/x-raw(memory:GLMemory),format=RGBA ! ";
  Pipeline pipeline(drawn + check.detector("d", no_copy) + to_sink);
  EXPECT_EQ(frames_left_on_the_gpu(pipeline), 5);
  check.expect_reference(pipeline, "d");

  // OpenCL takes textures too, by mapping them, and says so. The second detector gives the display.
  Pipeline mapping(drawn + check.detector("cl", "device=opencl") + " ! " +
                   check.detector("d", no_copy) + to_sink);
  EXPECT_EQ(frames_left_on_the_gpu(mapping), 0);
  check.expect_reference_pictures("cl");
  EXPECT_THAT(mapping.messages.warnings, testing::ElementsAre(testing::HasSubstr("device=gles")));
}

TEST_P(GlMemory, ASourceThatMakesItsContextLateSharesItToo) {
  Pipeline pipeline("gltestsrc num-buffers=3 ! " + check.detector("d", no_copy) + " ! queue ! " +
                    check.detector("second", no_copy) + to_sink);
  EXPECT_EQ(frames_left_on_the_gpu(pipeline), 3);
  EXPECT_THAT(pipeline.messages.errors, testing::IsEmpty());
  expect_route(pipeline, "d", "gl-texture");
  expect_route(pipeline, "second", "gl-texture");
}

}  // namespace
}  // namespace clnn::gst::test
