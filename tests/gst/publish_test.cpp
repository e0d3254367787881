#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <future>
#include <list>
#include <nlohmann/json.hpp>
#include <thread>

#include "engine/base/file_descriptor.h"
#include "tests/gst/rig/decimal_comma.h"
#include "tests/gst/rig/files.h"
#include "tests/gst/rig/result_frames.h"

namespace clnn::gst::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Json = nlohmann::json;

const std::string kEarlierRun = R"({"frame":0,"objects":[]})"
                                "\n";

class Publish : public testing::Test {
 protected:
  std::string published(const std::vector<Ref<GstBuffer>>& frames,
                        const std::string& properties = "") const {
    Harness harness("clpublish file-path=" + path + " " + properties);
    g_object_set(harness.element(), "add-system-timestamp", with_wall_clock, nullptr);
    harness.set_caps(kResultCaps);
    for (const Ref<GstBuffer>& each : frames) {
      EXPECT_EQ(harness.push(each), GST_FLOW_OK);
      EXPECT_EQ(harness.pull().get(), each.get());
    }
    return read_text(path);  // While the element plays: nothing may wait in a buffer.
  }

  gboolean with_wall_clock = FALSE;
  ScratchFolder folder;
  std::string path = folder.write("out.jsonl", kEarlierRun);
};

TEST_F(Publish, WritesALineForEveryFrameInAnyLocale) {
  const DecimalComma locale;
  const Object person{.box = {643, 239.5F, 683.6F, 323},
                      .label = "person",
                      .label_id = 0,
                      .confidence = 0.856F,
                      .track_id = 1};
  EXPECT_EQ(published({result_frame(0, {person}), result_frame(40'000'000),
                       result_frame(GST_CLOCK_TIME_NONE)}),
            R"({"frame":0,"timestamp":0,"resolution":{"width":1000,"height":500},"objects":[)"
            R"({"x":643,"y":240,"w":41,"h":83,"region_id":0,"roi_type":"person","id":1,)"
            R"("detection":{"label":"person","label_id":0,"confidence":0.856,"bounding_box":)"
            R"({"x_min":0.643,"y_min":0.479,"x_max":0.6836,"y_max":0.646}}}]})"
            "\n"
            R"({"frame":1,"timestamp":40000000,"resolution":{"width":1000,"height":500},)"
            R"("objects":[]})"
            "\n"
            R"({"frame":2,"resolution":{"width":1000,"height":500},"objects":[]})"
            "\n");
}

TEST_F(Publish, KeepsLabelsAsText) {
  const std::vector<Object> objects{{.box = {0, 0, 9, 9}, .label = "a \"b\" c\\d\n{} \u884C"},
                                    {.box = {0, 0, 9, 9}}};
  EXPECT_THAT(published({result_frame(0, objects)}),
              AllOf(HasSubstr("\"label\":\"a \\\"b\\\" c\\\\d\\n{} \u884C\""),
                    HasSubstr(R"(}}},{"x":0,"y":0,"w":9,"h":9,"region_id":1,"detection":{"bou)")));
}

TEST_F(Publish, AddsSourceAndTags) {
  const DecimalComma locale;
  EXPECT_THAT(published({result_frame(0)}, R"(source="gate \"A\"" tags="{\"height\":   2.5}")"),
              HasSubstr(R"("source":"gate \"A\"","tags":{"height":2.5},)"));
}

TEST_F(Publish, GivesStreamTimeAndTheSizeOfEachFrame) {
  Harness harness("clpublish add-system-timestamp=false file-path=" + path);
  harness.set_caps(kResultCaps);
  harness.set_caps("video/x-raw(memory:VAMemory),format=NV12,width=64,height=48");
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.start = 1000;
  segment.time = 50;
  harness.push(gst_event_new_segment(&segment));
  harness.push(result_frame(1007));
  EXPECT_THAT(read_text(path),
              HasSubstr(R"("timestamp":57,"resolution":{"width":64,"height":48})"));
}

TEST_F(Publish, GivesTheWallClockTimeAndTheCameras) {
  auto stamped = result_frame(0);
  gst_buffer_add_reference_timestamp_meta(stamped.get(),
                                          adopt(gst_caps_from_string("timestamp/x-ntp")).get(),
                                          2'208'988'801 * GST_SECOND, GST_CLOCK_TIME_NONE);
  const int64_t before_ms = g_get_real_time() / 1000;
  with_wall_clock = TRUE;
  const Json line = Json::parse(published({stamped}));
  const Owned<GDateTime, g_date_time_unref> time(
      g_date_time_new_from_iso8601(line["system_timestamp"].get<std::string>().c_str(), nullptr));
  ASSERT_TRUE(time);
  const int64_t time_ms = g_date_time_to_unix(time.get()) * 1000 +
                          (g_date_time_get_microsecond(time.get()) + 500) / 1000;
  EXPECT_GE(time_ms, before_ms);
  EXPECT_LE(time_ms, g_get_real_time() / 1000);
  EXPECT_EQ(line["rtp"]["sender_ntp_unix_timestamp_ns"], GST_SECOND);
}

Mask mask_of(const Box& area, const std::vector<uint8_t>& cells) {
  return {area, {2, 2}, std::make_shared<std::vector<uint8_t>>(cells)};
}

Ref<GstBuffer> frame_with_everything() {
  const Segmentation segmentation{
      "deeplab", mask_of({0, 0, 1000, 500}, {0, 0, 0, 2}),
      std::make_shared<std::vector<std::string>>(std::vector<std::string>{"sky", "sea", "cat"})};
  const RawTensor tensor{"net", "out", "my-id",
                         std::make_shared<HostTensor>(HostTensor::of_reals({1, 2}, {1e-9F, NAN}))};
  const Object object{
      .box = {100, 100, 200, 300},
      .predicted = true,
      .keypoints = {{{150, 150}, 0.5F}, {{125, 300}, 1}},
      .skeleton = std::make_shared<Skeleton>(Skeleton{{"nose", "toe"}, {{0, 1}}}),
      .mask = mask_of({100, 100, 200, 300}, {0, 1, 1, 1}),
      .findings = {.attributes = {{"color", "paint", "red", 3, 0.25F},
                                  {.name = "id", .model = "reid", .embedding = {0.6F, 0.8F}}}},
      .zones = {{"hall"}, {"till", Dwell{1.5, 20}}},
      .crossings = {{"door", -1}}};
  auto buffer = result_frame(
      0, {object},
      {.findings = {{{"scene", "places", "beach", 7, 0.5F}}, {segmentation}, {tensor}},
       .zones = {{.id = "hall", .inside = 1, .entered = 2},
                 {.kind = ZoneState::Kind::tripwire, .id = "door", .forward = 3, .backward = 4}}});
  attach_objects(buffer.get(), kResultPicture,
                 std::vector<Object>{{.box = {110, 110, 150, 150},
                                      .parent_id = 0,
                                      .rotated = RotatedBox{{130, 130}, 40, 10, 0.5F}}});
  return buffer;
}

TEST_F(Publish, WritesEveryKindOfResult) {
  Json line = Json::parse(published({frame_with_everything()}));
  line["objects"][0].erase("detection");
  EXPECT_EQ(line["objects"][0], Json::parse(R"({
      "x":100,"y":100,"w":100,"h":200,"region_id":0,"predicted":true,
      "keypoints":[{"name":"nose","x":150,"y":150,"confidence":0.5},
                   {"name":"toe","x":125,"y":300,"confidence":1}],
      "color":{"label":"red","label_id":3,"confidence":0.25,"model":{"name":"paint"}},
      "attribute:id":{"model":{"name":"reid"}},
      "zone_violations":["hall","till"],
      "tripwire_crossings":[{"tripwire_id":"door","direction":-1}],
      "dwell_times":[{"zone_id":"till","dwell_time_sec":1.5,"first_seen_timestamp_sec":20}]})"));
  EXPECT_EQ(line["objects"][1]["parent_id"], 0);
  EXPECT_EQ(line["objects"][1]["rotated_box"],
            Json::parse(R"({"center_x":130,"center_y":130,"w":40,"h":10,"rotation":0.5})"));
  EXPECT_EQ(line["objects"][2], Json::parse(R"({"x":0,"y":0,"w":1000,"h":500,
      "scene":{"label":"beach","label_id":7,"confidence":0.5,"model":{"name":"places"}}})"));
  line.erase("objects");
  EXPECT_EQ(line, Json::parse(R"({"frame":0,"timestamp":0,"resolution":{"width":1000,"height":500},
      "segmentations":[{"model":{"name":"deeplab"},"classes":[
          {"label":"sky","label_id":0,"area":375000,"fraction":0.75},
          {"label":"cat","label_id":2,"area":125000,"fraction":0.25}]}],
      "zones":[{"zone_id":"hall","inside":1,"entered":2}],
      "tripwires":[{"tripwire_id":"door","forward":3,"backward":4}]})"));
}

TEST_F(Publish, AddsTensorsWhenAsked) {
  const Json line = Json::parse(published({frame_with_everything()}, "add-tensor-data=true"));
  EXPECT_EQ(line["objects"][0]["tensors"], Json::parse(R"([
      {"name":"keypoints","type":"keypoints","precision":"FP32","dims":[2,2],
       "data":[0.5,0.25,0.25,1],"confidence":[0.5,1],
       "point_names":["nose","toe"],"point_connections":[0,1]},
      {"name":"mask","type":"instance_segmentation","precision":"U8","dims":[2,2],"data":[0,1,1,1],
       "bounding_box":{"x_min":0.1,"y_min":0.2,"x_max":0.2,"y_max":0.6}},
      {"name":"id","type":"embedding","precision":"FP32","dims":[2],"model_name":"reid",
       "data":[0.6,0.8]}])"));
  EXPECT_EQ(line["tensors"], Json::parse(R"([
      {"name":"classes","type":"semantic_segmentation","precision":"U8","dims":[2,2],
       "data":[0,0,0,2],"model_name":"deeplab",
       "bounding_box":{"x_min":0,"y_min":0,"x_max":1,"y_max":1}},
      {"name":"my-id","type":"raw","precision":"FP32","dims":[1,2],"model_name":"net",
       "layer_name":"out","data":[1e-9,null]}])"));
}

TEST_F(Publish, MarksSkippedFramesAndCanLeaveOutEmptyOnes) {
  const std::vector frames{result_frame(0, {}, {.skipped = true}),
                           result_frame(1, {{.box = {0, 0, 9, 9}}})};
  EXPECT_THAT(published(frames), HasSubstr(R"("skipped":true,"objects":[]})"));
  EXPECT_EQ(Json::parse(published(frames, "frames=results"))["frame"], 1);
}

TEST_F(Publish, UsesStandardOutputByDefault) {
  testing::internal::CaptureStdout();
  Harness harness("clpublish");
  harness.set_caps(kResultCaps);
  harness.push(result_frame(0));
  EXPECT_THAT(testing::internal::GetCapturedStdout(), testing::StartsWith(R"({"frame":0,)"));
}

TEST_F(Publish, RefusesTagsThatAreNotJsonAndLeavesTheFile) {
  Harness harness("clpublish tags=north file-path=" + path);
  EXPECT_FALSE(harness.started());
  EXPECT_THAT(harness.messages().errors, ElementsAre(HasSubstr("tags must be JSON")));
  EXPECT_EQ(read_text(path), kEarlierRun);
}

class PublishedFile : public Publish {
 protected:
  std::string publisher(const std::string& source, const std::string& more = "") const {
    return fmt::format("clpublish file-path={} source={} {}", path, source, more);
  }

  void run(const std::string& source, const std::string& more = "") const {
    ResultStream(publisher(source, more)).pass({});
  }

  // Of each line, with ? for that of the earlier run.
  static std::string sources(const std::string& file) {
    std::string all;
    std::istringstream lines(read_text(file));
    for (std::string line; std::getline(lines, line);)
      all += Json::parse(line).value("source", "?");
    return all;
  }
};

TEST_F(PublishedFile, HoldsThisRunAndTheEarlierOnesAreNumberedInOrder) {
  run("a");
  run("b");
  EXPECT_EQ(sources(path + ".1"), "?");
  std::filesystem::remove(path + ".1");
  run("c");
  EXPECT_EQ(sources(path + ".2") + sources(path + ".3") + sources(path), "abc");
}

TEST_F(PublishedFile, IsLeftAloneByARunWithNoFrame) {
  ResultStream(publisher("a")).push(gst_event_new_eos());
  EXPECT_EQ(sources(path), "?");
  EXPECT_FALSE(std::filesystem::exists(path + ".1"));
}

TEST_F(PublishedFile, IsEmptyAfterARunThatFoundNothing) {
  ResultStream stream(publisher("a", "frames=results"));
  stream.pass({});
  EXPECT_EQ(sources(path), "?");
  stream.push(gst_event_new_eos());
  EXPECT_EQ(sources(path), "");
  EXPECT_EQ(sources(path + ".1"), "?");
}

TEST_F(PublishedFile, IsRefusedIfItHoldsSomethingElse) {
  for (const std::string& text :
       {std::string("\0\0\0 ftypisom", 12), std::string(R"({"zones":[]})")}) {
    for (const char* mode : {"append=false", "append=true"}) {
      folder.write("out.jsonl", text);
      Harness harness(publisher("a", mode));
      EXPECT_FALSE(harness.started());
      EXPECT_THAT(harness.messages().errors, ElementsAre(HasSubstr("other than results")));
      EXPECT_EQ(read_text(path), text);
    }
  }
}

TEST_F(PublishedFile, IsSharedByStreamsThatOverlap) {
  ResultStream quiet(publisher("q"));
  {
    ResultStream first(publisher("a"));
    first.pass({});
    run("b");
    first.pass({});
  }
  quiet.pass({});
  EXPECT_EQ(sources(path), "abaq");
  EXPECT_EQ(sources(path + ".1"), "?");
}

TEST_F(PublishedFile, IsMovedAsideOnceByStreamsThatBeginTogether) {
  std::list<ResultStream> streams;
  for (int count = 0; count < 8; ++count) streams.emplace_back(publisher("a"));
  {
    std::vector<std::jthread> threads;
    for (ResultStream& stream : streams) threads.emplace_back([&] { stream.pass({}); });
  }
  EXPECT_EQ(sources(path), "aaaaaaaa");
  EXPECT_FALSE(std::filesystem::exists(path + ".2"));
}

TEST_F(PublishedFile, IsContinuedAfterACutLine) {
  const std::string cut = R"({"frame":1,"source":")" + std::string(9000, 'x');
  for (const auto& [before, after] :
       std::vector<std::pair<std::string, std::string>>{{kEarlierRun, "?a"},
                                                        {kEarlierRun + cut, "?a"},
                                                        {R"({"fr)", "a"},
                                                        {R"({"frame":0})", "?a"}}) {
    folder.write("out.jsonl", before);
    run("a", "append=true");
    EXPECT_EQ(sources(path), after);
  }
  EXPECT_EQ(read_text(path + ".cut"), cut + "\n{\"fr\n");
}

TEST_F(PublishedFile, KeepsItsModeAndALinkToIt) {
  namespace fs = std::filesystem;
  const std::string target = std::exchange(path, folder / "latest");
  const fs::perms mode = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_write;
  fs::permissions(target, mode);
  fs::create_symlink("out.jsonl", path);
  run("a");
  EXPECT_TRUE(fs::is_symlink(path));
  EXPECT_EQ(sources(target + ".1") + sources(target), "?a");
  EXPECT_EQ(fs::status(target).permissions(), mode);
}

TEST_F(PublishedFile, IsOnlyAddedToThroughADescriptor) {
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  const std::string target = std::exchange(path, fmt::format("/dev/fd/{}", file.get()));
  run("a");
  EXPECT_EQ(sources(target), "?a");
}

TEST_F(Publish, NamesAFileThatCannotBeMade) {
  Harness harness("clpublish file-path=" + folder / "no/such.jsonl");
  EXPECT_FALSE(harness.started());
  EXPECT_THAT(harness.messages().errors, ElementsAre(HasSubstr("no/such.jsonl")));
}

TEST_F(Publish, ReportsAFullDisk) {
  Harness harness("clpublish file-path=/dev/full");
  harness.set_caps(kResultCaps);
  EXPECT_EQ(harness.push(result_frame(0)), GST_FLOW_ERROR);
  EXPECT_THAT(harness.messages().errors, ElementsAre(HasSubstr("No space left")));
}

TEST_F(Publish, ReportsAFileAtTheSizeLimit) {
  Harness harness("clpublish file-path=" + path);
  harness.set_caps(kResultCaps);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{10, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  const GstFlowReturn flow = harness.push(result_frame(0));
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_EQ(flow, GST_FLOW_ERROR);
  EXPECT_THAT(harness.messages().errors, ElementsAre(HasSubstr("too large")));
}

TEST_F(Publish, LetsAFlushPastAFullPipeAndKeepsItsLinesWhole) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const int room_bytes = fcntl(ends[1], F_GETPIPE_SZ);
  const std::string source(2UL * room_bytes, 'x');
  std::optional<Harness> harness;
  harness.emplace("clpublish file-path=/dev/fd/" + std::to_string(ends[1]) + " source=" + source);
  harness->set_caps(kResultCaps);
  std::jthread stream([&] { harness->push(result_frame(0)); });
  EXPECT_TRUE(eventually([&] {
    int bytes = 0;
    return ioctl(ends[0], FIONREAD, &bytes) == 0 && bytes == room_bytes;
  }));
  harness->push(gst_event_new_flush_start());
  stream.join();
  harness->push(gst_event_new_flush_stop(TRUE));

  auto read = std::async(std::launch::async, read_text, "/dev/fd/" + std::to_string(ends[0]));
  harness->push(gst_event_new_eos());
  harness.reset();
  close(ends[1]);
  EXPECT_EQ(Json::parse(read.get()).at("source"), source);
  close(ends[0]);
}

TEST_F(Publish, ReportsALineThatAStopCuts) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const std::string source(2UL * fcntl(ends[1], F_GETPIPE_SZ), 'x');
  Harness harness("clpublish file-path=/dev/fd/" + std::to_string(ends[1]) + " source=" + source);
  harness.set_caps(kResultCaps);
  std::jthread stream([&] { harness.push(result_frame(0)); });
  EXPECT_TRUE(eventually([&] {
    int bytes = 0;
    return ioctl(ends[0], FIONREAD, &bytes) == 0 && bytes > 0;
  }));
  gst_element_set_state(harness.element(), GST_STATE_READY);
  EXPECT_THAT(harness.messages().errors, ElementsAre(HasSubstr("lost or cut")));
  gst_element_set_state(harness.element(), GST_STATE_PLAYING);
  for (const int end : ends) close(end);
}

TEST_F(Publish, ReportsAClosedPipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  Harness harness("clpublish file-path=/dev/fd/" + std::to_string(ends[1]));
  harness.set_caps(kResultCaps);
  for (const int end : ends) close(end);
  EXPECT_EQ(harness.push(result_frame(0)), GST_FLOW_ERROR);
  EXPECT_THAT(harness.messages().errors, ElementsAre(HasSubstr("Broken pipe")));
}

}  // namespace
}  // namespace clnn::gst::test
