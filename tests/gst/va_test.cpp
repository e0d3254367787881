// GStreamer's real `va` elements in front of cldetect, on the software VA driver and OpenCL layer.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

#include "clnn/engine.hpp"
#include "gst/support/va_display.h"
#include "tests/gst/rig/own_registry.h"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/route_check.h"
#include "tests/gst/rig/tiny_model.h"
#include "tests/rig/rig.h"

namespace clnn::gst::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string to_surfaces = " ! vapostproc ! video/x-raw(memory:VAMemory) ! ";
const std::string to_sink = " ! fakesink name=sink";
const std::string no_copy = "device=cpu zero-copy=require";

std::string moving_bars(const std::string& format = "NV12", Size size = {162, 90}, int frames = 8) {
  return fmt::format("videotestsrc num-buffers={} pattern=smpte100 horizontal-speed=7 ! {}", frames,
                     video_caps(format, size, "colorimetry=bt709,chroma-site=mpeg2"));
}

int cpu_reads_of(Pipeline& pipeline) {
  const int before = rig::va_counts().cpu_reads;
  pipeline.run();
  return rig::va_counts().cpu_reads - before;
}

// From GStreamer 1.24 vapostproc gives no dma-bufs to a sink that does not.
void allow_strides(const Pipeline& pipeline) {
  const auto answer = [](GstPad*, GstPadProbeInfo* probe, gpointer) {
    GstQuery* query = GST_PAD_PROBE_INFO_QUERY(probe);
    if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION) return GST_PAD_PROBE_OK;
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    return GST_PAD_PROBE_HANDLED;
  };
  gst_pad_add_probe(adopt(gst_element_get_static_pad(pipeline.element("sink").get(), "sink")).get(),
                    GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, answer, nullptr, nullptr);
}

struct Driver {
  const char* route;
  rig::Offer offer;
};

void PrintTo(const Driver& driver, std::ostream* out) { *out << driver.route; }

class Va : public rig::Test {
 protected:
  void SetUp() override {
    if (!Engine::open()->info().is_cpu()) GTEST_SKIP() << "The rig is for CPU devices";
    for (const char* name : {"vapostproc", "x264enc"}) {
      if (!adopt(gst_element_factory_find(name))) GTEST_SKIP() << "There is no " << name;
    }
    // From GStreamer 1.24 the first vapostproc fixes the layouts of dma-bufs that all will offer,
    // so it must not be made in a test with tiled surfaces.
    adopt(GST_ELEMENT(gst_object_ref_sink(gst_element_factory_make("vapostproc", nullptr))));
  }

  RouteCheck check;
};

class VaRoute : public Va, public testing::WithParamInterface<Driver> {
 protected:
  VaRoute() { rig::set_offer(GetParam().offer); }

  void expect_no_copy(const std::string& source, const std::string& surfaces = to_surfaces,
                      int sizes = 1) {
    SCOPED_TRACE(source + surfaces);
    check.set_reference(source);
    // Putting the pictures on the surfaces maps them; the detector adds one read for each size, to
    // prove the route.
    Pipeline alone(source + surfaces + "identity" + to_sink);
    allow_strides(alone);
    Pipeline pipeline(source + surfaces + check.detector("d", no_copy) + to_sink);
    EXPECT_EQ(cpu_reads_of(pipeline), cpu_reads_of(alone) + sizes);
    EXPECT_THAT(alone.messages.errors, testing::IsEmpty());
    check.expect_reference(pipeline, "d");
    expect_route(pipeline, "d", GetParam().route);
  }
};

INSTANTIATE_TEST_SUITE_P(
    Drivers, VaRoute,
    testing::Values(Driver{"va-sharing", {}}, Driver{"dma-buf-khr", {.va_sharing = false}},
                    Driver{"dma-buf-arm", {.va_sharing = false, .dma_buf_khr = false}}));

TEST_P(VaRoute, PaddedOddAndTenBitSurfacesGiveTheResultsOfSystemMemory) {
  expect_no_copy(moving_bars());
  expect_no_copy(moving_bars("NV12", {161, 91}));
  expect_no_copy(moving_bars("P010_10LE"));
}

TEST_P(VaRoute, SurfacesThatComeAsDmaBufsDoToo) {
  expect_no_copy(moving_bars(), " ! vapostproc ! video/x-raw(memory:DMABuf) ! ");
}

TEST_P(VaRoute, TheResolutionMayChange) {
  expect_no_copy(moving_bars("NV12", {162, 90}, 4) + " ! join. " +
                     moving_bars("NV12", {96, 128}, 4) + " ! join. concat name=join",
                 to_surfaces, 2);
}

TEST_P(VaRoute, BranchesAfterATeeShareEachSurface) {
  check.set_reference(moving_bars());
  Pipeline pipeline(moving_bars() + to_surfaces + "tee name=t ! queue ! " +
                    check.detector("a", no_copy) + to_sink + " t. ! queue ! " +
                    check.detector("b", no_copy + " model-instance-id=apart") + " ! fakesink");
  pipeline.run();
  check.expect_reference(pipeline, "a");
  check.expect_reference_pictures("b");
  expect_route(pipeline, "b", GetParam().route);
}

TEST_P(VaRoute, TenThousandFramesOnThreeSurfacesLeaveNothingBehind) {
  const auto run = [&](int frames) {
    Pipeline pipeline(moving_bars("NV12", {32, 32}, frames) + to_surfaces +
                      "cldetect name=d model=" + tiny_model() + " " + no_copy + to_sink);
    const auto shrink_pool = [](GstPad*, GstPadProbeInfo* probe, gpointer) {
      GstQuery* query = GST_PAD_PROBE_INFO_QUERY(probe);
      if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION) {
        gst_query_set_nth_allocation_pool(query, 0, nullptr, 32 * 48, 3, 3);
      }
      return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(
        adopt(gst_element_get_static_pad(pipeline.element("d").get(), "sink")).get(),
        static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PULL),
        shrink_pool, nullptr, nullptr);
    pipeline.run();
    EXPECT_EQ(std::ssize(pipeline.frames), frames);
    expect_route(pipeline, "d", GetParam().route);
  };
  run(10);  // Libraries open what they keep.
  const int descriptors = rig::open_descriptor_count();
  const auto imports = [] {
    return rig::layer_counts().va_images_created + rig::layer_counts().dma_bufs_imported;
  };
  const int imports_before = imports();
  run(10'000);
  EXPECT_EQ(rig::open_descriptor_count(), descriptors);
  EXPECT_LE(imports() - imports_before, 3 * 2) << "Each plane is imported once";
}

// The driver's decoder paints its own picture, whatever the stream holds.
std::string h264_stream() {
  const auto decoder = adopt(gst_element_factory_find("vah264dec"));
  gst_plugin_feature_set_rank(GST_PLUGIN_FEATURE(decoder.get()), GST_RANK_PRIMARY + 1);
  rig::set_decoded_picture([](int channel, int x, int y) -> uint16_t {
    constexpr std::array<uint16_t, 3> red{63 << 8, 102 << 8, 240 << 8};
    return y < 20 ? red.at(channel) : rig::gradient(channel, x, y);
  });
  return moving_bars("I420", {176, 120}, 12) + " ! x264enc ! h264parse";
}

TEST_P(VaRoute, DecodersStayOnTheGpuAndAreWaitedFor) {
  check.set_reference(h264_stream() + " ! vah264dec ! videoconvert ! video/x-raw,format=I420");
  for (const char* decoder : {" ! vah264dec ! ", " ! decodebin ! "}) {
    SCOPED_TRACE(decoder);
    Pipeline pipeline(h264_stream() + decoder + check.detector("d", no_copy) + to_sink);
    EXPECT_EQ(cpu_reads_of(pipeline), 1);
    check.expect_reference(pipeline, "d");
    expect_route(pipeline, "d", GetParam().route);
  }
}

TEST_P(VaRoute, TheOverlayReadsSurfacesOnTheDevice) {
  const ScratchFolder folder;
  const auto written = [&](const std::string& decoded) {
    Pipeline pipeline(h264_stream() + " ! vah264dec ! " + decoded +
                      check.detector("d", "device=cpu") +
                      " ! cloverlay ! cldownload ! tee name=t ! queue" + to_sink +
                      " t. ! queue ! filesink location=" + folder / "frames.yuv");
    const int reads = cpu_reads_of(pipeline);
    EXPECT_THAT(pipeline.messages.errors, testing::IsEmpty());
    EXPECT_THAT(pipeline.frames.at(0).objects, testing::Not(testing::IsEmpty()));
    return std::pair(read_text(folder / "frames.yuv"), reads);
  };
  const auto [on_host, host_reads] = written("videoconvert ! video/x-raw,format=NV12 ! ");
  const auto [on_device, device_reads] = written("");
  EXPECT_GT(host_reads, 0);
  EXPECT_EQ(device_reads, 2) << "Each element proves its route";
  EXPECT_TRUE(std::ranges::equal(on_host, on_device,
                                 [](uint8_t a, uint8_t b) { return std::abs(a - b) <= 1; }));
}

TEST_P(VaRoute, TheOverlayTakesDmaBufs) {
  Pipeline pipeline(moving_bars() + " ! vapostproc ! video/x-raw(memory:DMABuf) ! " +
                    check.detector("d", no_copy) + " ! cloverlay" + to_sink);
  check.set_reference(moving_bars());
  pipeline.run();
  check.expect_reference(pipeline, "d");
  EXPECT_THAT(pipeline.messages.warnings, testing::IsEmpty());
}

TEST_F(Va, ASinkThatKnowsNoStridesStillGetsPackedFrames) {
  const ScratchFolder folder;
  const auto written = [&](const std::string& middle) {
    Pipeline(h264_stream() + " ! decodebin ! " + middle + " ! tee name=t ! queue" + to_sink +
             " t. ! queue ! filesink location=" + folder / "frames.yuv")
        .run();
    return read_text(folder / "frames.yuv");
  };
  const std::string expected = written("identity");
  EXPECT_EQ(expected.size(), 12U * 176 * 120 * 3 / 2);
  EXPECT_TRUE(written(check.detector("d", no_copy + " inference-interval=2")) == expected);
}

TEST_F(Va, ATiledSurfaceIsSharedOrCopiedButNeverReadAsLinear) {
  check.set_reference(moving_bars());
  rig::set_surface_layout({.tiled = true});
  for (const bool shares : {true, false}) {
    rig::set_offer({.va_sharing = shares});
    Pipeline pipeline(moving_bars() + to_surfaces + check.detector("d") + to_sink);
    pipeline.run();
    check.expect_reference(pipeline, "d");
    expect_route(pipeline, "d", shares ? "va-sharing" : "host-copy");
    EXPECT_EQ(pipeline.messages.warnings.size(), shares ? 0U : 1U);
  }
}

TEST_F(Va, ARouteThatGivesOtherPixelsIsGivenUpAtTheFirstFrame) {
  check.set_reference(moving_bars());
  rig::set_surface_layout({.tiled = true, .hides_tiling = true});
  rig::set_offer({.va_sharing = false});
  Pipeline pipeline(moving_bars() + to_surfaces + check.detector("d") + to_sink);
  pipeline.run();
  check.expect_reference(pipeline, "d");
  expect_route(pipeline, "d", "host-copy");
  EXPECT_THAT(pipeline.messages.warnings, ElementsAre(HasSubstr("dma-buf-khr is given up"),
                                                      HasSubstr("dma-buf-arm is given up"),
                                                      HasSubstr("copied through the host")));

  Pipeline strict(moving_bars() + to_surfaces + check.detector("d", no_copy) + to_sink);
  strict.run();
  EXPECT_THAT(strict.messages.errors, ElementsAre(HasSubstr("other pixels")));
}

TEST_F(Va, ASurfaceIsGivenBackOnceForAllItsCrops) {
  const int before = rig::layer_counts().drains;
  Pipeline pipeline(moving_bars("NV12", {512, 256}, 4) + to_surfaces +
                    check.detector("d", no_copy + " tile-size=128 batch-size=32") + to_sink);
  pipeline.run();
  EXPECT_GT(statistic(pipeline.element("d").get(), "regions"), 4U * 8);
  const auto batches = static_cast<int>(statistic(pipeline.element("d").get(), "batches"));
  EXPECT_EQ(rig::layer_counts().drains - before, batches + 1) << "One proves the route";
}

TEST_F(Va, OurSourcesPickTheHardwareDecoderAndShareItsDisplay) {
  const ScratchFolder folder;
  Pipeline(h264_stream() + " ! mp4mux ! filesink location=" + folder / "clip.mp4" +
           " videotestsrc num-buffers=1" + to_sink)
      .run();
  // As in GStreamer 1.22. Later versions rank it by themselves.
  if (!GST_CHECK_VERSION(1, 24, 0))
    gst_plugin_feature_set_rank(
        GST_PLUGIN_FEATURE(adopt(gst_element_factory_find("vah264dec")).get()), GST_RANK_NONE);
  const std::string file = "clfilesrc location=" + folder / "clip.mp4" + " ! ";
  Pipeline first(file + check.detector("d", no_copy) + to_sink);
  Pipeline second(file + check.detector("d", no_copy) + to_sink);
  Pipeline linked("filesrc location=" + folder / "clip.mp4" +
                  " ! qtdemux ! h264parse ! vah264dec ! " + check.detector("d", no_copy) + to_sink);
  std::set<void*> displays;
  for (Pipeline* each : {&first, &second, &linked}) {
    each->play();
    expect_route(*each, "d", "va-sharing");
    displays.insert(VaDisplay::upstream_of(
                        adopt(gst_element_get_static_pad(each->element("d").get(), "sink")).get())
                        .handle);
  }
  EXPECT_EQ(displays.size(), 1U);
  EXPECT_NE(*displays.begin(), nullptr);
}

TEST_F(Va, RequireTurnsTheCopyIntoOneError) {
  rig::set_offer({.va_sharing = false, .dma_buf_khr = false, .dma_buf_arm = false});
  Pipeline pipeline(moving_bars() + to_surfaces + check.detector("d", no_copy) + to_sink);
  pipeline.run();
  EXPECT_THAT(pipeline.messages.errors, ElementsAre(HasSubstr("zero-copy is require")));
}

}  // namespace
}  // namespace clnn::gst::test
