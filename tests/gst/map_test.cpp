// clmap, recurrent state, and what cloverlay makes of depth and mattes.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "gst/memory/cl_memory.h"
#include "gst/meta/frame_json.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/record.h"
#include "gst/meta/remap.h"
#include "tests/gst/rig/files.h"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"
#include "tests/support/onnx_builder.h"

namespace clnn::gst::test {
namespace {

using clnn::test::OnnxBuilder;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Size kFrame{128, 64};
constexpr Rgb kRed{255, 0, 0};
constexpr Rgb kBlue{0, 0, 255};
constexpr Rgb kWhite{255, 255, 255};

std::string red_of(OnnxBuilder& model, const std::string& picture) {
  return model.node("Conv", {picture, model.reals({1, 3, 1, 1}, {1, 0, 0})});
}

void add_output(OnnxBuilder& model, const std::string& name, const std::string& value) {
  model.node("Identity", {value});
  model.model().nodes.back().outputs = {name};
  model.output(name);
}

class Maps : public testing::Test {
 protected:
  Maps() { picture.fill({0, 0, 64, 64}, kRed); }

  // Its map is the red of the picture, from 0 to 1.
  std::string red_map(const char* preset) const {
    OnnxBuilder model;
    model.output(red_of(model, model.input("picture", {1, 3, 16, 16})));
    model.save(folder / "red.onnx");
    return fmt::format("clmap model={} preset={} mean=0 std=255", std::string(folder / "red.onnx"),
                       preset);
  }

  // With the ports of Robust Video Matting. Each state, at a stride of its own, sums the red of the
  // frames so far, and alpha is a tenth of their mean.
  std::string recurrent_map() const {
    OnnxBuilder model;
    const std::string red = red_of(model, model.input("src", {-1, 3, -1, -1}));
    add_output(model, "fgr", "src");
    std::vector<std::string> means;
    for (int64_t level = 1; level <= 4; ++level) {
      const Shape window(2, int64_t{1} << level);
      const std::string pooled =
          model.node("AveragePool", {red}, {{"kernel_shape", window}, {"strides", window}});
      const std::string state =
          model.node("Expand", {model.input(fmt::format("r{}i", level), {-1, -1, -1, -1}),
                                model.node("Shape", {pooled})});
      const std::string sum = model.node("Add", {state, pooled});
      add_output(model, fmt::format("r{}o", level), sum);
      means.push_back(model.node("GlobalAveragePool", {sum}));
    }
    const std::string scale =
        model.node("Mul", {model.input("downsample_ratio", {1}), model.reals({}, {0.1F})});
    const std::string level = model.node("Mul", {model.node("Mean", means), scale});
    add_output(model, "pha", model.node("Mul", {red, level}));
    model.save(folder / "rvm.onnx");
    return "clmap model=" + std::string(folder / "rvm.onnx");
  }

  Ref<GstBuffer> pass(Harness& harness, const std::vector<Object>& objects = {}) {
    const std::string caps = video_caps("RGB", picture.size);
    harness.set_caps(caps);
    auto buffer = to_buffer(picture, caps);
    GST_BUFFER_PTS(buffer.get()) = frames++ * GST_SECOND / 10;
    if (!objects.empty()) attach_objects(buffer.get(), picture.size, objects);
    harness.push(std::move(buffer));
    return harness.pull();
  }
  ValueMap map_from(Harness& harness) {
    return read_frame_results(pass(harness).get(), picture.size).findings.maps.at(0);
  }
  // How many half-red frames the recurrent model has seen.
  long frames_seen(Harness& harness) {
    return std::lround(map_from(harness).values.cells->at(0) * 20);
  }
  Picture drawn(Harness& harness, const std::vector<Object>& objects = {}) {
    return to_picture(pass(harness, objects).get(), video_caps("RGB", picture.size));
  }
  std::string error_of(const std::string& description) const {
    Pipeline pipeline("videotestsrc num-buffers=1 ! " + description + " ! fakesink name=sink");
    pipeline.run();
    return pipeline.messages.errors.empty() ? "" : pipeline.messages.errors[0];
  }

  ScratchFolder folder;
  Picture picture{kFrame, kBlue};
  GstClockTime frames = 0;
};

TEST_F(Maps, ReachTheJsonAndFollowAMirror) {
  Harness harness(red_map("midas"));
  FrameResults results{.findings = {.maps = {map_from(harness)}}};
  const auto json = [&](bool with_tensors) {
    return nlohmann::json::parse(
        FrameJson("", "", with_tensors).format({.resolution = kFrame, .results = results}));
  };
  EXPECT_EQ(
      json(false)["maps"],
      nlohmann::json::parse(
          R"([{"model": {"name": "red"}, "kind": "depth", "min": 0, "max": 1, "mean": 0.5}])"));
  EXPECT_FALSE(json(false).contains("tensors"));
  EXPECT_NEAR(json(true)["tensors"][0]["data"][0].get<float>(), 1, 1e-5);

  remap(results, {.across = {-1, 0}, .origin = {256, 0}});
  EXPECT_EQ(results.findings.maps[0].values.area.left, 128);
  EXPECT_EQ(json(true)["tensors"][0]["data"][0], 0);
}

TEST_F(Maps, DepthIsDrawnLighterWhereItIsNearer) {
  for (int x = 0; x < kFrame.width; ++x)
    picture.fill({x, 0, 1, 64}, {static_cast<uint8_t>(2 * x), 0, 0});
  Harness harness(red_map("midas") + " ! cloverlay mask-opacity=1");
  const Picture seen = drawn(harness);
  const auto brightness = [&](int x) {
    return 3 * seen.at(x, 9)[0] + 6 * seen.at(x, 9)[1] + seen.at(x, 9)[2];
  };
  for (int x = 5; x < 123; ++x) {
    EXPECT_GT(brightness(x + 1), brightness(x)) << x;
    EXPECT_LE(distance(seen.at(x + 1, 9), seen.at(x, 9)), 10) << x;
  }
}

TEST_F(Maps, AColourReplacesTheBackgroundWithASoftEdge) {
  Harness harness(red_map("modnet") + " ! cloverlay background=white");
  const Picture seen = drawn(harness);
  EXPECT_EQ(seen.at(20, 30), kRed);
  EXPECT_EQ(seen.at(127, 63), kWhite);
  EXPECT_NEAR(seen.at(62, 30)[1], 80, 8);
  EXPECT_NEAR(seen.at(65, 30)[1], 175, 8);
}

TEST_F(Maps, BlurHidesDetailBehindTheSubject) {
  for (int x = 64; x < kFrame.width; x += 2) picture.fill({x, 0, 1, 64}, {0, 0, 0});
  Harness harness(red_map("modnet") + " ! cloverlay background=blur");
  const Picture seen = drawn(harness);
  EXPECT_EQ(seen.at(20, 30), kRed);
  for (int x = 90; x < kFrame.width; ++x) EXPECT_NEAR(seen.at(x, 30)[2], 128, 20) << x;
}

TEST_F(Maps, OnObjectsAllElseIsBackground) {
  Harness harness(
      red_map("modnet") +
      " object-class=person ! cloverlay background=0xffffff show-boxes=false show-labels=false");
  const Picture seen = drawn(harness, {{.box = {4, 4, 20, 20}, .label = "person"},
                                       {.box = {40, 30, 100, 60}, .label = "person"}});
  EXPECT_EQ(seen.at(10, 10), kRed);
  EXPECT_EQ(seen.at(50, 40), kRed);
  EXPECT_EQ(seen.at(90, 40), kWhite);
  EXPECT_EQ(seen.at(22, 10), kWhite);
  EXPECT_EQ(drawn(harness).at(10, 10), kWhite) << "A frame with no objects";
}

TEST_F(Maps, ASkippedFrameIsHiddenWholeUnlessAMatteMayBeHeld) {
  const auto subjects = [&](const char* hold) {
    Harness harness(red_map("modnet") + " inference-interval=3 ! cloverlay background=white " +
                    hold);
    std::vector<Rgb> seen;
    for (int i = 0; i < 4; ++i) {
      const Picture frame = drawn(harness);
      EXPECT_EQ(frame.at(100, 30), kWhite);
      seen.push_back(frame.at(20, 30));
    }
    return seen;
  };
  EXPECT_THAT(subjects(""), ElementsAre(kRed, kWhite, kWhite, kRed));
  EXPECT_THAT(subjects("background-hold=0.15"), ElementsAre(kRed, kRed, kWhite, kRed));
}

TEST_F(Maps, AFrameThatWasSkippedForLagIsDroppedOnlyForABackground) {
  const auto frames_out = [&](const std::string& description) {
    const std::string caps = video_caps("RGB", kFrame);
    Harness harness(description);
    harness.set_caps(caps);
    auto buffer = to_buffer(picture, caps);
    store_record(
        buffer.get(),
        {.picture = kFrame, .stamps = {{.gives_mattes = true}}, .matte_skipped_for_lag = true});
    EXPECT_EQ(harness.push(std::move(buffer)), GST_FLOW_OK);
    return gst_harness_buffers_received(harness.get());
  };
  EXPECT_EQ(frames_out("cloverlay background=blur"), 0U);
  EXPECT_EQ(frames_out("cloverlay"), 1U);
}

TEST_F(Maps, ABackgroundNeedsAMatteAndAKnownStyle) {
  EXPECT_THAT(error_of("cloverlay background=blur"), HasSubstr("Put clmap"));
  EXPECT_THAT(error_of(red_map("midas") + " ! cloverlay background=blur"), HasSubstr("Put clmap"));
  EXPECT_THAT(error_of("cloverlay background=blurry"), HasSubstr("must be blur, or a colour"));
}

TEST_F(Maps, TheDevicePaintsTheHostsPicture) {
  constexpr Size kOdd{101, 53};
  std::vector<float> ramp(64);
  for (size_t i = 0; i < ramp.size(); ++i)
    ramp[i] = std::clamp(static_cast<float>(i % 8) * 0.4F - 1, 0.0F, 1.0F);
  const auto cells = std::make_shared<const std::vector<float>>(ramp);
  const FrameResults results{
      .findings = {.maps = {{"", MapKind::matte, {{20, 0, 101, 53}, {8, 8}, cells}},
                            {"", MapKind::depth, {{0, 0, 40, 20}, {8, 8}, cells}}}}};
  Picture source(kOdd, kBlue);
  source.fill({30, 10, 50, 21}, kRed);
  const std::string caps = video_caps("NV12", kOdd);
  const auto painted = [&](const std::string& description) {
    Harness harness(description);
    harness.set_caps(caps);
    auto buffer = to_buffer(source, caps);
    write_frame_results(buffer.get(), kOdd, results);
    harness.push(std::move(buffer));
    return to_picture(harness.pull().get(), caps);
  };
  for (const std::string style : {"", "background=blur", "background=green"}) {
    const Picture wanted = painted("cloverlay " + style);
    const Picture seen = painted("clupload ! cloverlay " + style +
                                 " ! video/x-raw(" CLNN_CAPS_FEATURE_CL_MEMORY ") ! cldownload");
    int worst = 0;
    for (size_t i = 0; i < seen.pixels.size(); ++i)
      worst = std::max(worst, distance(seen.pixels[i], wanted.pixels[i]));
    EXPECT_LE(worst, 4) << style;
    EXPECT_GT(distance(seen.at(10, 10), kBlue), 30) << style;
  }
}

TEST_F(Maps, EachStreamHasItsOwnStateUntilASeekOrANewSize) {
  const std::string description = recurrent_map();
  Harness first(description);
  Harness second(description);
  EXPECT_EQ(frames_seen(first), 1);
  EXPECT_EQ(frames_seen(first), 2);
  EXPECT_EQ(frames_seen(second), 1);
  EXPECT_EQ(frames_seen(first), 3);

  first.push(gst_event_new_flush_start());
  first.push(gst_event_new_flush_stop(TRUE));
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  first.push(gst_event_new_segment(&segment));
  EXPECT_EQ(frames_seen(first), 1);
  EXPECT_EQ(frames_seen(second), 2);

  picture = Picture({128, 32}, kBlue);
  picture.fill({0, 0, 64, 32}, kRed);
  EXPECT_EQ(frames_seen(second), 1);
  EXPECT_EQ(map_from(second).values.size, picture.size);
}

TEST_F(Maps, FramesInFlightTakeTheStateInOrder) {
  Harness harness(recurrent_map() + " nireq=4 batch-size=2 inputs=downsample_ratio=0.5");
  const std::string caps = video_caps("RGB", kFrame);
  harness.set_caps(caps);
  constexpr int kCount = 12;
  for (int i = 0; i < kCount; ++i) harness.push(to_buffer(picture, caps));
  for (int i = 1; i <= kCount; ++i) {
    const Findings found = read_frame_results(harness.pull().get(), kFrame).findings;
    EXPECT_NEAR(found.maps.at(0).values.cells->at(0), i / 40.0, 1e-4);
  }
}

}  // namespace
}  // namespace clnn::gst::test
