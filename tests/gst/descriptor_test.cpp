// Frames that reach cldetect as file descriptors: a camera's dma-bufs and CUDA memory. The OpenCL
// layer takes any memory file for either.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gst/allocators/gstdmabuf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "clnn/engine.hpp"
#include "tests/gst/rig/cuda_stand_in.h"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/tiny_model.h"
#include "tests/rig/rig.h"

namespace clnn::gst::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr Size size{128, 128};

Picture blue_from(int left) {
  Picture picture(size, {200, 40, 40});
  picture.fill({left, 0, size.width - left, size.height}, {40, 40, 200});
  return picture;
}

class Descriptors : public rig::Test {
 protected:
  void SetUp() override {
    if (!Engine::open()->info().is_cpu()) GTEST_SKIP() << "The rig is for CPU devices";
  }

  void start(const char* feature, const char* format = "format=NV12") {
    harness.emplace("cldetect name=d model=" + tiny_model() + " dump-input=" + folder / "");
    harness->set_caps(
        fmt::format("video/x-raw({}),width=128,height=128,framerate=25/1,{}", feature, format));
  }

  // The buffer holds blue_from(left).
  void expect_seen(Ref<GstBuffer> buffer, int left, const std::string& route) {
    const uint64_t number = statistic(harness->element(), "frames");
    harness->push(std::move(buffer));
    harness->pull();
    EXPECT_EQ(statistic(harness->element(), ("frames-" + route).c_str()), number + 1) << route;
    const Picture seen = Picture::read_png(folder / fmt::format("d-{:06}.png", number));
    for (const int x : {2, left - 4, left + 4, size.width - 2}) {
      EXPECT_LE(distance(seen.at(x, 100), blue_from(left).at(x, 100)), 4) << route << " at " << x;
    }
  }

  const std::string nv12 = video_caps("NV12", size);
  ScratchFolder folder;
  std::optional<Harness> harness;
};

Ref<GstBuffer> in_dma_buf(GstBuffer* original) {
  const std::vector<uint8_t> bytes = bytes_of(original);
  const int descriptor = memfd_create("frame", MFD_CLOEXEC);
  EXPECT_EQ(write(descriptor, bytes.data(), bytes.size()), std::ssize(bytes));
  auto buffer = adopt(gst_buffer_new());
  gst_buffer_append_memory(
      buffer.get(), gst_dmabuf_allocator_alloc(adopt(gst_dmabuf_allocator_new()).get(), descriptor,
                                               bytes.size()));
  GstVideoMeta* meta = gst_buffer_get_video_meta(original);
#if GST_CHECK_VERSION(1, 24, 0)
  meta->format = GST_VIDEO_FORMAT_DMA_DRM;
#endif
  gst_buffer_add_video_meta_full(buffer.get(), {}, meta->format, meta->width, meta->height,
                                 meta->n_planes, meta->offset, meta->stride);
  return buffer;
}

TEST_F(Descriptors, APaddedDmaBufIsImportedOrCopied) {
  const std::vector<std::pair<const char*, rig::Offer>> drivers{
      {"dma-buf-khr", {}},
      {"dma-buf-arm", {.dma_buf_khr = false}},
      {"host-copy", {.dma_buf_khr = false, .dma_buf_arm = false}}};
  for (const auto& [route, offer] : drivers) {
    rig::set_offer(offer);
    start("memory:DMABuf",
          GST_CHECK_VERSION(1, 24, 0) ? "format=DMA_DRM,drm-format=NV12" : "format=NV12");
    expect_seen(in_dma_buf(to_buffer(blue_from(32), nv12, 8).get()), 32, route);
  }
}

TEST_F(Descriptors, ATiledDmaBufIsNotNegotiated) {
  const Harness detector("cldetect model=" + tiny_model());
  const auto tiled = adopt(gst_caps_from_string(
      "video/x-raw(memory:DMABuf),format=DMA_DRM,drm-format=NV12:0x0100000000000002,width=128,"
      "height=128,framerate=25/1"));
  EXPECT_FALSE(gst_pad_peer_query_accept_caps(detector.get()->srcpad, tiled.get()));
}

#if CLNN_HAS_CUDA

// As a decoder does, the pad tells its CUDA context and asks for a pool.
Ref<GstBufferPool> negotiate_cuda_pool(GstPad* source) {
  const auto answer = [](GstPad* pad, GstPadProbeInfo* probe, gpointer) {
    GstQuery* query = GST_PAD_PROBE_INFO_QUERY(probe);
    if (GST_QUERY_TYPE(query) != GST_QUERY_CONTEXT) return GST_PAD_PROBE_OK;
    const auto context = adopt(gst_context_new("gst.cuda.context", TRUE));
    gst_structure_set(gst_context_writable_structure(context.get()), "gst.cuda.context",
                      GST_TYPE_OBJECT, pad, nullptr);
    gst_query_set_context(query, context.get());
    return GST_PAD_PROBE_HANDLED;
  };
  gst_pad_add_probe(source, GST_PAD_PROBE_TYPE_QUERY_UPSTREAM, answer, nullptr, nullptr);
  const auto query =
      adopt(gst_query_new_allocation(adopt(gst_pad_get_current_caps(source)).get(), TRUE));
  EXPECT_TRUE(gst_pad_peer_query(source, query.get()));
  GstBufferPool* pool = nullptr;
  gst_query_parse_nth_allocation_pool(query.get(), 0, &pool, nullptr, nullptr, nullptr);
  return adopt(pool);
}

TEST_F(Descriptors, CudaMemoryFromOurPoolIsSynchronizedAndImportedOnce) {
  start("memory:CUDAMemory");
  const Ref<GstBufferPool> pool = negotiate_cuda_pool(harness->get()->srcpad);
  ASSERT_TRUE(pool && gst_buffer_pool_set_active(pool.get(), TRUE));
  GstBuffer* acquired = nullptr;
  ASSERT_EQ(gst_buffer_pool_acquire_buffer(pool.get(), &acquired, nullptr), GST_FLOW_OK);
  const auto buffer = adopt(acquired);
  const int objects_before = rig::layer_counts().shared_objects;
  for (const int left : {32, 64, 96}) {
    start_cuda_write(buffer.get(), bytes_of(to_buffer(blue_from(left), nv12).get()));
    expect_seen(buffer, left, "opaque-fd");
    EXPECT_EQ(rig::layer_counts().shared_objects, objects_before + 1);
  }
  EXPECT_EQ(statistic(harness->element(), "host-copy-bytes"), 0U);
  gst_buffer_pool_set_active(pool.get(), FALSE);
}

TEST_F(Descriptors, OtherCudaMemoryIsCopiedWithTheReason) {
  start("memory:CUDAMemory");
  const std::vector<uint8_t> bytes = bytes_of(to_buffer(blue_from(32), nv12).get());
  const auto buffer = make_cuda_buffer(bytes.size(), false);
  gst_buffer_fill(buffer.get(), 0, bytes.data(), bytes.size());
  expect_seen(buffer, 32, "host-copy");
  EXPECT_THAT(harness->messages().warnings, ElementsAre(HasSubstr("did not take the pool")));
}

#endif

}  // namespace
}  // namespace clnn::gst::test
