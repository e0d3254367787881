// Many streams on one model, and changes while they play.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <future>
#include <list>

#include "gst/meta/frame_results.h"
#include "tests/gst/rig/gated_device.h"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/tiny_model.h"

namespace clnn::gst::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A camera with a size and format of its own, that sees a moving patch of a colour of its own.
class Camera {
 public:
  explicit Camera(int number, const std::string& properties = "", GstContext* context = nullptr)
      : harness(fmt::format("cldetect model={} {}", tiny_model(), properties), context),
        number_(number),
        size_{130 + 14 * number, 260 - 5 * number},
        caps_(video_caps(std::array{"NV12", "I420", "RGB", "YUY2", "BGRx"}.at(number % 5), size_)) {
    harness.set_caps(caps_);
  }

  GstFlowReturn push(int frame) {
    Rgb color{};
    color.at(number_ % 3) = 255;
    Picture picture(size_, {90, 90, 90});
    picture.fill({8 * (frame % 6), number_ / 2, 80, 80}, color);
    auto buffer = to_buffer(picture, caps_);
    GST_BUFFER_PTS(buffer.get()) = frame;
    return harness.push(std::move(buffer));
  }

  // All that the next frame carries.
  std::string pull() {
    const auto buffer = harness.pull();
    std::string text =
        fmt::format("{}:{}", GST_BUFFER_PTS(buffer.get()),
                    read_frame_results(buffer.get(), size_).skipped ? " skipped" : "");
    for (const Object& each : read_objects(buffer.get(), size_))
      text += fmt::format(" {} {} {} {}", each.label, each.box.left, each.box.top,
                          each.confidence.value_or(0));
    return text;
  }

  std::vector<std::string> play(int frames) {
    std::vector<std::string> results(frames);
    for (int frame = 0; frame < frames; ++frame) push(frame);
    std::ranges::generate(results, [this] { return pull(); });
    return results;
  }

  Harness harness;

 private:
  int number_;
  Size size_;
  std::string caps_;
};

TEST(Streams, ThirtyTwoComeAndGoAndEachGetsWhatItGetsAlone) {
  constexpr int kFrames = 6;
  const std::string batched = "batch-size=8";
  const Camera silent(0, batched);
  std::vector<std::vector<std::string>> alone;
  for (int number = 0; number < 32; ++number) {
    alone.push_back(Camera(number, batched).play(kFrames));
    ASSERT_THAT(alone.back()[0], HasSubstr(std::array{"person", "bicycle", "car"}.at(number % 3)));
  }
  std::vector<std::future<void>> cameras;
  for (int number = 0; number < 32; ++number) {
    cameras.push_back(std::async(std::launch::async, [&, number] {
      Camera(number, batched).push(0);  // It is removed with a frame in flight.
      EXPECT_EQ(Camera(number, batched).play(kFrames), alone[number]);
    }));
  }
}

TEST(Streams, OfAnySizeAndFormatShareABatchAndOneThatFailsHoldsNoOther) {
  Gate gate;
  std::list<Camera> cameras;
  for (int number = 0; number < 6; ++number)
    cameras.emplace_back(number, "batch-size=8 nireq=1", gate.context());
  gate.close();
  cameras.front().push(0);
  ASSERT_TRUE(gate.holds(1));
  cameras.back().harness.push(adopt(gst_buffer_new_allocate(nullptr, 10, nullptr)));
  EXPECT_EQ(cameras.back().harness.messages().errors.size(), 1U);
  for (Camera& camera : cameras) camera.push(1);
  cameras.pop_back();
  gate.complete();
  EXPECT_THAT(cameras.front().pull(), HasSubstr("0: person"));
  ASSERT_TRUE(gate.holds(1));
  gate.complete();  // The one batch that brings all five their frames.
  for (Camera& camera : cameras) EXPECT_THAT(camera.pull(), HasSubstr("1: "));
  gate.open();
}

TEST(Streams, EachOfManyAsksItsDecoderForFewerSurfaces) {
  std::list<Camera> cameras;
  std::vector<guint> reserved;
  for (int number = 0; number < 20; ++number) {
    const Camera& camera = cameras.emplace_back(number, "batch-size=4");
    const auto query = adopt(gst_query_new_allocation(
        adopt(gst_pad_get_current_caps(camera.harness.get()->srcpad)).get(), TRUE));
    ASSERT_TRUE(gst_pad_peer_query(camera.harness.get()->srcpad, query.get()));
    gst_query_parse_nth_allocation_pool(query.get(), 0, nullptr, nullptr, &reserved.emplace_back(),
                                        nullptr);
  }
  EXPECT_EQ(reserved[3], 6U) << "It would hold 8, but V4L2 has few buffers";
  EXPECT_EQ(reserved[7], 4U + 1);
  EXPECT_EQ(reserved[19], 2U + 1);
}

TEST(Streams, WithNoBlockFramesAreSkippedWhileTheDeviceIsBehind) {
  Gate gate;
  Camera camera(0, "no-block=true", gate.context());
  gate.close();
  for (int frame = 0; frame < 30; ++frame) ASSERT_EQ(camera.push(frame), GST_FLOW_OK);
  gate.open();
  EXPECT_THAT(camera.pull(), HasSubstr("0: person"));
  camera.pull();  // A GPU takes two.
  for (int frame = 2; frame < 30; ++frame)
    EXPECT_EQ(camera.pull(), fmt::format("{}: skipped", frame));
  camera.push(30);
  EXPECT_THAT(camera.pull(), HasSubstr("30: person"));
  EXPECT_GE(statistic(camera.harness.element(), "skipped-frames"), 28U);
}

TEST(Streams, ANewModelTakesOverWithNoFrameLostAndABadOneDoesNot) {
  const ScratchFolder folder;
  auto renamed = clnn::test::tiny_detector(clnn::test::DetectorLayout::yolov8, 3);
  renamed.model().metadata = {{"names", "['red', 'green', 'blue']"}};
  renamed.save(folder / "new.onnx");
  std::ofstream(folder / "bad.onnx") << "<html>";

  Camera camera(0);
  int frame = 0;
  const auto next = [&] {
    camera.push(frame);
    const std::string result = camera.pull();
    EXPECT_THAT(result, testing::StartsWith(fmt::format("{}: ", frame++)));
    return result;
  };
  g_object_set(camera.harness.element(), "model", (folder / "bad.onnx").c_str(), nullptr);
  ASSERT_TRUE(eventually([&] {
    return next().find("person") == std::string::npos ||
           !camera.harness.messages().warnings.empty();
  }));
  EXPECT_THAT(camera.harness.messages().warnings,
              ElementsAre(AllOf(HasSubstr("bad.onnx"), HasSubstr("old model"))));

  g_object_set(camera.harness.element(), "model", (folder / "new.onnx").c_str(), nullptr);
  EXPECT_THAT(next(), HasSubstr("person"));
  EXPECT_TRUE(eventually([&] { return next().find("red") != std::string::npos; }));
  EXPECT_THAT(camera.harness.messages().errors, IsEmpty());
}

TEST(Streams, ADetectorThatNeverFindsAnythingSaysSoOnce) {
  Pipeline pipeline(
      "videotestsrc num-buffers=600 pattern=black ! video/x-raw,width=16,height=16 ! cldetect "
      "model=" +
      tiny_model() + " ! fakesink name=sink");
  pipeline.run();
  EXPECT_THAT(pipeline.messages.warnings, ElementsAre(HasSubstr("std=255")));
}

}  // namespace
}  // namespace clnn::gst::test
