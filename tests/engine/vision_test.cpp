// Geometry on the host: placing pictures, mapping results back, tiles and lines of text.

#include <gmock/gmock.h>

#include <numeric>

#include "engine/vision/placement.h"
#include "engine/vision/suppression.h"
#include "engine/vision/text_lines.h"
#include "engine/vision/tiling.h"

namespace clnn::test {
namespace {

using testing::ElementsAre;

Rect placed(Size picture, ResizeMode resize, Size input, float crop_fraction = 1) {
  return place({0, 0, picture.width, picture.height}, {}, 1,
               {.input = input, .resize = resize, .crop_fraction = crop_fraction})
      .picture;
}

TEST(Placement, EachResizeModeRoundsAsItsFamilyDoes) {
  EXPECT_EQ(placed({640, 400}, ResizeMode::crop, {224, 224}, 0.875F), (Rect{-93, -16, 410, 256}));
  EXPECT_EQ(placed({100, 50}, ResizeMode::shrink, {640, 640}), (Rect{0, 0, 100, 50}));
  EXPECT_EQ(placed({1920, 1080}, ResizeMode::shrink, {640, 384}), (Rect{0, 0, 640, 360}));
  EXPECT_EQ(placed({1280, 960}, ResizeMode::shrink_to_multiple, {960, 704}),
            (Rect{0, 0, 960, 704}));
  EXPECT_EQ(placed({5, 300}, ResizeMode::shrink_to_multiple, {960, 704}), (Rect{0, 0, 32, 288}));
  EXPECT_EQ(placed({234, 74}, ResizeMode::height, {320, 32}), (Rect{0, 0, 102, 32}));
  EXPECT_EQ(placed({900, 20}, ResizeMode::height, {320, 32}), (Rect{0, 0, 320, 32}));
}

TEST(Placement, AMaskLosesItsPaddingAndFollowsItsPointsInEveryOrientation) {
  const Recipe recipe{.input = {8, 8}, .resize = ResizeMode::letterbox};
  std::vector<uint8_t> numbers(64);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Mask mask{{0, 0, 8, 8}, {8, 8}, std::make_shared<const std::vector<uint8_t>>(numbers)};
  for (int way = 0; way < 8; ++way) {
    const Placement placement = place({100, 50, 80, 40}, {way >= 4, way % 4}, 1, recipe);
    const Mask moved = to_frame(placement, mask).value_or(Mask{});
    ASSERT_EQ(moved.size, (Size{8, 4})) << way;
    EXPECT_NEAR(intersection_over_union(moved.area, {100, 50, 180, 90}), 1, 1e-4);
    const Point at = to_frame(placement, Point{2.5F, 3.5F});
    EXPECT_EQ(
        moved.cells->at(static_cast<int>(at.y - 50) / 10 * 8 + static_cast<int>(at.x - 100) / 10),
        3 * 8 + 2)
        << way;
  }
}

TEST(Placement, ARotatedBoxFoundInATurnedPictureIsCroppedAsItWasSeen) {
  const RotatedBox seen{{30, 20}, 24, 6, 0.3F};
  for (int way = 0; way < 8; ++way) {
    const Placement whole = place({0, 0, 128, 128}, {way >= 4, way % 4}, 1, {{64, 64}});
    const RotatedBox in_frame =
        to_frame(whole, Detection{.rotated = seen}).rotated.value_or(RotatedBox{});
    const Placement crop = place_rotated(in_frame, whole.region, way >= 4, {{10, 10}});
    for (const auto& [corner, number] : {std::pair(Point{0, 0}, 0), {{10, 0}, 1}, {{0, 10}, 3}}) {
      const Point expected = to_frame(whole, seen.corners().at(number));
      EXPECT_NEAR(to_frame(crop, corner).x, expected.x, 1e-3) << way;
      EXPECT_NEAR(to_frame(crop, corner).y, expected.y, 1e-3) << way;
    }
  }
}

TEST(Suppression, RotatedBoxesThatCrossAreBothKept) {
  const auto rotated = [](float angle, float score, int class_index = 0) {
    const RotatedBox box{{50, 50}, 60, 6, angle};
    return Detection{bounds(box), score, class_index, box};
  };
  const std::vector boxes{rotated(0.79F, 0.7F), rotated(0.8F, 0.9F), rotated(-0.8F, 0.8F),
                          rotated(0.8F, 0.6F, 1)};
  EXPECT_THAT(suppress_overlaps(boxes, {0.7F}), ElementsAre(1, 2, 3));
  EXPECT_THAT(suppress_overlaps(boxes, {0.7F, true}), ElementsAre(1, 2));
}

TEST(Tiles, CoverTheRegionEvenlyWithAtLeastTheOverlap) {
  EXPECT_THAT(cut_into_tiles({10, 20, 250, 80}, {100, 100}, 0.2F),
              ElementsAre(Rect{10, 20, 250, 80}, Rect{10, 20, 100, 80}, Rect{85, 20, 100, 80},
                          Rect{160, 20, 100, 80}));
  EXPECT_EQ(cut_into_tiles({0, 0, 100, 80}, {100, 100}, 0.2F).size(), 1U);
}

TEST(Tiles, AnObjectIsKeptOnceAndWhole) {
  const std::vector<Rect> tiles{{0, 0, 180, 100}, {0, 0, 100, 100}, {80, 0, 100, 100}};
  const auto spans = [&](std::vector<std::vector<Detection>> found) {
    std::vector<std::pair<float, float>> result;
    for (const Detection& each : merge_tiles(tiles, std::move(found), false))
      result.emplace_back(each.box.left, each.box.right);
    return result;
  };
  const auto at = [](float left, float right, float score) {
    return Detection{{left, 40, right, 60}, score};
  };
  using Span = std::pair<float, float>;
  EXPECT_THAT(spans({{at(84, 95, 0.5F)}, {at(85, 95, 0.8F)}, {at(86, 95, 0.7F)}}),
              ElementsAre(Span(85, 95)));
  EXPECT_THAT(spans({{}, {at(90, 100, 0.9F)}, {at(90, 130, 0.6F)}}), ElementsAre(Span(90, 130)));
  EXPECT_THAT(spans({{}, {at(30, 100, 0.9F)}, {at(80, 150, 0.6F)}}), ElementsAre(Span(30, 150)));
  EXPECT_THAT(spans({{}, {at(70, 88, 0.9F)}, {at(90, 110, 0.6F)}}),
              ElementsAre(Span(70, 88), Span(90, 110)));
}

TEST(TextLines, AreTheGrownBoxesAroundSureBlobs) {
  constexpr Size kSize{128, 96};
  const RotatedBox slanted{{60, 30}, 80, 10, 0.3F};
  std::vector<float> map(kSize.width * kSize.height);
  for (int y = 0; y < kSize.height; ++y) {
    for (int x = 0; x < kSize.width; ++x) {
      const Point from{static_cast<float>(x) - 60, static_cast<float>(y) - 30};
      const float along = from.x * std::cos(0.3F) + from.y * std::sin(0.3F);
      const float across = from.y * std::cos(0.3F) - from.x * std::sin(0.3F);
      float& probability = map[y * kSize.width + x];
      if (std::abs(along) <= 40 && std::abs(across) <= 5) probability = 0.9F;
      if (y > 70 && y < 80 && x < 40) probability = 0.4F;    // Too faint.
      if (y == 90 || (x == 127 && y == 0)) probability = 1;  // Too thin.
    }
  }
  const std::vector<Detection> lines = find_text_lines(map, kSize, 0.6F);
  ASSERT_EQ(lines.size(), 1U);
  const RotatedBox found = lines[0].rotated.value_or(RotatedBox{});
  const float growth = 1.5F * 80 * 10 / 90;
  EXPECT_NEAR(found.angle, slanted.angle, 0.02);
  EXPECT_NEAR(found.width, slanted.width + growth, 1);
  EXPECT_NEAR(found.height, slanted.height + growth, 1);
  EXPECT_NEAR(found.centre.x, slanted.centre.x, 0.5);
}

}  // namespace
}  // namespace clnn::test
