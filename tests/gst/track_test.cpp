#include <gmock/gmock.h>
#include <gst/video/video.h>

#include <nlohmann/json.hpp>

#include "tests/gst/rig/files.h"
#include "tests/gst/rig/result_frames.h"

#if CLNN_HAS_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

namespace clnn::gst::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Object walker(float x) { return {.box = {x, 100, x + 40, 200}, .label = "person"}; }

std::vector<uint64_t> ids(const std::vector<Object>& objects) {
  std::vector<uint64_t> all;
  for (const Object& object : objects) all.push_back(object.track_id.value_or(0));
  return all;
}

TEST(Track, PredictsBoxesOnSkippedFramesWhichAreNoMisses) {
  ResultStream stream("cltrack");
  stream.pass({});
  for (int frame = 0; frame < 40; ++frame) {
    Object seen = walker(5.0F * frame);
    seen.keypoints = {{{seen.box.left, 150}}};
    seen.findings.attributes = {{.name = "hat", .label = "red"}};
    const bool skipped = frame % 4 != 0;
    const auto objects = stream.pass({seen}, {.skipped = skipped});
    if (frame < 4) continue;
    ASSERT_THAT(ids(objects), ElementsAre(1)) << frame;
    EXPECT_EQ(objects[0].predicted, skipped);
    EXPECT_NEAR(objects[0].box.left, seen.box.left, 1);
    EXPECT_NEAR(objects[0].keypoints.at(0).at.x, seen.box.left, 1);
    EXPECT_EQ(objects[0].findings.attributes.at(0).label, "red");
  }
  EXPECT_THAT(stream.pass({}), IsEmpty());
  EXPECT_THAT(stream.pass({}, {.skipped = true}), IsEmpty());
}

TEST(Track, CopesWithTimestampsThatJumpBackOrAreMissing) {
  ResultStream stream("cltrack");
  float x = 0;
  for (const GstClockTime pts :
       {GstClockTime{100 * GST_SECOND}, GstClockTime{0}, GST_CLOCK_TIME_NONE}) {
    stream.pts = pts;
    for (int frame = 0; frame < 10; ++frame) {
      ASSERT_THAT(ids(stream.pass({walker(x += 10)})), ElementsAre(1));
    }
  }
  for (int frame = 0; frame < 25; ++frame) stream.pass({});
  EXPECT_THAT(ids(stream.pass({walker(x + 260)})), ElementsAre(0));
}

TEST(Track, StartsNewTracksAfterASeek) {
  ResultStream stream("cltrack");
  stream.pass({walker(0)});
  flush(stream);
  EXPECT_THAT(stream.pass({}, {.skipped = true}), IsEmpty());
  EXPECT_THAT(ids(stream.pass({walker(0)})), ElementsAre(2));
}

TEST(Track, FollowsAnObjectIntoANewSize) {
  ResultStream stream("cltrack");
  stream.pass({walker(800)});
  stream.set_caps("video/x-raw(memory:CUDAMemory),format=NV12,width=500,height=250");
  auto frame = bare_frame(stream.pts);
  attach_objects(frame.get(), {500, 250},
                 std::vector<Object>{{.box = {400, 50, 420, 100}, .label = "person"}});
  stream.push(std::move(frame));
  EXPECT_THAT(ids(read_objects(stream.pull().get(), {500, 250})), ElementsAre(1));
}

TEST(Track, SmoothsSizesUnlessToldNotTo) {
  for (const bool smooth : {true, false}) {
    ResultStream stream(smooth ? "cltrack" : "cltrack smooth-boxes=false");
    Object seen = walker(100);
    stream.pass({seen});
    seen.box.bottom += 20;
    EXPECT_EQ(whole_pixels(stream.pass({seen}).at(0).box) != whole_pixels(seen.box), smooth);
  }
}

TEST(Track, TakesEmbeddingsFromAnAttribute) {
  ResultStream stream("cltrack");
  const auto both = [](float gap) {
    std::vector<Object> two{walker(200 - gap), walker(200 + gap)};
    two[0].findings.attributes = {{.name = "hat", .label = "red"},
                                  {.name = "e", .embedding = {1, 0}}};
    two[1].findings.attributes = {{.name = "e", .embedding = {0.8F, 0.6F}}};
    return two;
  };
  for (float gap = 40; gap > 0; gap -= 2) stream.pass(both(gap));
  stream.pass({});
  stream.pass({});
  EXPECT_THAT(ids(stream.pass(both(4))), ElementsAre(1, 2));
}

TEST(Track, LeavesAFrameThatAnotherBranchHolds) {
  ResultStream stream("cltrack");
  const auto held = result_frame(0, {walker(0)});
  stream.push(held);
  EXPECT_THAT(ids(read_objects(stream.pull().get(), kResultPicture)), ElementsAre(1));
  EXPECT_THAT(ids(read_objects(held.get(), kResultPicture)), ElementsAre(0));
}

TEST(Track, RefusesTooManyObjects) {
  ResultStream stream("cltrack");
  EXPECT_EQ(stream.push(result_frame(0, std::vector(10'001, walker(0)))), GST_FLOW_ERROR);
  EXPECT_THAT(stream.messages().errors, ElementsAre(HasSubstr("10001 objects")));
}

// `attach` stands for another element's detector.
void expect_tracked_and_counted(void (*attach)(GstBuffer* buffer, int x)) {
  const ScratchFolder folder;
  const std::string config = folder.write(
      "zones.json", R"({"tripwires":[{"id":"door","points":[{"x":99,"y":0},{"x":99,"y":500}]}]})");
  ResultStream track("cltrack");
  ResultStream zones("clzones config=" + config);
  ResultStream publish("clpublish frames=events file-path=" + folder / "out.jsonl");
  for (int frame = 0; frame < 20; ++frame) {
    auto buffer = bare_frame(frame * kResultFrameTime);
    attach(buffer.get(), 200 - 10 * frame);
    for (ResultStream* stage : {&track, &zones, &publish}) {
      stage->push(std::move(buffer));
      buffer = stage->pull();
    }
  }
  const std::string lines = read_text(folder / "out.jsonl");
  const auto event = nlohmann::json::parse(lines.substr(lines.find('\n')));
  EXPECT_EQ(event["frame"], 13);
  ASSERT_EQ(event["objects"].size(), 1U);
  EXPECT_EQ(event["objects"][0]["id"], 1);
  EXPECT_EQ(event["objects"][0]["roi_type"], "cat");
  EXPECT_EQ(event["tripwires"][0]["forward"], 1);
}

TEST(Track, WorksOnRegionsFromAnotherElement) {
  expect_tracked_and_counted([](GstBuffer* buffer, int x) {
    gst_buffer_add_video_region_of_interest_meta(buffer, "cat", x, 100, 40, 40);
  });
}

TEST(Track, WorksOnAnalyticsFromAnotherElement) {
#if CLNN_HAS_ANALYTICS
  expect_tracked_and_counted([](GstBuffer* buffer, int x) {
    GstAnalyticsODMtd added;  // GStreamer 1.24 takes no null here.
    gst_analytics_relation_meta_add_od_mtd(gst_buffer_add_analytics_relation_meta(buffer),
                                           g_quark_from_string("cat"), x, 100, 40, 40, 0.9F,
                                           &added);
  });
#else
  GTEST_SKIP() << "needs GstAnalytics, from GStreamer 1.24";
#endif
}

TEST(TrackOutage, AParkedObjectKeepsItsIdAndAWalkersIsNotGivenToAnother) {
  ResultStream stream("cltrack");
  const auto scene = [&](float x) {
    return stream.pass({{.box = {10, 10, 110, 60}, .label = "car"},
                        {.box = {x, 200, x + 50, 300}, .label = "person"}});
  };
  std::vector<Object> before;
  for (int i = 0; i < 10; ++i) before = scene(300 + 10 * static_cast<float>(i));
  stream.pts += 8 * GST_SECOND;
  const std::vector<Object> after = scene(400);
  EXPECT_EQ(after.at(0).track_id, before.at(0).track_id.value());
  EXPECT_NE(after.at(1).track_id, before.at(1).track_id.value());
}

}  // namespace
}  // namespace clnn::gst::test
