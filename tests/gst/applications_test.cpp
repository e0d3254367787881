// The programs in pipelines/ that read the metadata.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "gst/meta/frame_results.h"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/sample_results.h"
#include "tests/gst/rig/servers.h"
#include "tests/gst/rig/tiny_model.h"

namespace clnn::gst::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// Its command is in this variable.
class Application : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (!std::getenv(GetParam()))
      GTEST_SKIP() << "Meson found nothing to set " << GetParam() << " to";
  }

  int run(const std::string& pipeline) {
    return Process({std::getenv(GetParam()), pipeline}, log).wait();
  }

  ScratchFolder folder;
  std::string log = folder / "log";
};

INSTANTIATE_TEST_SUITE_P(Languages, Application,
                         testing::Values("CLNN_CPP_APPLICATION", "CLNN_PYTHON_APPLICATION"));

TEST_P(Application, PrintsTheResultsAfterScaling) {
  std::ofstream(folder / "zones.json")
      << R"({"zones":[{"id":"all","points":[{"x":0,"y":0},{"x":500,"y":0},{"x":0,"y":500}]}]})";
  const std::string pipeline = fmt::format(
      "videotestsrc num-buffers=2 pattern=smpte100 ! video/x-raw,width=128,height=128"
      " ! cldetect model={} ! cltrack ! clzones config={} ! videoconvertscale"
      " ! video/x-raw,format=RGB,width=384,height=384 ! ",
      tiny_model(), folder / "zones.json");
  Pipeline reference(pipeline + "fakesink name=sink");
  reference.run();
  ASSERT_FALSE(reference.frames.at(1).objects.empty());
  std::string expected;
  for (const Object& object : reference.frames[1].objects) {
    const Rect box = whole_pixels(object.box);
    expected += fmt::format("frame 1: {} at {},{} {}x{}, track {}\n", object.label, box.x, box.y,
                            box.width, box.height, object.track_id.value());
  }
  expected += fmt::format("frame 1: {} in all\n", reference.frames[1].objects.size());

  EXPECT_EQ(run(pipeline + "appsink name=results"), 0);
  EXPECT_THAT(read_text(log), HasSubstr(expected));
}

TEST_P(Application, ReportsAnError) {
  EXPECT_EQ(run("videotestsrc ! cldetect model=absent.onnx ! appsink name=results"), 1);
  EXPECT_THAT(read_text(log), HasSubstr("absent.onnx"));
}

TEST(ResultsMeta, GivesJsonWithOrWithoutTensors) {
  const auto buffer = adopt(gst_buffer_new());
  attach_objects(buffer.get(), {200, 100}, std::vector{sample_person()});
  write_frame_results(buffer.get(), {200, 100}, sample_frame());
  const GstStructure* fields =
      gst_custom_meta_get_structure(gst_buffer_get_custom_meta(buffer.get(), "GstClnnResultsMeta"));
  const auto text = [&](const char* property) {
    char* json = nullptr;
    g_object_get(g_value_get_object(gst_structure_get_value(fields, "results")), property, &json,
                 nullptr);
    return std::string(OwnedString(json).get());
  };
  for (const char* word : {"knee", "Zoë", "harbour", "dwell_time_sec", "backward"}) {
    EXPECT_THAT(text("json"), HasSubstr(word));
  }
  for (const char* word : {"instance_segmentation", "classification-generic-out"}) {
    EXPECT_THAT(text("json"), Not(HasSubstr(word)));
    EXPECT_THAT(text("json-with-tensors"), HasSubstr(word));
  }
}

}  // namespace
}  // namespace clnn::gst::test
