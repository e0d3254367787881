#include <gmock/gmock.h>

#include <random>

#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/tiny_model.h"

namespace clnn::gst::test {
namespace {

constexpr Size kSize{512, 512};

class Motion : public testing::Test {
 protected:
  Motion() { harness.set_caps(caps_); }

  // With a sensor's noise. Returns the objects that are found.
  std::vector<Object> show(Picture picture) {
    for (Rgb& pixel : picture.pixels) {
      const auto noise = static_cast<int>(random_() % 13) - 6;
      for (uint8_t& channel : pixel)
        channel = static_cast<uint8_t>(std::clamp(channel + noise, 0, 255));
    }
    harness.push(to_buffer(picture, caps_));
    return read_objects(harness.pull().get(), kSize);
  }
  uint64_t runs() const { return statistic(harness.element(), "inferred-frames"); }

  Harness harness{"cldetect motion-threshold=0.005 model=" + tiny_model()};
  Picture scene{kSize, {120, 120, 120}};

 private:
  const std::string caps_ = video_caps("RGBx", kSize);
  std::minstd_rand random_{1};
};

TEST_F(Motion, AStillSceneKeepsItsObjectsAndRarelyRunsTheModel) {
  scene.fill({64, 64, 64, 64}, {255, 0, 0});
  const size_t found = show(scene).size();
  ASSERT_GT(found, 0U);
  for (int frame = 1; frame < 50; ++frame) EXPECT_EQ(show(scene).size(), found);
  EXPECT_EQ(runs(), 2U);
  EXPECT_EQ(statistic(harness.element(), "still-frames"), 48U);
}

TEST_F(Motion, AnArrivalIsSeenAtOnce) {
  EXPECT_TRUE(show(scene).empty());
  scene.fill({256, 256, 64, 64}, {255, 0, 0});
  EXPECT_FALSE(show(scene).empty());
}

TEST_F(Motion, ASmallerPartOfThePictureIsIgnored) {
  show(scene);
  scene.fill({256, 256, 16, 16}, {255, 255, 255});
  show(scene);
  EXPECT_EQ(runs(), 1U);
}

TEST_F(Motion, ASlowChangeOfLightAddsUp) {
  for (uint8_t level = 120; level < 132; ++level) show(Picture(kSize, {level, level, level}));
  EXPECT_EQ(runs(), 2U);
}

}  // namespace
}  // namespace clnn::gst::test
