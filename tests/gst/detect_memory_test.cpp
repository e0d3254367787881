// The routes into cldetect that need no stand-in for a GPU.

#include <gmock/gmock.h>

#include "clnn/engine.hpp"
#include "clnn/sharing.hpp"
#include "gst/memory/cl_memory.h"
#include "gst/memory/cl_storage.h"
#include "tests/gst/rig/gated_device.h"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/route_check.h"
#include "tests/gst/rig/tiny_model.h"

namespace clnn::gst::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string moving_bars(const std::string& format) {
  return "videotestsrc num-buffers=6 pattern=smpte100 horizontal-speed=7 ! " +
         video_caps(format, {161, 91});
}

class DetectMemory : public testing::Test {
 protected:
  std::shared_ptr<Engine> engine = Engine::open();
  opencl::Sharing& sharing = opencl::Sharing::of(engine->device());
  RouteCheck check;
};

TEST_F(DetectMemory, OpenClBuffersAndImagesAreNotCopied) {
  std::vector<std::array<std::string, 3>> cases{{"NV12", "buffer", "cl-buffer"},
                                                {"YUY2", "buffer", "cl-buffer"},
                                                {"I420", "images", "cl-image"},
                                                {"BGRx", "images", "cl-image"}};
  if (!engine->info().is_cpu()) cases.push_back({"NV12", "images", "cl-image"});  // Needs CL_RG.
  for (const auto& [format, storage, route] : cases) {
    SCOPED_TRACE(format);
    check.set_reference(moving_bars(format));
    Pipeline pipeline(moving_bars(format) + " ! clupload storage=" + storage + " ! " +
                      check.detector("d", "zero-copy=require") + " ! fakesink name=sink");
    pipeline.run();
    check.expect_reference(pipeline, "d");
    expect_route(pipeline, "d", route);
  }
}

TEST_F(DetectMemory, SystemMemoryIsReadInPlaceWhereTheDeviceCan) {
  Pipeline pipeline(moving_bars("NV12") + " ! " + check.detector("d") + " ! fakesink name=sink");
  pipeline.run();
  expect_route(pipeline, "d", engine->info().shares_host_memory() ? "host-in-place" : "host-copy");
  EXPECT_THAT(pipeline.messages.warnings, IsEmpty());
}

TEST_F(DetectMemory, ADiscreteDeviceOffersPinnedMemoryAndOwnsUpToTheCopy) {
  const Gate discrete(true);
  check.set_reference(moving_bars("NV12"));
  Pipeline pipeline(moving_bars("NV12") + " ! " + check.detector("d") + " ! fakesink name=sink");
  gst_element_set_context(pipeline.get(), discrete.context());
  pipeline.play();

  GstSample* last = nullptr;
  g_object_get(pipeline.element("sink").get(), "last-sample", &last, nullptr);
  const auto sample = adopt(last);
  const OwnedStructure pool(gst_buffer_pool_get_config(gst_sample_get_buffer(last)->pool));
  GstAllocator* allocator = nullptr;
  gst_buffer_pool_config_get_allocator(pool.get(), &allocator, nullptr);
  ASSERT_NE(allocator, nullptr);
  EXPECT_STREQ(G_OBJECT_TYPE_NAME(allocator), "GstClnnPinnedAllocator");
  check.expect_reference(pipeline, "d");
  expect_route(pipeline, "d", "host-copy");
  EXPECT_THAT(pipeline.messages.infos, ElementsAre(testing::_, HasSubstr("cannot read in place")));

  Pipeline strict(moving_bars("NV12") + " ! " + check.detector("d", "zero-copy=require") +
                  " ! fakesink name=sink");
  gst_element_set_context(strict.get(), discrete.context());
  strict.run();
  EXPECT_THAT(strict.messages.errors, ElementsAre(HasSubstr("they are in system memory")));
}

TEST_F(DetectMemory, OffTakesOnlySystemMemoryAndCopiesIt) {
  check.set_reference(moving_bars("NV12"));
  Pipeline pipeline(moving_bars("NV12") + " ! " + check.detector("d", "zero-copy=off") +
                    " ! fakesink name=sink");
  const auto pad = adopt(gst_element_get_static_pad(pipeline.element("d").get(), "sink"));
  const auto caps = adopt(gst_pad_query_caps(pad.get(), nullptr));
  EXPECT_THAT(OwnedString(gst_caps_to_string(caps.get())).get(), Not(HasSubstr("memory:")));
  pipeline.run();
  check.expect_reference(pipeline, "d");
  expect_route(pipeline, "d", "host-copy");
}

TEST_F(DetectMemory, AnotherContextsMemoryIsCopiedWithOneWarningOrRefused) {
  cl_device_id device = sharing.device_id();
  const Owned<std::remove_pointer_t<cl_context>, clReleaseContext> other(
      clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr));
  const auto run = [&](const std::string& policy) {
    auto pipeline =
        std::make_unique<Pipeline>(moving_bars("NV12") + " ! clupload name=up ! " +
                                   check.detector("d", policy) + " ! fakesink name=sink");
    const auto give = [&](const char* name, cl_context context) {
      gst_element_set_context(pipeline->element(name).get(),
                              adopt(clnn_gst_context_new(context, 0, nullptr, nullptr)).get());
    };
    give("up", other.get());
    give("d", sharing.parameters().context);
    pipeline->run();
    return pipeline;
  };
  check.set_reference(moving_bars("NV12"));
  const auto copied = run("");
  check.expect_reference(*copied, "d");
  expect_route(*copied, "d", "host-copy");
  EXPECT_THAT(copied->messages.warnings, ElementsAre(HasSubstr("another OpenCL context")));
  EXPECT_THAT(run("zero-copy=require")->messages.errors,
              ElementsAre(HasSubstr("another OpenCL context")));
}

TEST_F(DetectMemory, AFrameWaitsForTheApplicationsEventAndIsThenReleased) {
  const Size size{128, 128};
  const std::string caps = video_caps("RGBA", size);
  const GstVideoInfo info = video_info(caps);
  const ScratchFolder folder;
  Harness harness("cldetect name=d model=" + tiny_model() + " dump-input=" + folder / "");
  harness.set_caps("video/x-raw(memory:CLMemory)" + caps.substr(caps.find(',')));

  cl_context context = sharing.parameters().context;
  const OwnedClMem object(clCreateBuffer(context, CL_MEM_READ_WRITE, info.size, nullptr, nullptr));
  const OwnedClEvent written(clCreateUserEvent(context, nullptr));
  const std::array planes{object.get()};
  auto released = std::make_shared<int>();
  harness.push(wrap_cl_frame(info, planes, written.get(), released));

  const Picture picture(size, {200, 100, 50});
  const std::vector<uint8_t> pixels = bytes_of(to_buffer(picture, caps).get());
  gst_buffer_fill(wrap_cl_frame(info, planes, nullptr, nullptr).get(), 0, pixels.data(),
                  pixels.size());
  EXPECT_EQ(gst_harness_buffers_received(harness.get()), 0U);
  clSetUserEventStatus(written.get(), CL_COMPLETE);
  harness.pull();
  EXPECT_EQ(Picture::read_png(folder / "d-000000.png").pixels, picture.pixels);
  EXPECT_TRUE(eventually([&] { return released.use_count() == 1; }));
}

}  // namespace
}  // namespace clnn::gst::test
