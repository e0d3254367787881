// memory:CLMemory, clupload and cldownload, and the pinned allocator.

#include "gst/memory/cl_memory.h"

#include <gmock/gmock.h>

#include <future>

#include "clnn/engine.hpp"
#include "clnn/sharing.hpp"
#include "gst/memory/cl_storage.h"
#include "gst/memory/engine_context.h"
#include "gst/memory/pinned_allocator.h"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"

namespace clnn::gst::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr Size odd{37, 21};

Picture stripes() {
  Picture picture(odd, {10, 200, 90});
  for (int x = 0; x < odd.width; x += 5) {
    picture.fill({x, x / 2, 2, 3}, {static_cast<uint8_t>(6 * x), 30, 220});
  }
  return picture;
}

class ClMemory : public testing::Test {
 protected:
  OwnedClMem make_buffer(std::vector<uint8_t> bytes) const {
    return OwnedClMem(clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                     bytes.size(), bytes.data(), nullptr));
  }

  // The error's text, or an empty one.
  static std::string refusal(const GstVideoInfo& info, const std::vector<cl_mem>& planes) {
    GError* error = nullptr;
    adopt(clnn_cl_buffer_new_wrapped(&info, planes.data(), planes.size(), nullptr, nullptr, nullptr,
                                     &error));
    return error ? Owned<GError, g_error_free>(error)->message : "";
  }

  std::shared_ptr<Engine> engine = Engine::open();
  cl_context context = opencl::Sharing::of(engine->device()).parameters().context;
  const std::string nv12 = video_caps("NV12", odd);
  const GstVideoInfo info = video_info(nv12);
};

TEST_F(ClMemory, FramesSurviveUploadMappingAndDownload) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"buffer", "NV12"}, {"buffer", "RGB"},  {"buffer", "P010_10LE"},
      {"images", "I420"}, {"images", "BGRA"}, {"images", "GRAY16_LE"}};
  for (const auto& [storage, format] : cases) {
    SCOPED_TRACE(storage + " " + format);
    const std::string caps = video_caps(format, odd);
    auto original = to_buffer(stripes(), caps, 4);
    const Picture expected = to_picture(original.get(), caps);
    attach_objects(original.get(), odd, std::vector<Object>{{.box = {1, 2, 9, 9}, .label = "cat"}});

    Harness upload("clupload storage=" + storage);
    upload.set_caps(caps);
    ASSERT_EQ(upload.push(std::move(original)), GST_FLOW_OK);
    auto uploaded = upload.pull();
    EXPECT_TRUE(clnn_is_cl_memory(gst_buffer_peek_memory(uploaded.get(), 0)));
    EXPECT_EQ(to_picture(uploaded.get(), caps).pixels, expected.pixels);

    Harness download("cldownload");
    download.set_caps(OwnedString(gst_caps_to_string(
                                      adopt(gst_pad_get_current_caps(upload.get()->sinkpad)).get()))
                          .get());
    ASSERT_EQ(download.push(std::move(uploaded)), GST_FLOW_OK);
    const auto downloaded = download.pull();
    EXPECT_FALSE(clnn_is_cl_memory(gst_buffer_peek_memory(downloaded.get(), 0)));
    EXPECT_EQ(to_picture(downloaded.get(), caps).pixels, expected.pixels);
    EXPECT_EQ(read_objects(downloaded.get(), odd).size(), 1U);
  }
}

TEST_F(ClMemory, FramesAlreadyInPlacePassThrough) {
  Pipeline pipeline(
      "videotestsrc num-buffers=3 ! cldownload ! clupload ! clupload ! "
      "video/x-raw(memory:CLMemory) ! cldownload ! video/x-raw ! fakesink name=sink");
  pipeline.run();
  EXPECT_THAT(pipeline.messages.errors, testing::IsEmpty());
  EXPECT_EQ(pipeline.frames.size(), 3U);
}

TEST_F(ClMemory, UploadNamesAFormatThatFitsNoImage) {
  Harness upload("clupload storage=images");
  upload.set_caps(video_caps("YUY2", odd));
  EXPECT_NE(upload.push(to_buffer(stripes(), video_caps("YUY2", odd))), GST_FLOW_OK);
  EXPECT_THAT(upload.messages().errors.at(0), HasSubstr("YUY2 cannot be held in OpenCL images"));
}

TEST_F(ClMemory, WrappedMemoryIsReadAfterItsEventAndReleasedOnce) {
  const std::vector<uint8_t> pixels = bytes_of(to_buffer(stripes(), nv12).get());
  const OwnedClMem object = make_buffer(std::vector<uint8_t>(pixels.size()));
  const OwnedClEvent written(clCreateUserEvent(context, nullptr));
  int releases = 0;
  cl_mem handle = object.get();
  auto buffer = adopt(clnn_cl_buffer_new_wrapped(
      &info, &handle, 1, written.get(), &releases,
      [](gpointer count) { ++*static_cast<int*>(count); }, nullptr));
  EXPECT_EQ(clnn_cl_memory_get_handle(gst_buffer_peek_memory(buffer.get(), 0)), handle);
  EXPECT_EQ(OwnedClEvent(clnn_cl_memory_get_event(gst_buffer_peek_memory(buffer.get(), 0))),
            written);

  auto reading = std::async(std::launch::async, [&] { return bytes_of(buffer.get()); });
  const auto writer =
      adopt(clnn_cl_buffer_new_wrapped(&info, &handle, 1, nullptr, nullptr, nullptr, nullptr));
  gst_buffer_fill(writer.get(), 0, pixels.data(), pixels.size());
  clSetUserEventStatus(written.get(), CL_COMPLETE);
  EXPECT_EQ(reading.get(), pixels);

  auto part = adopt(gst_buffer_copy_region(buffer.get(), GST_BUFFER_COPY_MEMORY, 7, 3));
  buffer = {};
  EXPECT_THAT(bytes_of(part.get()), ElementsAre(pixels[7], pixels[8], pixels[9]));
  EXPECT_EQ(releases, 0);
  part = {};
  EXPECT_EQ(releases, 1);
}

TEST_F(ClMemory, WrappingRefusesMemoryThatCannotHoldTheFrame) {
  const OwnedClMem plane = make_buffer(std::vector<uint8_t>(size_t{40} * 21));
  EXPECT_EQ(refusal(info, {plane.get(), plane.get()}), "");
  EXPECT_THAT(refusal(info, {plane.get()}), HasSubstr("Plane 1 needs"));
  EXPECT_THAT(refusal(info, {plane.get(), plane.get(), plane.get()}), HasSubstr("has 2 planes"));
}

TEST_F(ClMemory, APoolUsesItsMemoryAgain) {
  const auto pool = adopt(clnn_cl_buffer_pool_new(context, CLNN_CL_STORAGE_IMAGES));
  const auto caps = adopt(gst_caps_from_string(video_caps("I420", odd).c_str()));
  GstStructure* config = gst_buffer_pool_get_config(pool.get());
  gst_buffer_pool_config_set_params(config, caps.get(), 0, 0, 1);
  ASSERT_TRUE(gst_buffer_pool_set_config(pool.get(), config));
  ASSERT_TRUE(gst_buffer_pool_set_active(pool.get(), TRUE));
  const GQuark mark = g_quark_from_static_string("seen");
  for (const bool seen : {false, true}) {
    GstBuffer* buffer = nullptr;
    ASSERT_EQ(gst_buffer_pool_acquire_buffer(pool.get(), &buffer, nullptr), GST_FLOW_OK);
    const auto owned = adopt(buffer);
    EXPECT_NE(gst_buffer_get_video_meta(buffer), nullptr);
    GstMiniObject* memory = GST_MINI_OBJECT(gst_buffer_peek_memory(buffer, 2));
    EXPECT_EQ(gst_mini_object_get_qdata(memory, mark) != nullptr, seen);
    gst_mini_object_set_qdata(memory, mark, this, nullptr);
  }
  gst_buffer_pool_set_active(pool.get(), FALSE);
}

TEST_F(ClMemory, UploadUsesAndReportsTheApplicationsContext) {
  cl_device_id device = opencl::Sharing::of(engine->device()).device_id();
  const Owned<std::remove_pointer_t<cl_context>, clReleaseContext> own(
      clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr));
  GError* error = nullptr;
  EXPECT_EQ(clnn_gst_context_new(own.get(), 1, nullptr, &error), nullptr);
  EXPECT_NE((Owned<GError, g_error_free>(error)), nullptr);

  Harness upload("clupload", adopt(clnn_gst_context_new(own.get(), 0, nullptr, nullptr)).get());
  upload.set_caps(nv12);
  upload.push(to_buffer(stripes(), nv12));
  cl_context used = nullptr;
  clGetMemObjectInfo(clnn_cl_memory_get_handle(gst_buffer_peek_memory(upload.pull().get(), 0)),
                     CL_MEM_CONTEXT, sizeof(cl_context), &used, nullptr);
  EXPECT_EQ(used, own.get());

  const auto query = adopt(gst_query_new_context(kEngineContextType));
  ASSERT_TRUE(gst_pad_peer_query(upload.get()->sinkpad, query.get()));
  GstContext* answer = nullptr;
  gst_query_parse_context(query.get(), &answer);
  cl_context reported = nullptr;
  ASSERT_TRUE(clnn_gst_context_get_handles(answer, &reported, nullptr));
  EXPECT_EQ(reported, own.get());
}

TEST_F(ClMemory, PinnedBlocksAreAlignedAndUsedAgain) {
  const auto allocator = make_pinned_allocator({engine, &engine->device()});
  const auto address = [&](GstMemory* memory) {
    GstMapInfo map;
    EXPECT_TRUE(gst_memory_map(memory, &map, GST_MAP_WRITE));
    std::fill_n(map.data, map.size, 1);
    const auto start = reinterpret_cast<uintptr_t>(map.data);
    gst_memory_unmap(memory, &map);
    return start;
  };
  GstAllocationParams parameters{.align = 8191};
  const auto allocate = [&] {
    return adopt(gst_allocator_alloc(allocator.get(), 5000, &parameters));
  };
  const auto held = allocate();
  const uintptr_t first = address(allocate().get());
  EXPECT_EQ(first % 8192, 0U);
  EXPECT_NE(first, address(held.get()));
  EXPECT_EQ(address(allocate().get()), first);
}

}  // namespace
}  // namespace clnn::gst::test
