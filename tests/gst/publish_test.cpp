#include <gmock/gmock.h>
#include <unistd.h>

#include "tests/gst/rig/decimal_comma.h"
#include "tests/gst/rig/files.h"
#include "tests/gst/rig/harness.h"

namespace clnn::gst::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* caps = "video/x-raw,format=NV12,width=1000,height=500";

Ref<GstBuffer> frame(GstClockTime pts, const std::vector<Object>& objects = {}) {
  auto buffer = adopt(gst_buffer_new());
  GST_BUFFER_PTS(buffer.get()) = pts;
  attach_objects(buffer.get(), {1000, 500}, objects);
  return buffer;
}

class Publish : public testing::Test {
 protected:
  std::string published(const std::vector<Ref<GstBuffer>>& frames,
                        const std::string& properties = "") const {
    Harness harness("clpublish file-path=" + path + " " + properties);
    harness.set_caps(caps);
    for (const Ref<GstBuffer>& each : frames) {
      EXPECT_EQ(harness.push(each), GST_FLOW_OK);
      EXPECT_EQ(harness.pull().get(), each.get());
    }
    return read_text(path);  // While the element plays: nothing may wait in a buffer.
  }

  ScratchFolder folder;
  std::string path = folder.write("out.jsonl", "from an earlier run\n");
};

TEST_F(Publish, WritesALineForEveryFrameInAnyLocale) {
  const DecimalComma locale;
  const Object person{.box = {643, 239.5F, 683.6F, 323},
                      .label = "person",
                      .label_id = 0,
                      .confidence = 0.856F,
                      .track_id = 1};
  EXPECT_EQ(published({frame(0, {person}), frame(40'000'000), frame(GST_CLOCK_TIME_NONE)}),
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
  EXPECT_THAT(published({frame(0, objects)}),
              AllOf(HasSubstr("\"label\":\"a \\\"b\\\" c\\\\d\\n{} \u884C\""),
                    HasSubstr(R"(}}},{"x":0,"y":0,"w":9,"h":9,"region_id":1,"detection":{"bou)")));
}

TEST_F(Publish, AddsSourceAndTags) {
  const DecimalComma locale;
  EXPECT_THAT(published({frame(0)}, R"(source="gate \"A\"" tags="{\"height\":   2.5}")"),
              HasSubstr(R"("source":"gate \"A\"","tags":{"height":2.5},)"));
}

TEST_F(Publish, GivesStreamTimeAndTheSizeOfEachFrame) {
  Harness harness("clpublish file-path=" + path);
  harness.set_caps(caps);
  harness.set_caps("video/x-raw(memory:VAMemory),format=NV12,width=64,height=48");
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.start = 1000;
  segment.time = 50;
  harness.push(gst_event_new_segment(&segment));
  harness.push(frame(1007));
  EXPECT_THAT(read_text(path),
              HasSubstr(R"("timestamp":57,"resolution":{"width":64,"height":48})"));
}

TEST_F(Publish, UsesStandardOutputByDefault) {
  testing::internal::CaptureStdout();
  Harness harness("clpublish");
  harness.set_caps(caps);
  harness.push(frame(0));
  EXPECT_THAT(testing::internal::GetCapturedStdout(), testing::StartsWith(R"({"frame":0,)"));
}

TEST_F(Publish, RefusesTagsThatAreNotJsonAndLeavesTheFile) {
  Harness harness("clpublish tags=north file-path=" + path);
  EXPECT_FALSE(harness.started());
  EXPECT_THAT(harness.messages().errors, ElementsAre(HasSubstr("tags must be JSON")));
  EXPECT_EQ(read_text(path), "from an earlier run\n");
}

TEST_F(Publish, NamesAFileThatCannotBeMade) {
  Harness harness("clpublish file-path=" + folder / "no/such.jsonl");
  EXPECT_FALSE(harness.started());
  EXPECT_THAT(harness.messages().errors, ElementsAre(HasSubstr("no/such.jsonl")));
}

TEST_F(Publish, ReportsAFullDisk) {
  Harness harness("clpublish file-path=/dev/full");
  harness.set_caps(caps);
  EXPECT_EQ(harness.push(frame(0)), GST_FLOW_ERROR);
  EXPECT_THAT(harness.messages().errors, ElementsAre(HasSubstr("No space left")));
}

TEST_F(Publish, ReportsAClosedPipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  Harness harness("clpublish file-path=/dev/fd/" + std::to_string(ends[1]));
  harness.set_caps(caps);
  for (const int end : ends) close(end);
  EXPECT_EQ(harness.push(frame(0)), GST_FLOW_ERROR);
  EXPECT_THAT(harness.messages().errors, ElementsAre(HasSubstr("Broken pipe")));
}

}  // namespace
}  // namespace clnn::gst::test
