#include "gst/video/video_format.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "engine/base/error.h"
#include "gst/video/mapped_frame.h"
#include "tests/gst/rig/pictures.h"

namespace clnn::gst::test {
namespace {

PixelFormat format_of(const std::string& format, const std::string& more = "") {
  const auto caps = adopt(gst_caps_from_string(video_caps(format, {64, 48}, more).c_str()));
  return pixel_format(parse_video_caps(caps.get()));
}

int sample(const MappedFrame& frame, const PixelFormat& format, int component, int x, int y) {
  const Component& place = format.components[component];
  const std::span<std::byte> plane = frame.plane(place.plane);
  const size_t at = (y >> place.y_shift) * frame.stride_bytes(place.plane) +
                    (x >> place.x_shift) * place.step_bytes + place.offset_bytes;
  EXPECT_LE(at + (format.depth_bits > 8 ? 2 : 1), plane.size());
  if (format.depth_bits == 8) return std::to_integer<int>(plane[at]);
  return GST_READ_UINT16_LE(&plane[at]) >> format.shift_bits;
}

// A row as GStreamer itself unpacks it: alpha and three components for each pixel.
std::vector<int> unpacked_row(GstBuffer* buffer, const GstVideoInfo& info, int y) {
  GstVideoFrame frame;
  EXPECT_TRUE(gst_video_frame_map(&frame, &info, buffer, GST_MAP_READ));
  std::vector<uint16_t> words(size_t{4} * (info.width + 8));
  info.finfo->unpack_func(info.finfo, GST_VIDEO_PACK_FLAG_TRUNCATE_RANGE, words.data(), frame.data,
                          frame.info.stride, 0, y, info.width);
  gst_video_frame_unmap(&frame);
  const guint depth = info.finfo->depth[0];
  std::vector<int> values(words.size());
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = depth > 8 ? words[i] >> (16 - depth) : reinterpret_cast<uint8_t*>(words.data())[i];
  }
  return values;
}

TEST(VideoFormat, EverySupportedOneIsReadAsGStreamerReadsIt) {
  Picture picture({22, 13}, {});
  GRand* random = g_rand_new_with_seed(1);
  for (Rgb& pixel : picture.pixels) {
    for (uint8_t& channel : pixel) channel = g_rand_int(random);
  }
  g_rand_free(random);

  for (const GstVideoFormat each : supported_formats()) {
    SCOPED_TRACE(gst_video_format_to_string(each));
    const std::string caps = video_caps(gst_video_format_to_string(each), picture.size);
    const GstVideoInfo info = video_info(caps);
    const auto buffer = to_buffer(picture, caps, 8);
    const MappedFrame frame(buffer.get(), info, GST_MAP_READ);
    const PixelFormat format = pixel_format(info);
    int wrong = 0;
    for (int y = 0; y < info.height; ++y) {
      const std::vector<int> row = unpacked_row(buffer.get(), info, y);
      for (int x = 0; x < info.width; ++x) {
        for (int i = 0; i < (format.color_model == ColorModel::grey ? 1 : 3); ++i) {
          wrong += sample(frame, format, i, x, y) != row[4 * x + 1 + i];
        }
      }
    }
    EXPECT_EQ(wrong, 0);
  }
}

TEST(VideoFormat, WhatDecodersAndCamerasGiveIsSupported) {
  for (const char* name :
       {"I420", "YV12", "NV12", "NV21", "Y42B", "Y444", "YUY2", "UYVY", "A420", "RGB", "BGR",
        "BGRx", "RGBA", "GBR", "GRAY8", "GRAY16_LE", "P010_10LE", "I420_10LE", "Y444_12LE"}) {
    EXPECT_EQ(std::ranges::count(supported_formats(), gst_video_format_from_string(name)), 1)
        << name;
  }
  EXPECT_THROW(format_of("v210"), Error);
}

TEST(VideoFormat, MatrixRangeAndChromaSiteFollowTheCaps) {
  EXPECT_EQ(format_of("NV12", "colorimetry=bt709").color_model, ColorModel::bt709);
  EXPECT_EQ(format_of("NV12", "colorimetry=bt601").color_model, ColorModel::bt601);
  EXPECT_EQ(format_of("P010_10LE", "colorimetry=bt2020").color_model, ColorModel::bt2020);
  EXPECT_FALSE(format_of("I420", "colorimetry=bt709").full_range);
  EXPECT_TRUE(format_of("I420", "colorimetry=(string)1:3:5:1").full_range);
  EXPECT_TRUE(format_of("I420", "colorimetry=(string)1:0:0:0").full_range);
  EXPECT_TRUE(format_of("RGB", "colorimetry=(string)0:1:0:0").full_range);
  EXPECT_TRUE(format_of("I420", "chroma-site=mpeg2").chroma_cosited_x);
  EXPECT_FALSE(format_of("I420", "chroma-site=mpeg2").chroma_cosited_y);
  EXPECT_FALSE(format_of("I420", "chroma-site=jpeg").chroma_cosited_x);
}

TEST(VideoFormat, OrientationTagsAreMirrorThenTurns) {
  EXPECT_EQ(parse_orientation("rotate-270").quarter_turns, 3);
  EXPECT_FALSE(parse_orientation("rotate-270").mirrored);
  EXPECT_EQ(parse_orientation("flip-rotate-90").quarter_turns, 1);
  EXPECT_TRUE(parse_orientation("flip-rotate-0").mirrored);
  EXPECT_FALSE(parse_orientation("flip-sideways").mirrored);
}

TEST(VideoFormat, ACropSelectsTheVisibleArea) {
  const std::string stored = video_caps("I420", {64, 48});
  const auto buffer = to_buffer(Picture({64, 48}, {}), stored, 2);
  GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer.get());
  crop->x = 8;
  crop->y = 4;
  crop->width = 40;
  crop->height = 30;

  const VisibleArea after = visible_area(buffer.get(), video_info(video_caps("I420", {40, 30})));
  EXPECT_EQ(after.stored, (Size{64, 48}));
  EXPECT_EQ(after.picture, (Rect{8, 4, 40, 30}));
  const VisibleArea before = visible_area(buffer.get(), video_info(stored));
  EXPECT_EQ(before.picture, (Rect{0, 0, 64, 48}));
  EXPECT_EQ(before.shown, (Rect{8, 4, 40, 30}));

  crop->x = 25;
  EXPECT_THROW(visible_area(buffer.get(), video_info(stored)), Error);
}

TEST(VideoFormat, ABufferTooSmallForItsStridesIsRefused) {
  const std::string caps = video_caps("NV12", {64, 48});
  const auto buffer = to_buffer(Picture({64, 48}, {}), caps, 2);
  gst_buffer_get_video_meta(buffer.get())->stride[1] *= 2;
  EXPECT_THROW(MappedFrame(buffer.get(), video_info(caps), GST_MAP_READ), Error);
}

}  // namespace
}  // namespace clnn::gst::test
