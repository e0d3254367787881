// cldetect on real models, clips and files, against ONNX Runtime's results and COCO's annotations.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "engine/models/labels.h"
#include "tests/gst/rig/files.h"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/reference.h"
#include "tests/gst/rig/route_check.h"
#include "tests/support/shared_data.h"
#include "tools/clnn/accuracy/coco_metric.h"

namespace clnn::gst::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Box box_at(float x, float y, float width, float height) { return {x, y, x + width, y + height}; }

std::string lower_case(const std::string& text) {
  return OwnedString(g_ascii_strdown(text.c_str(), -1)).get();
}

void expect_one_error(const Messages& messages, const json& expected) {
  ASSERT_EQ(messages.errors.size(), 1U) << testing::PrintToString(messages.errors);
  for (const json& words : expected.at("message_has_one_of_each")) {
    EXPECT_TRUE(std::any_of(words.begin(), words.end(),
                            [&](const json& word) {
                              return lower_case(messages.errors[0]).find(lower_case(word)) !=
                                     std::string::npos;
                            }))
        << words << " is not in: " << messages.errors[0];
  }
}

class Reference : public testing::Test {
 protected:
  void SetUp() override { SHARED_FILE_OR_SKIP(model, "models/yolox_nano.onnx"); }

  static std::string path(const std::string& name) { return clnn::test::shared_data() / name; }
  static json read_json(const std::string& name) { return json::parse(read_text(path(name))); }

  static std::string yolox(const std::string& properties) {
    return fmt::format(R"(cldetect name=d model="{}" {})", path("models/yolox_nano.onnx"),
                       properties);
  }

  // In software, which the references were made with.
  static std::string decode(const std::string& name) {
    return fmt::format(R"(filesrc location="{}" ! decodebin force-sw-decoders=true)", path(name));
  }

  // The model is built once for all the pipelines that run while this lives.
  static std::unique_ptr<Harness> keep_yolox_open() {
    auto harness = std::make_unique<Harness>(yolox(""));
    harness->set_caps(video_caps("I420", {64, 64}));
    return harness;
  }

  // The picture for which the tiny model's results are listed.
  static std::string orange_frame() {
    return "videotestsrc num-buffers=1 pattern=solid-color foreground-color=0xffff8040 ! "
           "video/x-raw,format=RGB,width=64,height=64";
  }

  void expect_video(const std::string& name, const json& expected) const;

  ScratchFolder folder;
};

TEST_F(Reference, TheMainPipelineFindsThePeopleOfPets09) {
  Pipeline pipeline(fmt::format("{} ! {} ! cloverlay ! clpublish file-path={} ! fakesink name=sink",
                                decode("media/pets09_s2l1.mp4"), yolox(kPetsSettings),
                                folder / "out.jsonl"));
  pipeline.run();
  ASSERT_THAT(pipeline.messages.errors, IsEmpty());
  expect_pets_reference(pipeline.frames, path("expected/yolox_nano.pets09_s2l1.json"));

  std::ifstream lines(folder / "out.jsonl");
  size_t number = 0;
  for (std::string line; std::getline(lines, line); ++number) {
    const json frame = json::parse(line);
    ASSERT_EQ(frame.at("frame"), number);
    ASSERT_EQ(frame.at("objects").size(), pipeline.frames.at(number).objects.size());
  }
  EXPECT_EQ(number, pipeline.frames.size());
}

TEST_F(Reference, NvidiasDecoderFeedsTheDetectorWithNoCopy) {
  if (!CLNN_HAS_CUDA || !GST_CHECK_VERSION(1, 24, 0) ||
      !adopt(gst_element_factory_find("nvh264dec"))) {
    GTEST_SKIP() << "It needs nvh264dec, GStreamer 1.24 and a build with CUDA";
  }
  const std::vector<std::array<std::string, 3>> cases{
      {"qtdemux ! h264parse ! nvh264dec", "require", "opaque-fd"},
      {"decodebin", "require", "opaque-fd"},
      {"qtdemux ! h264parse ! nvh264dec", "off", "host-copy"}};
  for (const auto& [decoder, policy, route] : cases) {
    SCOPED_TRACE(decoder + " with zero-copy=" + policy);
    Pipeline pipeline(
        fmt::format(R"(filesrc location="{}" ! {} ! {} zero-copy={} ! fakesink name=sink)",
                    path("media/pets09_s2l1.mp4"), decoder, yolox(kPetsSettings), policy));
    pipeline.run();
    EXPECT_THAT(pipeline.messages.errors, IsEmpty());
    expect_pets_reference(pipeline.frames, path("expected/yolox_nano.pets09_s2l1.json"));
    expect_route(pipeline, "d", route);
  }
}

TEST_F(Reference, CocoPrecisionIsThatOfOnnxRuntime) {
  const json coco = read_json("truth/coco_instances.json");
  std::map<int, int> class_of_category;
  for (const json& category : coco.at("categories")) {
    class_of_category.emplace(category.at("id"), class_of_category.size());
  }
  std::vector<tool::CocoBox> truth;
  for (const json& each : coco.at("annotations")) {
    const json& box = each.at("bbox");
    truth.push_back({.picture = each.at("image_id"),
                     .class_index = class_of_category.at(each.at("category_id")),
                     .box = box_at(box[0], box[1], box[2], box[3]),
                     .crowd = each.at("iscrowd") != 0});
  }

  const json reference = read_json("expected/coco_map.json");
  const auto model = keep_yolox_open();
  std::vector<tool::CocoBox> detections;
  for (const json& image : coco.at("images")) {
    Pipeline pipeline(fmt::format(
        "{} ! {} ! fakesink name=sink",
        decode("media/coco/" + image.at("file_name").get<std::string>()),
        yolox(fmt::format("iou-threshold=0.45 threshold={}", reference.at("threshold").dump()))));
    pipeline.run();
    ASSERT_EQ(pipeline.frames.size(), 1U) << testing::PrintToString(pipeline.messages.errors);
    std::vector<Object>& objects = pipeline.frames[0].objects;
    objects.resize(std::min<size_t>(objects.size(), reference.at("max_detections")));
    for (const Object& object : objects) {
      detections.push_back({image.at("id"), *object.label_id, object.box, *object.confidence});
    }
  }
  const json& expected = reference.at("results").at(0);
  ASSERT_EQ(expected.at("model"), "yolox_nano");
  const double measured = tool::mean_of(tool::average_precisions(truth, detections)).mean;
  std::printf("mAP %.4f; ONNX Runtime's is %.4f\n", measured, expected.at("mAP").get<double>());
  EXPECT_NEAR(measured, expected.at("mAP"), 0.01);
}

void Reference::expect_video(const std::string& name, const json& expected) const {
  const std::string dump = folder / name;
  // The decodebin of GStreamer 1.22 now and then swallows a demuxer's error, and waits for ever.
  const std::string source = expected.at("ends") == "eos"
                                 ? decode("inputs/video/" + name)
                                 : fmt::format(R"(filesrc location="{}" ! qtdemux ! avdec_h264)",
                                               path("inputs/video/" + name));
  Pipeline pipeline(fmt::format("{} ! {} ! fakesink name=sink", source,
                                yolox("threshold=0.4 iou-threshold=0.45 dump-input=" + dump)));
  pipeline.run();
  EXPECT_EQ(pipeline.messages.errors.empty(), expected.at("ends") == "eos")
      << testing::PrintToString(pipeline.messages.errors);
  ASSERT_EQ(pipeline.frames.size(), expected.at("frames"));

  for (const json& check : expected.at("checks")) {
    const int number = check.at("frame");
    const Pipeline::Output& frame = pipeline.frames.at(number);
    EXPECT_EQ(frame.size, (Size{check.at("width"), check.at("height")}));
    EXPECT_LE(frame.objects.size(), check.at("max_objects"));
    for (const json& object : check.at("objects")) {
      const Box box = box_at(object.at("x"), object.at("y"), object.at("w"), object.at("h"));
      EXPECT_TRUE(std::ranges::any_of(frame.objects,
                                      [&](const Object& ours) {
                                        return ours.label ==
                                                   object.at("label").get<std::string>() &&
                                               intersection_over_union(ours.box, box) >= 0.8;
                                      }))
          << "frame " << number << " lacks " << object;
    }
    if (!check.contains("colours")) continue;
    // The qtdemux of GStreamer 1.22 calls a full-range MP4 file limited, which nothing can undo.
    if (frame.colorimetry == "bt709" &&
        expected.at("caps").get<std::string>().find("colorimetry=1:") != std::string::npos)
      continue;
    // These pictures are upright and wide, so they fill the input's width from its corner.
    const Picture seen = Picture::read_png(fmt::format("{}/d-{:06}.png", dump, number));
    for (const json& patch : check.at("colours")) {
      const auto scaled = [&](int place) { return place * seen.size.width / frame.size.width; };
      EXPECT_LE(distance(seen.at(scaled(patch.at("x")), scaled(patch.at("y"))), patch.at("rgb")), 6)
          << patch;
    }
  }
}

TEST_F(Reference, AwkwardVideosGiveTheirResults) {
  const auto model = keep_yolox_open();
  const json videos = read_json("inputs/video/expected.json");
  for (const auto& [name, expected] : videos.items()) {
    SCOPED_TRACE(name);
    expect_video(name, expected);
  }
}

TEST_F(Reference, ModelFilesRunOrGiveOneErrorWithTheCause) {
  const json models = read_json("inputs/models/expected.json");
  for (const auto& [name, expected] : models.items()) {
    SCOPED_TRACE(name);
    // Under its own name, a file's path would give the cause away.
    const std::string original = path("inputs/models/" + name);
    const bool runs = expected.at("outcome") == "runs";
    const std::string model = runs ? original : folder.write("m.onnx", read_text(original));
    Pipeline pipeline(
        fmt::format(R"({} ! cldetect model="{}" ! fakesink name=sink)", orange_frame(), model));
    pipeline.run();
    if (!runs) {
      expect_one_error(pipeline.messages, expected);
      EXPECT_THAT(pipeline.messages.errors, ElementsAre(HasSubstr("m.onnx")));
      continue;
    }
    ASSERT_THAT(pipeline.messages.errors, IsEmpty());
    const std::vector<Object>& objects = pipeline.frames.at(0).objects;
    ASSERT_EQ(objects.size(), expected.at("rows").size());
    for (size_t i = 0; i < objects.size(); ++i) {
      const json& row = expected.at("rows")[i];
      const std::array<int, 4> box = row.at("cx_cy_w_h");
      EXPECT_EQ(objects[i].label_id, row.at("label_id").get<int>());
      EXPECT_NEAR(objects[i].confidence.value(), row.at("score"), 0.01);
      EXPECT_EQ(whole_pixels(objects[i].box),
                (Rect{box[0] - box[2] / 2, box[1] - box[3] / 2, box[2], box[3]}));
    }
  }
}

TEST_F(Reference, AModelOfAnySizeFindsTheSameWhateverCameBefore) {
  const auto photo = [&](const char* size) {
    return fmt::format(R"(filesrc location="{}" ! jpegdec ! videoscale ! video/x-raw,{} ! all. )",
                       path("media/coco/000000005001.jpg"), size);
  };
  const char* small = "width=96,height=72";
  const char* large = "width=320,height=240";
  Pipeline pipeline(fmt::format(
      R"({}{}{}{} concat name=all ! cldetect model="{}" ! fakesink name=sink)", photo(small),
      photo(large), photo(small), photo(large), path("models/yunet_n_dynamic.onnx")));
  pipeline.run();
  ASSERT_EQ(pipeline.frames.size(), 4U);
  EXPECT_GE(pipeline.frames[1].objects.size(), 8U);
  EXPECT_LT(pipeline.frames[0].objects.size(), pipeline.frames[1].objects.size());
  EXPECT_EQ(pipeline.frames[2].objects.size(), pipeline.frames[0].objects.size());
  EXPECT_EQ(pipeline.frames[3].objects.size(), pipeline.frames[1].objects.size());
}

TEST_F(Reference, LabelFilesReachTheJsonExactlyOrGiveTheCause) {
  const json files = read_json("inputs/labels/expected.json");
  for (const auto& [name, expected] : files.items()) {
    SCOPED_TRACE(name);
    const std::string labels = folder.write("names.txt", read_text(path("inputs/labels/" + name)));
    Pipeline pipeline(fmt::format(
        R"({} ! cldetect model="{}" labels-file={} ! cloverlay ! clpublish file-path={} ! )"
        "fakesink name=sink",
        orange_frame(), path("inputs/models/tiny.onnx"), labels, folder / "out.jsonl"));
    pipeline.run();
    if (expected.at("outcome") == "error") {
      expect_one_error(pipeline.messages, expected);
      continue;
    }
    EXPECT_EQ(read_labels_file(labels).size(), expected.at("count"));
    if (expected.at("count") != 80) {
      EXPECT_THAT(pipeline.messages.errors,
                  ElementsAre(AllOf(HasSubstr(" 3 "), HasSubstr(" 80 "))));
      continue;
    }
    EXPECT_THAT(pipeline.messages.warnings, IsEmpty());
    const json objects = json::parse(read_text(folder / "out.jsonl")).at("objects");
    EXPECT_EQ(objects.size(), 3U);
    for (const json& object : objects) {
      const json& detection = object.at("detection");
      EXPECT_EQ(detection.at("label"), expected.at("labels").at(detection.at("label_id").dump()));
    }
  }
}

}  // namespace
}  // namespace clnn::gst::test
