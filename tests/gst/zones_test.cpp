#include <gmock/gmock.h>

#include "gst/meta/remap.h"
#include "tests/gst/rig/decimal_comma.h"
#include "tests/gst/rig/files.h"
#include "tests/gst/rig/result_frames.h"

namespace clnn::gst::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kDoor =
    R"({"tripwires":[{"id":"door","points":[{"x":500,"y":100},{"x":500,"y":300}]}]})";
constexpr const char* kRoom = R"({"zones":[{"id":"room","track-dwell-time":true,
    "points":[[100,100],[400,100],[400,400],[100,400]]}]})";

// A box of 50x100 around the point.
Object at(float x, float y = 200, std::optional<uint64_t> id = 1, const char* label = "person") {
  return {.box = {x - 25, y - 50, x + 25, y + 50}, .label = label, .track_id = id};
}

class Zones : public testing::Test {
 protected:
  std::string description(const std::string& file, const std::string& properties = "") const {
    return "clzones config=" + folder.write("zones.json", file) + " " + properties;
  }

  void start(const std::string& file, const std::string& properties = "") {
    stream.emplace(description(file, properties));
  }

  ZoneState state(size_t index = 0) const {
    return read_frame_results(stream->last.get(), kResultPicture).zones.at(index);
  }

  // The direction of each step's crossing, or 0. It rests after each, which is then no jump.
  std::vector<int> walk(const std::vector<Point>& path) {
    std::vector<int> directions;
    for (const Point point : path) {
      directions.push_back(0);
      for (int frame = 0; frame < 2; ++frame) {
        const Object object = stream->pass({at(point.x, point.y)}).at(0);
        for (const Crossing& crossing : object.crossings) directions.back() += crossing.direction;
      }
    }
    return directions;
  }

  void stay(float x, int frames) {
    while (frames-- > 0) stream->pass({at(x)});
  }

  Dwell dwell_at(float x) { return stream->pass({at(x)}).at(0).zones.at(0).dwell.value(); }

  ScratchFolder folder;
  std::optional<ResultStream> stream;
};

TEST_F(Zones, CountsEachDirectionAsDlStreamerDoes) {
  start(kDoor);
  EXPECT_THAT(walk({{540, 200}, {460, 200}, {440, 200}, {500, 200}, {530, 200}, {470, 200}}),
              ElementsAre(0, 1, 0, 0, -1, 1));
  EXPECT_EQ(state().forward, 2U);
  EXPECT_EQ(state().backward, 1U);
}

TEST_F(Zones, CountsABoxThatTremblesOnTheLineOnce) {
  start(kDoor);
  EXPECT_THAT(walk({{460, 200}, {506, 200}, {494, 200}, {507, 200}, {493, 200}, {540, 200}}),
              ElementsAre(0, -1, 0, 0, 0, 0));
  EXPECT_THAT(walk({{494, 200}, {505, 200}, {540, 200}}), ElementsAre(1, 0, -1));
}

TEST_F(Zones, KeepsALinesCountWhileShapesChange) {
  const auto line_at = [](int x) {
    return fmt::format(R"([{{"id":"door","points":[[{0},100],[{0},300]]}}])", x);
  };
  stream.emplace("clzones");
  g_object_set(stream->element(), "tripwires", line_at(500).c_str(), nullptr);
  EXPECT_THAT(walk({{540, 200}, {460, 200}}), ElementsAre(0, 1));
  // The line passes over the object, which is no crossing.
  g_object_set(stream->element(), "tripwires", line_at(400).c_str(), nullptr);
  EXPECT_THAT(walk({{460, 200}, {440, 200}, {360, 200}}), ElementsAre(0, 0, 1));
  EXPECT_EQ(state().forward, 2U);
}

TEST_F(Zones, DoesNotCountTheWayRoundALine) {
  start(kDoor);
  EXPECT_THAT(walk({{450, 200}, {450, 400}, {550, 400}, {550, 200}, {450, 200}}),
              ElementsAre(0, 0, 0, 0, 1));
}

TEST_F(Zones, CountsNoPredictionAndNoJumpOfASeekOrANewSize) {
  start(kDoor);
  Object overshot = at(530);
  overshot.predicted = true;
  for (const Object& object : {at(450), overshot, at(460)}) stream->pass({object});
  flush(*stream);
  stream->pass({at(600)});
  stream->set_caps("video/x-raw,width=500,height=250");
  for (int frame = 0; frame < 3; ++frame) {
    auto smaller = bare_frame(stream->pts += kResultFrameTime);
    attach_objects(smaller.get(), {500, 250}, std::array{at(300, 100)});
    stream->push(std::move(smaller));
    stream->pull();
  }
  stream->set_caps(kResultCaps);
  stream->pass({at(600)});
  EXPECT_EQ(state().forward + state().backward, 0U);
}

TEST_F(Zones, TestsTheChosenPointAgainstPolygonsAndCircles) {
  const std::string file = R"({"zones":[
      {"id":"L","points":[[0,0],[100,0],[100,400],[300,400],[300,500],[0,500]]},
      {"id":7,"type":"circle","center":{"x":600,"y":200},"radius":45}]})";
  const auto zones_at = [&](float x, float y) {
    const Object object = stream->pass({at(x, y)}).at(0);
    return object.zones.empty() ? "" : object.zones[0].zone;
  };
  start(file);
  EXPECT_EQ(zones_at(50, 200), "L");
  EXPECT_EQ(zones_at(200, 380), "");
  EXPECT_EQ(zones_at(630, 230), "7");
  EXPECT_EQ(zones_at(635, 235), "");
  start(file, "evaluation-point=bottom-center");
  EXPECT_EQ(zones_at(200, 380), "L");
  EXPECT_EQ(zones_at(200, 490), "L");  // Cut off by the picture's edge.
  EXPECT_EQ(zones_at(600, 200), "");
}

TEST_F(Zones, FindsTheBottomOfABoxInATurnedClip) {
  start(R"({"zones":[{"id":"right","type":"circle","center":[225,200],"radius":5},
                     {"id":"left","type":"circle","center":[175,200],"radius":5},
                     {"id":"top","type":"circle","center":[200,150],"radius":5}]})",
        "evaluation-point=bottom-center");
  for (const auto& [tag, edge] : {std::pair{"rotate-90", "right"},
                                  {"rotate-180", "top"},
                                  {"rotate-270", "left"},
                                  {"flip-rotate-90", "left"},
                                  {"flip-rotate-270", "right"}}) {
    stream->push(gst_event_new_tag(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, tag, nullptr)));
    EXPECT_EQ(stream->pass({at(200, 200, std::nullopt)}).at(0).zones.at(0).zone, edge) << tag;
  }
}

TEST_F(Zones, KeepsADwellThroughAShortAbsence) {
  start(kRoom);
  stay(50, 10);
  stay(200, 20);
  stay(600, 3);
  const Dwell kept = dwell_at(200);
  EXPECT_NEAR(kept.seconds, 2.3, 1e-6);
  EXPECT_NEAR(kept.first_seen_seconds, 1, 1e-6);
  EXPECT_EQ(state().entered, 1U);
  stay(600, 6);
  EXPECT_EQ(state().inside, 0U);
  EXPECT_EQ(dwell_at(200).seconds, 0);
  EXPECT_NEAR(dwell_at(200).seconds, 0.1, 1e-6);
  EXPECT_EQ(state().entered, 2U);
}

TEST_F(Zones, CountsOneEntryForWhoLingersAtTheEdgeOrIsHidden) {
  start(kRoom);
  for (const float x : {397, 404, 397, 404, 200}) stay(x, 10);
  for (int frame = 0; frame < 10; ++frame) stream->pass({});
  EXPECT_NEAR(dwell_at(200).seconds, 6, 1e-6);
  EXPECT_EQ(state().entered, 1U);
}

TEST_F(Zones, KeepsCountsAndDwellsOverSkippedFramesAndBadTimestamps) {
  start(kRoom);
  stream->pts = 50 * GST_SECOND;
  stay(200, 1);
  for (int frame = 0; frame < 9; ++frame) stream->pass({}, {.skipped = true});
  EXPECT_EQ(state().inside, 1U);
  stream->pts = 0;
  stay(200, 5);
  stream->pts = GST_CLOCK_TIME_NONE;
  stay(200, 5);
  EXPECT_NEAR(dwell_at(200).seconds, 2, 1e-6);
}

TEST_F(Zones, CountsObjectsWithNoIdOnlyWhereThereIsNoTracker) {
  start(kRoom);
  for (int frame = 0; frame < 100; ++frame) stream->pass({at(200, 200, {}), at(300, 200, {})});
  EXPECT_EQ(state().inside, 2U);
  EXPECT_THAT(stream->messages().warnings, ElementsAre(HasSubstr("Put cltrack before")));
  stream->pass({at(200, 200, 1, "car"), at(200, 200, {}, "truck")});
  EXPECT_EQ(state().inside, 1U);
}

TEST_F(Zones, FiltersByLabel) {
  start(R"({"zones":[{"id":"a","center":[200,200],"radius":99},
                     {"id":"b","center":[200,200],"radius":99,"object-class":["dog"]}]})",
        "object-class=car,bus");
  stream->pass({at(200), at(200, 200, 2, "car"), at(200, 200, 3, "bus"), at(200, 200, 4, "dog")});
  EXPECT_EQ(state(0).inside, 2U);
  EXPECT_EQ(state(1).inside, 1U);
}

TEST_F(Zones, AddsInlineZonesToTheFilesAndToThoseUpstream) {
  start(kDoor, R"(draw-tripwires=false zones=[{"id":"z","center":[9,9],"radius":5,)"
               R"("color":{"r":1,"g":2,"b":3},"thickness":4}])");
  stream->pass({}, {.zones = {{.id = "upstream"}}});
  EXPECT_EQ(state(0).id, "upstream");
  EXPECT_FALSE(state(1).drawn);
  EXPECT_TRUE(state(2).drawn);
  EXPECT_EQ(state(2).color.value().blue, 3);
  EXPECT_EQ(state(2).thickness, 4);
}

TEST_F(Zones, ReadsAFileAsPeopleSaveIt) {
  const DecimalComma locale;
  start(
      "\xEF\xBB\xBF{\"tripwires\": [ // north\r\n"
      "{\"id\": \"T\u00FCr \u95E8\", \"points\": [[1.5, 2], [30, 40]]}]}\r\n\r\n");
  stream->pass({});
  EXPECT_EQ(state().id, "T\u00FCr \u95E8");
  EXPECT_EQ(state().points.at(0).x, 1.5F);
  EXPECT_THAT(stream->messages().warnings, IsEmpty());
}

TEST_F(Zones, TakesFractionsAndKeysInAnySpellingAndWarnsOfUnknownOnes) {
  start(R"({"tripwires":[{"id":"a","points":[[0.5,0],[0.5,1]],"Object_Class":"car","note":1}]})");
  EXPECT_THAT(stream->messages().warnings, ElementsAre(HasSubstr(R"("note" is unknown)")));
  for (const float x : {400.0F, 600.0F}) stream->pass({at(x, 400, 1, "car"), at(x, 400, 2)});
  EXPECT_EQ(state().forward + state().backward, 1U);
}

TEST_F(Zones, FollowANewResolution) {
  stream.emplace(description(R"({"zones":{"id":"a","center":[400,200],"radius":50}})"));
  for (const Size size : {Size{500, 250}, Size{2000, 500}}) {
    stream->set_caps(fmt::format("video/x-raw,width={},height={}", size.width, size.height));
    auto frame = bare_frame(0);
    const Box all = box_of(size);
    attach_objects(frame.get(), size, std::array{at(0.43F * all.right, 0.4F * all.bottom)});
    stream->push(std::move(frame));
    EXPECT_EQ(read_frame_results(stream->pull().get(), size).zones.at(0).inside, 1U);
  }
}

TEST_F(Zones, ChecksZonesThatWereSetWhileItWasStopped) {
  start(kDoor);
  gst_element_set_state(stream->element(), GST_STATE_READY);
  g_object_set(stream->element(), "tripwires", R"({"id":"far","points":[[1500,0],[1500,9]]})",
               nullptr);
  gst_element_set_state(stream->element(), GST_STATE_PLAYING);
  stream->push(gst_event_new_stream_start("again"));
  stream->set_caps(kResultCaps);
  EXPECT_THAT(stream->messages().errors, testing::Contains(HasSubstr(R"("far" is not in the)")));
}

TEST_F(Zones, NamesTheFaultInAFile) {
  for (const auto& [file, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "not JSON"},
           {"{\n\"zones\":[],\n}", "line 3"},
           {std::string("\xFF\xFE{\0}\0", 6), "Save it as UTF-8"},
           {std::string(100'000, '['), "nested"},
           {std::string(5 << 20, ' '), "larger than 4 MiB"},
           {"[]", R"("zones" or "tripwires")"},
           {R"({"zones":[3]})", R"(needs an "id")"},
           {R"({"zones":[{"id":"a"}]})", R"(zone "a": "points" is missing)"},
           {R"({"zones":[{"id":"a","points":[[0,0],[9,9]]}]})", "3 or more points"},
           {R"({"zones":[{"id":"a","type":"oval"}]})", R"(but is "oval")"},
           {R"({"zones":[{"id":"a","center":[0,0],"radius":-1}]})", R"("radius" must be)"},
           {R"({"tripwires":[{"id":"a","points":[[0,0],[0,"9"]]}]})", R"("y" must be a number)"},
           {R"({"tripwires":[{"id":"a","points":[[1,1],[1,1]]}]})", "points are the same"},
           {R"({"tripwires":[{"id":1,"points":[[0,0],[1,1]]},{"id":"1"}]})", "used twice"}}) {
    Harness harness(description(file));
    EXPECT_FALSE(harness.started()) << cause;
    EXPECT_THAT(harness.messages().errors,
                ElementsAre(AllOf(HasSubstr("zones.json"), HasSubstr(cause))));
  }
  EXPECT_THAT(Harness("clzones config=" + folder / "none").messages().errors,
              ElementsAre(HasSubstr("No such file")));
}

}  // namespace
}  // namespace clnn::gst::test
