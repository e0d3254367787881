#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/gst/rig/decimal_comma.h"
#include "tests/gst/rig/event_stream.h"
#include "tests/gst/rig/files.h"

namespace clnn::gst::test {
namespace {

using Json = nlohmann::json;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::SizeIs;
using testing::StartsWith;
using Type = SceneEvent::Type;

constexpr const char* kCounter =
    R"(cltrack ! clzones zones={"id":"bay","points":[[400,150],[600,150],[600,250],[400,250]]} )"
    R"(tripwires={"id":"gate","points":[[300,500],[300,0]]})";

class Events : public testing::Test {
 protected:
  std::string publisher(const std::string& properties) const {
    return " ! clpublish add-system-timestamp=false file-path=" + folder / "out" + " " + properties;
  }

  std::vector<std::string> lines() const {
    std::vector<std::string> all;
    std::istringstream text(read_text(folder / "out"));
    for (std::string line; std::getline(text, line);) all.push_back(line);
    return all;
  }

  // It crosses the gate at 1 s, comes into the bay at 2.1 s, and is still there at 14.1 s.
  static void park(EventStream& stream) {
    for (float x = 200; x < 500; x += 10) stream.pass({vehicle(x == 400 ? 399 : x)});
    stream.repeat(112, {vehicle(500)});
  }

  ScratchFolder folder;
};

TEST_F(Events, AFileKeepsOneLineForEachFrameAndItsLastClosesWhatIsOpen) {
  EventStream stream(kCounter + publisher(""));
  park(stream);
  stream.end();
  const auto all = lines();
  ASSERT_THAT(all, SizeIs(stream.frame));
  EXPECT_EQ(Json::parse(all.back())["events"], Json::parse(R"([
      {"type":"visit","zone_id":"bay","track_id":1,"label":"car","start_sec":2.1,"end_sec":14.1,"duration_sec":12},
      {"type":"track","track_id":1,"label":"car","start_sec":0,"end_sec":14.1,"duration_sec":14.1}])"));
  EXPECT_EQ(Json::parse(all.back())["tripwires"][0]["classes"],
            Json::parse(R"({"car":{"forward":1,"backward":0}})"));
}

TEST_F(Events, ALineIsNotHeldBackFromAStreamThatGoesQuiet) {
  EventStream stream(kCounter + publisher(""));
  stream.pass({vehicle(500)});
  EXPECT_TRUE(eventually([&] { return lines().size() == 1; }));
  stream.end();
  EXPECT_EQ(Json::parse(lines().at(1))["end"], true);
}

TEST_F(Events, FramesWithEventsGiveEachOnce) {
  EventStream stream(kCounter + publisher("frames=events"));
  park(stream);
  stream.end();
  std::vector<std::string> types;
  for (const std::string& line : lines()) {
    for (const Json& event : Json::parse(line).value("events", Json::array()))
      types.push_back(event["type"]);
  }
  EXPECT_THAT(types, ElementsAre("crossing", "visit", "track"));
}

TEST_F(Events, NoneIsLostOrRepeatedWithItsFrame) {
  ResultStream counter(kCounter);
  EventReader reader;
  std::vector<Type> types;
  for (int frame = 0; frame < 120; ++frame) {
    counter.pass(frame < 60 ? std::vector{vehicle(200 + 10.0F * frame)} : std::vector<Object>());
    for (int copy = 0; copy < (frame % 17 == 0 ? 2 : 0); ++copy) {
      for (const SceneEvent& event : reader.read(counter.last.get(), kResultPicture))
        types.push_back(event.type);
    }
  }
  EXPECT_THAT(types, ElementsAre(Type::crossing, Type::visit, Type::track));
}

TEST_F(Events, AStopWithNoEndOfStreamClosesWhatIsOpen) {
  Pipeline pipeline(fmt::format(
      "videotestsrc ! video/x-raw,width=1000,height=500 ! identity name=detector ! {} ! "
      "clpublish format=csv file-path={} ! fakesink name=sink",
      kCounter, folder / "out"));
  std::atomic<int> frames = 0;
  gst_pad_add_probe(
      adopt(gst_element_get_static_pad(pipeline.element("detector").get(), "src")).get(),
      GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer count) {
        info->data = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
        attach_objects(GST_PAD_PROBE_INFO_BUFFER(info), kResultPicture, std::array{vehicle(500)});
        ++*static_cast<std::atomic<int>*>(count);
        return GST_PAD_PROBE_OK;
      },
      &frames, nullptr);
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  ASSERT_TRUE(eventually([&] { return frames > 10; }));
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  EXPECT_THAT(lines(),
              ElementsAre(HasSubstr("type"), HasSubstr(",visit,bay,1,"), HasSubstr(",track,,1,")));
}

TEST_F(Events, APlateThatWasNeverReadRightSettles) {
  EventStream stream("cltrack");
  const std::string plate = "KÖ4711AB";
  Object car = vehicle(500);
  for (const char* reading :
       {"XÖ4711AB", "KO4711AB", "KÖA711AB", "KÖ4111AB", "KÖ47I1AB", "KÖ471IAB", "KÖ47114B",
        "KÖ4711A8", "KÖ471AB", "Ö4711AB", "KÖ4711AB1", "K04711AB", "KÖ47T1AB", "KÖ4711A3"}) {
    const bool is_glare = reading[1] == '0';
    car.findings.attributes = {
        {.name = "plate", .label = reading, .confidence = 0.8F},
        {.name = "colour", .label = is_glare ? "white" : "red", .label_id = is_glare ? 0 : 1},
        {.name = "age", .label = "?", .value = is_glare ? 17.0F : 3.0F}};
    stream.pass({car});
  }
  EXPECT_EQ(stream.pass({car}).at(0).findings.attributes.at(0).settled, plate);
  stream.end();
  const std::vector<Attribute> settled = stream.events(Type::track).at(0).attributes;
  ASSERT_THAT(settled, SizeIs(3));
  EXPECT_NEAR(settled[0].value.value(), 3.93, 0.01);
  EXPECT_EQ(settled[1].label, "red");
  EXPECT_EQ(settled[2].label, plate);
}

TEST_F(Events, ATrackTakesTheTextOfAnObjectFoundInIt) {
  ResultStream tracker("cltrack");
  EventReader reader;
  for (const char* reading : {"AB12", "A812", "AB12"}) {
    const int car = tracker.pass({vehicle(500)}).at(0).region_id;
    const auto frame = adopt(gst_buffer_copy(tracker.last.get()));
    attach_objects(frame.get(), kResultPicture,
                   std::array{Object{.box = {490, 200, 510, 210},
                                     .label = "plate",
                                     .parent_id = car,
                                     .findings = {{{.name = "text", .label = reading}}}}});
    reader.read(frame.get(), kResultPicture);
  }
  tracker.push(gst_event_new_eos());
  EXPECT_EQ(reader.finish().at(0).attributes.at(0).label, "AB12");
}

TEST_F(Events, CsvKeepsTextAsText) {
  const DecimalComma locale;
  const std::vector<std::pair<std::string, std::string>> cells{
      {"AB123", "AB123"},      {"42", "42"},
      {"=1+1", "'=1+1"},       {"@x", "'@x"},
      {"-5", "'-5"},           {"007", "'007"},
      {"12E345", "'12E345"},   {"1-2", "'1-2"},
      {"MAR1", "'MAR1"},       {"1234567890123456", "'1234567890123456"},
      {"\t=x", "\"' =x\""},    {"a,\"b\"\nc", R"("a,""b"" c")"},
      {"京A12345", "京A12345"}};
  EventStream stream("cltrack" + publisher("format=csv source=north"));
  std::vector<Object> cars;
  for (const auto& [text, cell] : cells) {
    cars.push_back(vehicle(40 + 70.0F * cars.size()));
    cars.back().findings.attributes = {{.name = "plate", .label = text}};
  }
  stream.repeat(6, cars);
  stream.end();
  const auto rows = lines();
  ASSERT_THAT(rows, SizeIs(cells.size() + 1));
  EXPECT_THAT(rows[0], StartsWith("\xEF\xBB\xBFsource,"));
  EXPECT_EQ(rows[1], "north,,track,,1,car,0.000,0.500,0.500,,,,AB123,plate=AB123");
  for (size_t i = 0; i < cells.size(); ++i)
    EXPECT_THAT(rows[i + 1], HasSubstr(",,," + cells[i].second + ","));
}

TEST_F(Events, CsvOfTotalsHasEachPeriodAndOneHeader) {
  for (int run = 0; run < 2; ++run) {
    EventStream stream(kCounter + publisher("format=csv period=10 append=true"));
    park(stream);
    stream.end();
  }
  const auto rows = lines();
  ASSERT_THAT(rows, SizeIs(9));
  EXPECT_THAT(std::vector(rows.begin() + 1, rows.begin() + 5),
              ElementsAre(",,0.000,10.000,bay,car,1,1,,", ",,0.000,10.000,gate,car,,,1,0",
                          ",,10.000,14.100,bay,car,0,1,,", ",,10.000,14.100,gate,car,,,0,0"));
}

TEST_F(Events, MotRowsCountFramesFromOne) {
  EventStream stream("cltrack" + publisher("format=mot"));
  stream.pass({vehicle(500), vehicle(100, 200, "car", 0.2F)});
  EXPECT_THAT(lines(), ElementsAre("1,1,470.00,180.00,60.00,40.00,0.8000,-1,-1,-1"));
}

TEST_F(Events, CocoResultsAreOneArrayWithTheDataSetsNumbers) {
  EventStream stream("identity" + publisher("format=coco"), 10, {4, 3});
  const Mask mask{{1, 1, 3, 3},
                  {2, 2},
                  std::make_shared<std::vector<uint8_t>>(std::vector<uint8_t>{1, 0, 1, 1})};
  stream.pass({});
  stream.repeat(
      2, {{.box = {1, 1, 3, 3}, .label = "dog", .label_id = 16, .confidence = 0.5F, .mask = mask}});
  stream.end();
  const Json results = Json::parse(read_text(folder / "out"));
  ASSERT_THAT(results, SizeIs(2));
  // The runs are 4, 2, 2, 1 and 3.
  EXPECT_EQ(results[0], Json::parse(R"({"image_id":1,"category_id":18,"bbox":[1,1,2,2],"score":0.5,
                                        "segmentation":{"size":[3,4],"counts":"422O1"}})"));
}

TEST_F(Events, AFormatThatCannotWorkIsRefused) {
  folder.write("out", "{\"frame\":0}\n");
  for (const auto& [properties, cause] : std::vector<std::pair<std::string, std::string>>{
           {"format=csv", "other than results in this format"},
           {"period=60", "format=csv"},
           {"format=coco append=true", "cannot be continued"},
           {"format=mot frames=events", "every frame"},
           {"format=csv method=mqtt", "A broker gets JSON"}}) {
    EXPECT_THAT(
        Harness("clpublish file-path=" + folder / "out" + " " + properties).messages().errors,
        ElementsAre(HasSubstr(cause)));
  }
  ResultStream untracked("clpublish format=csv file-path=" + folder / "new");
  EXPECT_EQ(untracked.push(result_frame(0)), GST_FLOW_ERROR);
  EXPECT_THAT(untracked.messages().errors, ElementsAre(EndsWith("before clpublish.")));
}

}  // namespace
}  // namespace clnn::gst::test
