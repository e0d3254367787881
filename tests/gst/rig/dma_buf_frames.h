#pragma once

#include <fmt/format.h>
#include <gst/allocators/gstdmabuf.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/tiny_model.h"
#include "tests/support/scratch_folder.h"

namespace clnn::gst::test {

inline std::string dma_buf_caps(const std::string& format, const std::string& drm_format) {
  return "video/x-raw(memory:DMABuf),width=128,height=128,framerate=25/1," +
         (GST_CHECK_VERSION(1, 24, 0) ? "format=DMA_DRM,drm-format=" + drm_format
                                      : "format=" + format);
}

// Shows a memory file to cldetect on GLES as a dma-buf.
inline void expect_dma_buf_seen(const std::string& format, const std::string& drm_format,
                                bool tiled) {
  SCOPED_TRACE(drm_format);
  constexpr Size size{128, 128};
  Picture picture(size, {200, 40, 40});
  picture.fill({80, 0, 48, 64}, {40, 40, 200});
  const auto original = to_buffer(picture, video_caps(format, size), tiled ? 0 : 8);
  std::vector<uint8_t> bytes = bytes_of(original.get());
  if (tiled) {
    const auto chroma = bytes.begin() + size.width * size.height;
    std::reverse(bytes.begin(), chroma);
    std::reverse(chroma, bytes.end());
  }
  const int descriptor = memfd_create("frame", MFD_CLOEXEC);
  ASSERT_EQ(write(descriptor, bytes.data(), bytes.size()), std::ssize(bytes));
  auto buffer = adopt(gst_buffer_new());
  gst_buffer_append_memory(
      buffer.get(), gst_dmabuf_allocator_alloc(adopt(gst_dmabuf_allocator_new()).get(), descriptor,
                                               bytes.size()));
  if (GstVideoMeta* meta = gst_buffer_get_video_meta(original.get())) {
    gst_buffer_add_video_meta_full(buffer.get(), meta->flags, meta->format, meta->width,
                                   meta->height, meta->n_planes, meta->offset, meta->stride);
  }

  const ScratchFolder folder;
  Harness harness(
      fmt::format("cldetect name=d device=gles zero-copy=require model={} dump-input={}",
                  tiny_model(), folder / ""));
  harness.set_caps(dma_buf_caps(format, drm_format));
  harness.push(std::move(buffer));
  harness.pull();
  EXPECT_EQ(statistic(harness.element(), "frames-egl-image"), 1U);
  const Picture seen = Picture::read_png(folder / "d-000000.png");
  for (const auto& [x, y] : {std::pair(10, 10), std::pair(100, 10), std::pair(100, 100)}) {
    EXPECT_LE(distance(seen.at(x, y), picture.at(x, y)), 4) << x << ", " << y;
  }
}

}  // namespace clnn::gst::test
