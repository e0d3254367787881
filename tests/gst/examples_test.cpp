// Runs the scripts in pipelines/ as a user would, with real models.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>

#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/servers.h"
#include "tests/support/shared_data.h"

namespace clnn::gst::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using Json = nlohmann::json;

class Examples : public testing::Test {
 protected:
  void SetUp() override {
    SHARED_FILE_OR_SKIP(models, "models");
    if (!std::getenv("CLNN_SOURCE_DIR")) GTEST_SKIP() << "needs the source tree in CLNN_SOURCE_DIR";
  }

  static std::string example(const std::string& name) {
    return std::getenv("CLNN_SOURCE_DIR") + ("/pipelines/" + name);
  }
  static std::string shared(const std::string& path) { return clnn::test::shared_data() / path; }
  static std::string model(const std::string& name) { return shared("models/" + name + ".onnx"); }
  static std::string labels(const std::string& name) {
    return shared("models/labels/" + name + ".txt");
  }
  static std::string photo(const std::string& number) {
    return shared("media/coco/000000" + number + ".jpg");
  }

  // The first frames of a clip, under a name with a space.
  std::string opening(const std::string& clip, int frames) const {
    const std::string path = folder / "first frames.mkv";
    Pipeline(fmt::format(R"(filesrc location="{}" ! decodebin ! identity eos-after={} ! jpegenc)"
                         R"( ! matroskamux ! tee name=t ! filesink location="{}" async=false)"
                         " t. ! fakesink name=sink async=false",
                         shared("media/" + clip), frames + 1, path))
        .run();
    return path;
  }

  // The whole lines of JSON that have been printed.
  std::vector<Json> printed() const {
    std::vector<Json> lines;
    std::istringstream text(read_text(log));
    for (std::string line; std::getline(text, line) && !text.eof();) {
      // gst-launch-1.0's messages share the log.
      if (line.starts_with('{')) lines.push_back(Json::parse(line));
    }
    return lines;
  }

  std::vector<Json> run(std::vector<std::string> command) const {
    command[0] = example(command[0]);
    if (Process(command, log).wait() != 0) fail("{} failed: {}", command[0], read_text(log));
    return printed();
  }

  static std::set<std::string> values(const Json& list, const std::string& pointer) {
    std::set<std::string> all;
    for (const Json& each : list) all.insert(each.value(Json::json_pointer(pointer), ""));
    return all;
  }

  ScratchFolder folder;
  std::string log = folder / "log";
};

TEST_F(Examples, DetectFile) {
  run({"detect-file", model("yolox_nano"), photo("565778"), folder / "out.jsonl", "fakesink"});
  EXPECT_THAT(read_text(folder / "out.jsonl"), HasSubstr(R"("roi_type":"train")"));
}

// In the ground truth's first 70 frames, two people cross the line, one each way.
TEST_F(Examples, CountPeople) {
  const auto events = run({"count-people", model("yolox_nano"), opening("pets09_s2l1.mp4", 70),
                           example("door.json"), "fakesink"});
  ASSERT_FALSE(events.empty());
  EXPECT_EQ(events.back()["tripwires"][0],
            Json::parse(R"({"tripwire_id":"door","forward":1,"backward":1,
                            "classes":{"person":{"forward":1,"backward":1}}})"));
}

TEST_F(Examples, RecordEvents) {
  run({"record-events", model("yolox_nano"), opening("pets09_s2l1.mp4", 40), example("door.json"),
       folder / "evidence"});
  EXPECT_THAT(read_text(log), HasSubstr(",crossing,door,"));
  std::set<std::string> kinds;
  for (const auto& file : std::filesystem::directory_iterator(folder / "evidence")) {
    kinds.insert(file.path().extension());
  }
  EXPECT_THAT(kinds, ElementsAre(".jpg", ".json", ".mkv"));
}

TEST_F(Examples, SendEvents) {
  PROGRAM_OR_SKIP("mosquitto");
  Mosquitto broker;
  broker.configure("allow_anonymous true\nlog_type all");
  broker.start();
  run({"send-events", model("yolox_nano"), opening("pets09_s2l1.mp4", 3), example("door.json"),
       broker.address(), "mqtt-client-id=gate"});
  broker.stop(SIGTERM);
  EXPECT_THAT(read_text(broker.folder / "log"),
              HasSubstr("PUBLISH from gate (d0, q1, r0, m1, 'events'"));
}

TEST_F(Examples, ReadText) {
  const auto frames = run({"read-text", model("ppocr_v3_det"), model("ppocr_v2_rec_en"),
                           labels("ppocr_en"), shared("media/text/scenetext01.jpg")});
  EXPECT_THAT(values(frames.at(0)["objects"], "/text/label"), Contains("PARKING"));
}

TEST_F(Examples, BlurFaces) {
  const auto faces_in = [&](const std::string& video) {
    return run({"many-streams", model("yunet_n_dynamic"), video}).at(0)["objects"];
  };
  const std::string video = opening("signer.mkv", 3);
  run({"blur-faces", model("yunet_n_dynamic"), video, folder / "blurred.mp4"});
  const double before = faces_in(video).at(0)["detection"]["confidence"];
  for (const Json& face : faces_in(folder / "blurred.mp4")) {
    EXPECT_LT(face["detection"]["confidence"], before - 0.1);
  }
}

TEST_F(Examples, ManyStreams) {
  auto frames = run({"many-streams", model("yolox_nano"), photo("565778"), photo("415748")});
  std::ranges::sort(frames, {}, [](const Json& frame) -> std::string { return frame["source"]; });
  ASSERT_THAT(values(frames, "/source"), ElementsAre("video1", "video2"));
  EXPECT_THAT(values(frames[0]["objects"], "/roi_type"), Contains("train"));
  EXPECT_THAT(values(frames[1]["objects"], "/roi_type"), Contains("elephant"));
}

TEST_F(Examples, RtspCameras) {
  PROGRAM_OR_SKIP("mediamtx");
  Camera late;
  Camera early;
  early.start();
  Process cameras({example("rtsp-cameras"), model("yolox_nano"), late.uri(), early.uri()}, log);
  const auto frames_of = [&](const std::string& source) {
    return std::ranges::count_if(printed(),
                                 [&](const Json& line) { return line["source"] == source; });
  };
  ASSERT_TRUE(eventually([&] { return frames_of("camera2") > 10; })) << read_text(log);
  early.stop();
  late.start();
  ASSERT_TRUE(eventually([&] { return frames_of("camera1") > 10; })) << read_text(log);
  cameras.send(SIGINT);
  EXPECT_EQ(cameras.wait(), 0) << read_text(log);
}

// There is no camera, so this shows only that the pipeline can be built.
TEST_F(Examples, UsbCamera) {
  if (!adopt(gst_element_factory_find("v4l2src"))) GTEST_SKIP() << "needs v4l2src";
  Process camera({example("usb-camera"), model("yolox_nano"), folder / "video0", "fakesink"}, log);
  EXPECT_NE(camera.wait(), 0);
  EXPECT_THAT(read_text(log), HasSubstr("Cannot identify device '" + folder / "video0"));
}

TEST_F(Examples, Classify) {
  const auto frames =
      run({"classify", model("squeezenet_fp16"), photo("565778"), labels("imagenet1000")});
  EXPECT_THAT(values(frames.at(0)["objects"], "/class/label"),
              ElementsAre(HasSubstr("passenger car")));
}

TEST_F(Examples, Segment) {
  const auto frames =
      run({"segment", model("deeplabv3_mnv2_257"), photo("565778"), labels("voc21"), "fakesink"});
  EXPECT_THAT(values(frames.at(0)["segmentations"][0]["classes"], "/label"), Contains("train"));
}

TEST_F(Examples, Pose) {
  const auto frames =
      run({"pose", model("bodypix_mnv1_050"), opening("signer.mkv", 2), "fakesink"});
  const Json nose = frames.at(0)["objects"].at(0)["keypoints"].at(0);
  EXPECT_NEAR(nose["x"], 314, 8);
  EXPECT_NEAR(nose["y"], 95, 8);
}

TEST_F(Examples, RawTensors) {
  const auto frames = run({"raw-tensors", model("squeezenet_fp16"), photo("565778")});
  const std::vector<float> scores = frames.at(0)["tensors"].at(0)["data"];
  EXPECT_EQ(std::ranges::max_element(scores) - scores.begin(), 705);
}

}  // namespace
}  // namespace clnn::gst::test
