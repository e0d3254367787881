// Dma-bufs and VA surfaces in front of cldetect on GLES, with a stand-in for EGL's import.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "clnn/engine.hpp"
#include "tests/gst/rig/dma_buf_frames.h"
#include "tests/gst/rig/egl_stand_in.h"
#include "tests/gst/rig/own_registry.h"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/route_check.h"
#include "tests/gst/rig/tiny_model.h"
#include "tests/rig/rig.h"

namespace clnn::gst::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class EglImages : public rig::Test {
 protected:
  void SetUp() override {
    if (std::ranges::count(list_devices(), Api::gles, &DeviceInfo::api) == 0)
      GTEST_SKIP() << "There is no GLES device";
  }
  void TearDown() override {
    offer_modifiers(true);
    EXPECT_TRUE(eventually([] { return egl_image_counts().alive == 0; }));
  }
};

class EglSurfaces : public EglImages {
 protected:
  void SetUp() override {
    EglImages::SetUp();
    if (!adopt(gst_element_factory_find("vapostproc"))) GTEST_SKIP() << "There is no vapostproc";
  }

  static std::string bars(const std::string& format, Size size, int frames = 6) {
    return fmt::format("videotestsrc num-buffers={} pattern=smpte100 horizontal-speed=7 ! {}",
                       frames, video_caps(format, size, "colorimetry=bt709,chroma-site=mpeg2"));
  }
  static std::string on_surfaces(const std::string& source, const std::string& element) {
    return source + " ! vapostproc ! video/x-raw(memory:VAMemory) ! " + element +
           " ! fakesink name=sink";
  }
  static int cpu_reads_of(Pipeline& pipeline) {
    const int before = rig::va_counts().cpu_reads;
    pipeline.run();
    return rig::va_counts().cpu_reads - before;
  }

  RouteCheck check;
};

TEST_F(EglSurfaces, LinearAndTiledOnesAreReadInPlace) {
  for (const auto& [source, layout] :
       {std::pair(bars("NV12", {162, 90}), rig::SurfaceLayout{}),
        std::pair(bars("NV12", {161, 91}), rig::SurfaceLayout{.tiled = true}),
        std::pair(bars("P010_10LE", {162, 90}),
                  rig::SurfaceLayout{.tiled = true, .object_per_plane = true})}) {
    SCOPED_TRACE(source);
    rig::set_surface_layout(layout);
    check.set_reference(source);
    Pipeline alone(on_surfaces(source, "identity"));
    Pipeline pipeline(on_surfaces(source, check.detector("d", "device=gles zero-copy=require")));
    EXPECT_EQ(cpu_reads_of(pipeline), cpu_reads_of(alone) + 1) << "One proves the route";
    check.expect_reference(pipeline, "d");
    expect_route(pipeline, "d", "egl-image");
  }
}

TEST_F(EglSurfaces, EachIsImportedOnce) {
  const int images = egl_image_counts().created;
  const int surfaces = rig::va_counts().surfaces_created;
  Pipeline pipeline(
      on_surfaces(bars("NV12", {64, 64}, 100), "cldetect device=gles model=" + tiny_model()));
  pipeline.run();
  EXPECT_EQ(pipeline.frames.size(), 100U);
  EXPECT_GT(egl_image_counts().created, images);
  EXPECT_LE(egl_image_counts().created - images,
            2 * (rig::va_counts().surfaces_created - surfaces));
  EXPECT_LT(egl_image_counts().created - images, 100);
}

TEST_F(EglSurfaces, ATiledOneIsCopiedWhereTheDriverTakesNoModifier) {
  offer_modifiers(false);
  rig::set_surface_layout({.tiled = true});
  check.set_reference(bars("NV12", {162, 90}));
  Pipeline pipeline(on_surfaces(bars("NV12", {162, 90}), check.detector("d", "device=gles")));
  pipeline.run();
  check.expect_reference(pipeline, "d");
  expect_route(pipeline, "d", "host-copy");
  EXPECT_THAT(pipeline.messages.warnings, ElementsAre(HasSubstr("modifier 0x100000000000002")));
}

TEST_F(EglImages, ALinearDmaBufIsReadWithItsStrides) {
  expect_dma_buf_seen("NV12", "NV12", false);
  expect_dma_buf_seen("I420", "YU12", false);
  expect_dma_buf_seen("BGRx", "XR24", false);
}

TEST_F(EglImages, AResetOfTheGpuIsAnError) {
  static constexpr Size size{128, 128};
  Harness harness("cldetect device=gles model=" + tiny_model());
  harness.set_caps(video_caps("NV12", size));
  const auto frame = [] {
    return to_buffer(Picture(size, {200, 40, 40}), video_caps("NV12", size));
  };
  harness.push(frame());
  harness.pull();
  reset_gpu();
  harness.push(frame());
  EXPECT_TRUE(eventually([&] { return !harness.messages().errors.empty(); }));
  EXPECT_THAT(harness.messages().errors, ElementsAre(HasSubstr("device was lost")));
}

TEST_F(EglImages, CapsOfferTheModifiersThatATextureCanHave) {
  if (!GST_CHECK_VERSION(1, 24, 0)) GTEST_SKIP() << "Caps state modifiers from GStreamer 1.24";
  expect_dma_buf_seen("NV12", fmt::format("NV12:{:#018x}", kTiledModifier), true);
  const Harness detector("cldetect device=gles model=" + tiny_model());
  const auto external_only = adopt(gst_caps_from_string(
      dma_buf_caps("NV12", fmt::format("NV12:{:#018x}", kTiledModifier + 1)).c_str()));
  EXPECT_FALSE(gst_pad_peer_query_accept_caps(detector.get()->srcpad, external_only.get()));
}

}  // namespace
}  // namespace clnn::gst::test
