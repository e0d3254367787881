// What cloverlay keeps covered, read from its pictures.

#include <gmock/gmock.h>

#include "gst/meta/frame_results.h"
#include "gst/meta/gather.h"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/result_frames.h"

namespace clnn::gst::test {
namespace {

constexpr Size kSize{400, 120};

Object face_at(float left, float side = 20, float confidence = 0.9F) {
  return {.box = {left, 50, left + side, 50 + side}, .label = "face", .confidence = confidence};
}

// Ten frames a second of a chequerboard, which blur turns grey.
class Blur : public testing::Test {
 protected:
  void start(const std::string& elements) {
    harness_.emplace(elements);
    resize(kSize);
  }

  void resize(Size size) {
    size_ = size;
    caps_ = video_caps("RGB", size, "framerate=10/1");
    harness_->set_caps(caps_);
  }

  Ref<GstBuffer> frame(const std::vector<Object>& objects, bool skipped) {
    Picture board(size_, {0, 0, 0});
    for (int y = 0; y < size_.height; ++y) {
      for (int x = y % 2; x < size_.width; x += 2) board.at(x, y) = {255, 255, 255};
    }
    auto buffer = to_buffer(board, caps_);
    GST_BUFFER_PTS(buffer.get()) = frames_++ * kResultFrameTime;
    attach_objects(buffer.get(), size_, objects);
    write_frame_results(buffer.get(), size_, {.skipped = skipped});
    return buffer;
  }

  void look(const std::vector<Object>& objects, bool skipped = false) {
    ASSERT_EQ(harness_->push(frame(objects, skipped)), GST_FLOW_OK);
    last_ = harness_->pull();
  }
  void skip() { look({}, true); }

  // Blur leaves neighbours alike, and the board does not.
  bool is_covered(const Box& box) const {
    const Picture picture = to_picture(last_.get(), caps_);
    const Rect area = whole_pixels(box);
    for (int y = area.y; y < area.y + area.height; ++y) {
      for (int x = area.x; x + 1 < area.x + area.width; ++x) {
        if (distance(picture.at(x, y), picture.at(x + 1, y)) > 40) return false;
      }
    }
    return true;
  }

  std::optional<Harness> harness_;
  Ref<GstBuffer> last_;

 private:
  Size size_;
  std::string caps_;
  GstClockTime frames_ = 0;
};

TEST_F(Blur, HasAMarginAndLeavesTheRestClear) {
  start("cloverlay blur-labels=face blur-margin=0.5");
  look({face_at(100, 40)});
  EXPECT_TRUE(is_covered({80, 30, 160, 110}));
  EXPECT_FALSE(is_covered({50, 50, 60, 60}));
}

TEST_F(Blur, FollowsAMissedObjectOnItsPathOrWhereItStoppedUntilTheHoldEnds) {
  start("cloverlay blur-labels=face");
  for (const float left : {20.0F, 30.0F, 40.0F}) look({face_at(left)});
  for (int missed = 1; missed <= 10; ++missed) {
    look({});
    EXPECT_TRUE(is_covered(face_at(40 + 10 * static_cast<float>(missed)).box)) << missed;
    EXPECT_TRUE(is_covered(face_at(40).box)) << missed;
    EXPECT_FALSE(is_covered(face_at(300).box));
  }
  look({});
  look({});
  EXPECT_FALSE(is_covered(face_at(40).box));
}

TEST_F(Blur, CoversAWalkerAfterOneSightingAndAFastObjectAfterTwo) {
  start("cloverlay blur-labels=face");
  look({face_at(20)});
  skip();
  EXPECT_TRUE(is_covered(face_at(35).box));
  look({face_at(80)});
  for (const float left : {110.0F, 140.0F, 170.0F}) {
    skip();
    EXPECT_TRUE(is_covered(face_at(left).box)) << left;
  }
}

TEST_F(Blur, LastsThroughAnyNumberOfSkippedFramesAndSaysSoInTheMetadata) {
  start("cloverlay blur-labels=face blur-hold=0");
  look({face_at(100)});
  for (int i = 0; i < 30; ++i) skip();
  EXPECT_TRUE(is_covered(face_at(100).box));
  EXPECT_THAT(read_objects(last_.get(), kSize),
              testing::ElementsAre(testing::Field(&Object::predicted, true)));
  look({});
  EXPECT_FALSE(is_covered(face_at(100).box));
}

TEST_F(Blur, ANewcomerDoesNotTakeTheCoverOfAMissedNeighbour) {
  start("cloverlay blur-labels=face");
  for (int i = 0; i < 3; ++i) look({face_at(100)});
  for (int i = 0; i < 3; ++i) look({face_at(150)});
  EXPECT_TRUE(is_covered(face_at(100).box));
  EXPECT_TRUE(is_covered(face_at(150).box));
}

TEST_F(Blur, CoversWhatHasNoIdYetAndCountsEachObjectOnceInEitherOrder) {
  for (const char* elements :
       {"cltrack ! cloverlay blur-labels=face", "cloverlay blur-labels=face ! cltrack"}) {
    start(elements);
    for (int i = 0; i < 4; ++i) look({face_at(100)});
    look({face_at(100), face_at(300, 20, 0.3F)});
    skip();
    EXPECT_TRUE(is_covered(face_at(100).box));
    EXPECT_TRUE(is_covered(face_at(300).box));
    const std::vector<Object> objects = read_objects(last_.get(), kSize);
    EXPECT_EQ(objects.size(), 2U) << elements;
    EXPECT_EQ(std::ranges::count(objects, std::optional<uint64_t>(), &Object::track_id), 1)
        << elements;
  }
}

TEST_F(Blur, SmoothingNeverShrinksTheCover) {
  start("cltrack ! cloverlay blur-labels=face blur-margin=0");
  const auto wide = [](float half) {
    return Object{.box = {200 - half, 20, 200 + half, 100}, .label = "face", .confidence = 0.9F};
  };
  for (int i = 0; i < 20; ++i) look({wide(70)});
  look({wide(120)});
  ASSERT_GT(read_objects(last_.get(), kSize).at(0).box.left, 90) << "the box was not smoothed";
  EXPECT_TRUE(is_covered(wide(120).box));
}

TEST_F(Blur, ABoxThatCatchesOnlyAPartLeavesTheRestCovered) {
  start("cloverlay blur-labels=face blur-margin=0");
  look({{.box = {100, 20, 260, 100}, .label = "face"}});
  look({{.box = {140, 20, 220, 100}, .label = "face"}});
  EXPECT_TRUE(is_covered({110, 20, 250, 100}));
}

TEST_F(Blur, FollowsANewResolutionAndEndsAtASeek) {
  start("cloverlay blur-labels=face");
  for (int i = 0; i < 2; ++i) look({face_at(100)});
  resize({800, 240});
  look({});
  EXPECT_TRUE(is_covered({200, 100, 240, 140}));
  flush(*harness_);
  look({});
  EXPECT_FALSE(is_covered({200, 100, 240, 140}));
}

TEST_F(Blur, ShowsNoFrameThatTheDetectorHadNoTimeFor) {
  for (const auto& [properties, shown] : {std::pair{"blur-labels=face", 0U}, {"", 1U}}) {
    start(std::string("cloverlay ") + properties);
    auto buffer = frame({}, true);
    Gathered gathered = gather(buffer.get(), kSize);
    gathered.record.skipped_for_lag = true;
    commit(buffer.get(), std::move(gathered));
    EXPECT_EQ(harness_->push(std::move(buffer)), GST_FLOW_OK);
    EXPECT_EQ(gst_harness_buffers_in_queue(harness_->get()), shown);
  }
}

}  // namespace
}  // namespace clnn::gst::test
