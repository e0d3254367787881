// Results that other elements move or lose, and labels that match nothing.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "gst/meta/regions.h"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/tiny_model.h"

namespace clnn::gst::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

constexpr bool kFollowsGeometry = GST_CHECK_VERSION(1, 28, 0);

// One red cell, which the tiny detector calls a person, at (16, 8).
std::string camera(const std::string& name = "finder") {
  return fmt::format(
      "videotestsrc num-buffers=3 pattern=red ! video/x-raw,format=AYUV,width=8,height=8 ! "
      "videobox left=-16 top=-8 right=-104 bottom=-112 ! cldetect name={} model={}",
      name, tiny_model());
}

struct Outcome {
  std::vector<std::string> errors;
  std::vector<Rect> boxes;  // Of the last frame.
  size_t frames = 0;
};

Outcome run(const std::string& description) {
  Pipeline pipeline(description + " ! fakesink name=sink");
  pipeline.run();
  Outcome outcome{pipeline.messages.errors, {}, pipeline.frames.size()};
  if (pipeline.frames.empty()) return outcome;
  for (const Object& object : pipeline.frames.back().objects)
    outcome.boxes.push_back(whole_pixels(object.box));
  return outcome;
}

std::string first_error(const std::string& description) {
  const Outcome outcome = run(description);
  EXPECT_EQ(outcome.errors.empty(), outcome.frames > 0) << description;
  return outcome.errors.empty() ? "" : outcome.errors[0];
}

TEST(Upstream, ResultsFollowAScalersBordersOrItsStretch) {
  const auto scaled = [](const char* properties, int width, int height) {
    return run(fmt::format("{} ! videoscale {} ! video/x-raw,width={},height={},"
                           "pixel-aspect-ratio=1/1 ! cltrack",
                           camera(), properties, width, height))
        .boxes;
  };
  EXPECT_THAT(scaled("", 256, 128), ElementsAre(Rect{80, 8, 8, 8}));
  EXPECT_THAT(scaled("", 256, 456), ElementsAre(Rect{32, 116, 16, 16}));
  EXPECT_THAT(scaled("add-borders=false", 256, 128), ElementsAre(Rect{32, 8, 16, 8}));
}

TEST(Upstream, TheStandardRegionsFollowTheBordersToo) {
  const std::string caps = video_caps("I420", {100, 100}, "pixel-aspect-ratio=1/1");
  auto frame = to_buffer(Picture({100, 100}, {}), caps);
  for (const float left : {10.0F, 50.0F})
    attach_objects(frame.get(), {100, 100},
                   std::vector<Object>{{.box = {left, 10, left + 20, 30}}});
  Harness harness("videoscale ! video/x-raw,width=300,height=100,pixel-aspect-ratio=1/1 ! cltrack");
  harness.set_caps(caps);
  harness.push(std::move(frame));
  const auto scaled = harness.pull();
  const std::vector<RegionMeta*> regions = regions_of(scaled.get());
  ASSERT_THAT(regions, SizeIs(2));
  EXPECT_EQ(regions[0]->x + regions[1]->x, 110U + 150U);
  EXPECT_EQ(regions[1]->w, 20U);
}

TEST(Upstream, ResultsFollowAFlipACropOrAMixerOrElseEveryReaderFails) {
  const std::vector<std::pair<std::string, Rect>> transforms{
      {"videoflip name=culprit video-direction=horiz", {104, 8, 8, 8}},
      {"videoflip name=culprit video-direction=180", {104, 112, 8, 8}},
      {"videoflip name=culprit video-direction=90l", {8, 104, 8, 8}},
      {"videocrop name=culprit left=10", {6, 8, 8, 8}},
      {"compositor name=culprit sink_0::xpos=30", {46, 8, 8, 8}}};
  for (const auto& [transform, box] : transforms) {
    for (const char* reader : {"cloverlay", "cltrack", "clpublish file-path=/dev/null"}) {
      const Outcome outcome = run(fmt::format("{} ! {} ! queue ! {}", camera(), transform, reader));
      if (kFollowsGeometry) {
        EXPECT_THAT(outcome.boxes, ElementsAre(box)) << transform;
      } else {
        EXPECT_EQ(outcome.frames, 0U);
        EXPECT_THAT(outcome.errors.at(0), HasSubstr("Put culprit before finder")) << transform;
      }
    }
  }
}

TEST(Upstream, AMixerKeepsTheResultsOfEveryInput) {
  if (!kFollowsGeometry) GTEST_SKIP() << "Only GStreamer 1.28 tells metadata of a mixer";
  EXPECT_THAT(run(fmt::format("{} ! mix. {} ! mix. compositor name=mix sink_1::xpos=128 ! cltrack",
                              camera("a"), camera("b")))
                  .boxes,
              testing::UnorderedElementsAre(Rect{16, 8, 8, 8}, Rect{144, 8, 8, 8}));
}

TEST(Upstream, ALossIsFoundThroughBinsAndFunnelsAndBehindASecondModel) {
  const std::string lossy = "deinterlace name=culprit mode=interlaced";
  const auto names_it = HasSubstr("as culprit does not pass them on");
  EXPECT_THAT(first_error(fmt::format("( {} ! {} ) ! ( queue ! cloverlay )", camera(), lossy)),
              names_it);
  EXPECT_THAT(first_error(fmt::format("{} ! {} ! cldetect model={} ! cloverlay", camera(), lossy,
                                      tiny_model())),
              names_it);
  EXPECT_THAT(first_error(fmt::format("{} ! {} ! clinfer model={} object-class=person", camera(),
                                      lossy, tiny_model())),
              names_it);
  EXPECT_THAT(run(fmt::format("{} ! {} ! all. {} ! all. funnel name=all ! cltrack", camera("a"),
                              lossy, camera("b")))
                  .errors.at(0),
              names_it);
}

TEST(Upstream, NothingIsLostWhereNothingWasExpected) {
  EXPECT_EQ(first_error("videotestsrc num-buffers=2 ! videoflip method=clockwise ! cloverlay"), "");
  EXPECT_EQ(first_error(fmt::format("{} ! cloverlay ! deinterlace mode=interlaced ! cldetect "
                                    "model={} ! cltrack",
                                    camera(), tiny_model())),
            "");
  EXPECT_EQ(first_error(fmt::format("{} ! all. videotestsrc num-buffers=2 ! all. {} ! all. funnel "
                                    "name=all ! cltrack",
                                    camera("a"), camera("b"))),
            "");
  EXPECT_EQ(first_error(camera() + " inference-interval=2 threshold=1 ! videorate ! cloverlay"),
            "");
}

TEST(Upstream, ALabelThatTheModelLacksIsAnErrorWithTheNearOnes) {
  const std::string zone = R"(zones="{\"id\":\"door\",\"points\":[[0,0],[99,0],[0,99]])";
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"cloverlay blur-labels=Person", R"(blur-labels names "Person")"},
      {"cloverlay blur-labels=\"car,people\"", R"(Did you mean "person"?)"},
      {"cloverlay blur-labels=preson", R"(Did you mean "person"?)"},
      {"cloverlay blur-labels=phone", R"("cell phone")"},
      {"cloverlay blur-labels=numberplate", R"(Its labels are "person", "bicycle")"},
      {"clinfer object-class=cars model=" + tiny_model(), R"(object-class names "cars")"},
      {"clzones object-class=Car " + zone + "}\"", R"(object-class names "Car")"},
      {"clzones " + zone + R"(,\"object-class\":[\"buss\"]}")", R"(The zone "door" names "buss")"}};
  for (const auto& [element, cause] : mistakes)
    EXPECT_THAT(first_error(camera() + " ! " + element), HasSubstr(cause)) << element;
  EXPECT_EQ(first_error(camera() + " ! cloverlay blur-labels=\"toothbrush,*\""), "");
  EXPECT_THAT(first_error(camera() + " classes=car ! cloverlay blur-labels=person"),
              HasSubstr("classes leaves out"));
}

TEST(Upstream, AskingForObjectsBeforeAnyDetectorIsAnError) {
  EXPECT_THAT(first_error(camera() + " object-class=person"),
              AllOf(HasSubstr("no detector comes before"), HasSubstr("classes")));
  EXPECT_THAT(first_error(camera() + " inference-region=roi-list"), HasSubstr("no detector"));
  EXPECT_THAT(
      first_error("videotestsrc num-buffers=2 ! jpegenc ! decodebin ! cloverlay blur-labels=*"),
      HasSubstr("no detector"));
}

TEST(Upstream, ATripwireWithNoTrackerIsAnError) {
  const std::string wire = R"( ! clzones tripwires="{\"id\":1,\"points\":[[9,0],[9,99]]}")";
  EXPECT_THAT(first_error(camera() + wire), HasSubstr("Put cltrack before"));
  EXPECT_EQ(first_error(camera() + " ! cltrack" + wire), "");
}

TEST(Upstream, AnApplicationMayAddLabelsOfItsOwnButNotMisspellTheModels) {
  for (const auto& [label, fails] : {std::pair{"badge", false}, {"persons", true}}) {
    Pipeline pipeline(fmt::format(
        "{} ! queue name=own ! cloverlay blur-labels={} ! fakesink name=sink", camera(), label));
    gst_pad_add_probe(
        adopt(gst_element_get_static_pad(pipeline.element("own").get(), "src")).get(),
        GST_PAD_PROBE_TYPE_BUFFER,
        [](GstPad*, GstPadProbeInfo*, gpointer) { return GST_PAD_PROBE_OK; }, nullptr, nullptr);
    pipeline.run();
    EXPECT_EQ(pipeline.frames.empty(), fails) << label;
  }
}

}  // namespace
}  // namespace clnn::gst::test
