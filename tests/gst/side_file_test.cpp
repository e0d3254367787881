// Upstream's .modelinfo files and tensor decoders.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "gst/meta/frame_results.h"
#include "tests/gst/rig/color_model.h"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/tiny_model.h"

namespace clnn::gst::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pointwise;

class SideFiles : public testing::Test {
 protected:
  void describe(const std::string& name, const std::string& text) const {
    std::ofstream(folder / name, std::ios::binary) << text;
  }

  // The model's output is the mean of its input.
  RawTensor output_for_orange(const std::string& properties = "") const {
    Harness harness("clinfer model=" + model + " " + properties);
    const std::string caps = video_caps("RGB", {16, 16});
    harness.set_caps(caps);
    harness.push(to_buffer(Picture({16, 16}, {255, 51, 0}), caps));
    return read_frame_results(harness.pull().get(), {16, 16}).findings.tensors.at(0);
  }

  ScratchFolder folder;
  std::string model = save_color_model(folder / "colors.onnx");
};

TEST_F(SideFiles, GiveRangesAndIdsAndYieldToProperties) {
  describe("colors.modelinfo",
           "\xEF\xBB\xBF[modelinfo]\r\nversion=1.0\r\ngroup-id=mine\r\n\r\n[picture]\r\ndir="
           "input\r\ndims=1,3,16,16\r\n"
           "ranges=-1.0,1.0; 0,2.5; 7,8 \r\n[output]\r\nid=my-colors\r\ndir=output\r\n\r\n");
  const auto near = [](const std::vector<float>& values) {
    return Pointwise(FloatNear(5e-3F), values);
  };
  const RawTensor output = output_for_orange();
  EXPECT_EQ(output.id, "my-colors");
  EXPECT_THAT(output.value->reals(), near({1, 0.5F, 7}));
  EXPECT_THAT(output_for_orange("color-order=bgr").value->reals(), near({7, 0.5F, 1}));
  EXPECT_THAT(output_for_orange("mean=0 std=51").value->reals(), near({5, 1, 0}));
}

TEST_F(SideFiles, SettleTheFamily) {
  std::filesystem::remove(side_file_path(model));
  describe("colors.onnx.modelinfo", "[modelinfo]\nversion=1.0\ngroup-id=yolo-v8-out\n");
  Harness harness("clclassify model=" + model);
  harness.set_caps(video_caps("RGB", {16, 16}));
  EXPECT_THAT(harness.messages().errors, ElementsAre(HasSubstr("side file calls it yolov8")));

  Harness overruled("clclassify preset=classifier model=" + model);
  overruled.set_caps(video_caps("RGB", {16, 16}));
  EXPECT_THAT(overruled.messages().errors, IsEmpty());
}

TEST_F(SideFiles, ADamagedOneIsNamed) {
  const std::string head = "[modelinfo]\nversion=1.0\n[picture]\ndir=input\n";
  for (const auto& [text, cause] :
       {std::pair(head + "ranges=PLACEHOLDER-RANGES-REQUIRED\n", "PLACEHOLDER"),
        {head + "ranges=0,1,2\n", "pair"},
        {head + "ranges=1,1\n", "differ"},
        {"[modelinfo]\nversion=2.0\n", "2.0"},
        {"\xFF\xFE[", "UTF-8"},
        {"<html>", "html"}}) {
    describe("colors.modelinfo", text);
    EXPECT_THAT(Harness("clinfer model=" + model).messages().errors,
                ElementsAre(AllOf(HasSubstr("colors.modelinfo"), HasSubstr(cause))));
  }
}

TEST(UpstreamDecoder, ReadsTheTensorsOfClinfer) {
  if (!adopt(gst_element_factory_find("yolov8tensordec")))
    GTEST_SKIP() << "It needs yolov8tensordec, of GStreamer 1.28";
  const ScratchFolder folder;
  std::ofstream labels(folder / "labels.txt");
  for (int i = 0; i < 80; ++i) labels << "class" << i << std::endl;
  Pipeline pipeline(
      fmt::format("videotestsrc num-buffers=2 pattern=blue ! "
                  "video/x-raw,format=RGB,width=128,height=128 ! clinfer model={} ! "
                  "yolov8tensordec label-file={} max-detections=300 ! fakesink name=sink",
                  tiny_model(), folder / "labels.txt"));
  pipeline.run();
  ASSERT_THAT(pipeline.messages.errors, IsEmpty());
  ASSERT_EQ(pipeline.frames.size(), 2U);
  EXPECT_EQ(pipeline.frames[1].objects.size(), 256U);
  EXPECT_EQ(pipeline.frames[1].objects.at(0).label, "class2");
}

}  // namespace
}  // namespace clnn::gst::test
