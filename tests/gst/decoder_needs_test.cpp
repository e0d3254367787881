// What cldetect asks of a decoder, and what it spares one.

#include <gmock/gmock.h>

#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/tiny_model.h"

namespace clnn::gst::test {
namespace {

constexpr Size kSize{128, 96};

Ref<GstQuery> ask_for_allocation(const Harness& harness, const std::string& caps) {
  auto query =
      adopt(gst_query_new_allocation(adopt(gst_caps_from_string(caps.c_str())).get(), TRUE));
  EXPECT_TRUE(gst_pad_peer_query(harness.get()->srcpad, query.get()));
  return query;
}

TEST(DecoderNeeds, ThreeModelsLeaveV4l2RoomForItsReferencePictures) {
  const std::string detector = "cldetect no-block=true model=" + tiny_model();
  Harness harness(detector + " ! " + detector + " ! " + detector);
  const std::string caps = video_caps("NV12", kSize);
  harness.set_caps(caps);
  harness.push(to_buffer(Picture(kSize, {0, 0, 0}), caps));
  harness.pull();
  guint minimum = 0;
  gst_query_parse_nth_allocation_pool(ask_for_allocation(harness, caps).get(), 0, nullptr, nullptr,
                                      &minimum, nullptr);
  constexpr guint kOfAnH264Decoder = 17 + 4;
  EXPECT_GE(minimum, 6U);
  EXPECT_LE(minimum + kOfAnH264Decoder, 32U);
}

TEST(DecoderNeeds, APaddedAndCroppedFrameNeedsNoCopyYetLeavesPacked) {
  Harness harness("cldetect model=" + tiny_model());
  const std::string caps = video_caps("RGBx", kSize);
  harness.set_caps(caps);
  const auto answer = ask_for_allocation(harness, caps);
  for (const GType meta : {GST_VIDEO_META_API_TYPE, GST_VIDEO_CROP_META_API_TYPE})
    EXPECT_TRUE(gst_query_find_allocation_meta(answer.get(), meta, nullptr));

  const Size coded{160, 112};
  Picture stored(coded, {0, 0, 255});
  stored.fill({16, 8, kSize.width, kSize.height}, {255, 0, 0});
  auto buffer = to_buffer(stored, video_caps("RGBx", coded), 8);
  GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer.get());
  std::tie(crop->x, crop->y, crop->width, crop->height) =
      std::tuple(16, 8, kSize.width, kSize.height);
  harness.push(std::move(buffer));
  const auto left = harness.pull();
  EXPECT_EQ(gst_buffer_get_video_meta(left.get()), nullptr);
  EXPECT_EQ(gst_buffer_get_video_crop_meta(left.get()), nullptr);
  EXPECT_TRUE(to_picture(left.get(), caps).pixels == Picture(kSize, {255, 0, 0}).pixels);
}

}  // namespace
}  // namespace clnn::gst::test
