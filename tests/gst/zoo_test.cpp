// Real files of many makers, with no property set, against ONNX Runtime's results.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/gst/rig/files.h"
#include "tests/gst/rig/harness.h"
#include "tests/support/shared_data.h"

namespace clnn::gst::test {
namespace {

using Json = nlohmann::json;

class Zoo : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    SHARED_FILE_OR_SKIP(file, fmt::format("zoo/expected/{}.json", GetParam()));
    expected = Json::parse(read_text(file)).at("results").at(0);
  }

  // The JSON line of the first picture, which in a video is the first frame.
  Json run(const char* element) {
    const std::string picture = expected.at("picture");
    const Json& roi = expected.at("roi");
    Pipeline pipeline(fmt::format(
        R"(clfilesrc location="{0}/{1}" ! identity eos-after=2 ! {2} model="{0}/zoo/models/{3}.onnx" {4} )"
        "! clpublish file-path={5} ! fakesink name=sink",
        clnn::test::shared_data().string(), picture.substr(0, picture.find('#')), element,
        GetParam(), roi.is_null() ? "" : fmt::format("roi=\"{}\"", roi.dump()),
        folder / "out.jsonl"));
    pipeline.run();
    EXPECT_THAT(pipeline.messages.errors, testing::IsEmpty());
    objects = pipeline.frames.at(0).objects;
    const std::string lines = read_text(folder / "out.jsonl");
    return Json::parse(lines.substr(0, lines.find('\n')));
  }

  static void expect_keypoints(const Object& object, const Json& wanted) {
    if (!wanted.contains("keypoints")) return;
    ASSERT_EQ(object.keypoints.size(), wanted["keypoints"].size());
    EXPECT_NEAR(object.keypoints.back().at.x, wanted["keypoints"].back()[0], 1.5);
    EXPECT_NEAR(object.keypoints.back().at.y, wanted["keypoints"].back()[1], 1.5);
  }

  void expect_detections() {
    run("cldetect");
    size_t found = 0;
    for (const Json& wanted : expected["detections"]) {
      const Json& edges = wanted["box"];
      const auto same = std::ranges::find_if(objects, [&](const Object& object) {
        return intersection_over_union(object.box, {edges[0], edges[1], edges[2], edges[3]}) >=
               0.8F;
      });
      if (same == objects.end()) continue;
      ++found;
      expect_keypoints(*same, wanted);
    }
    EXPECT_GE(10 * found, 9 * expected["detections"].size());
    EXPECT_LE(objects.size(), found + 2);
  }

  ScratchFolder folder;
  Json expected;
  std::vector<Object> objects;
};

TEST_P(Zoo, IsRightWithNoProperty) {
  if (expected.contains("detections")) return expect_detections();
  if (expected.contains("fractions")) {
    const Json line = run("clsegment");
    for (const Json& each : line.at("segmentations").at(0).at("classes"))
      EXPECT_NEAR(each["fraction"], expected["fractions"].at(each["label"]), 0.01);
    return;
  }
  const Json said = run("clclassify").at("objects").at(0);
  if (expected.contains("keypoints")) return expect_keypoints(objects.at(0), expected);
  if (expected.contains("label")) {
    EXPECT_THAT(said.dump(), testing::HasSubstr(R"("label":)" + expected["label"].dump()));
    return;
  }
  // Ways of converting this small face from YUV differ by more than a degree among themselves.
  for (const auto& [name, value] : expected.at("values").items())
    EXPECT_NEAR(said.at(name).at("value"), value, 2);
}

INSTANTIATE_TEST_SUITE_P(All, Zoo,
                         testing::Values("blazeface_front", "centerface", "face_mesh", "fsanet_1x1",
                                         "meet_segmentation", "ppocr_angle_cls",
                                         "retinaface_openseeface", "ssrnet_age",
                                         "ultraface_slim_nopost", "yolov5n_05_face",
                                         "yunet_2021_120x160"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace clnn::gst::test
