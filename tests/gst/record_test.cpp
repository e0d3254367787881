#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/gst/rig/event_stream.h"
#include "tests/gst/rig/files.h"

namespace clnn::gst::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

constexpr Size kPicture{320, 240};
constexpr const char* kH264 =
    "x264enc key-int-max=10 bframes=2 b-adapt=false speed-preset=superfast ! h264parse";
constexpr const char* kLine =
    R"(cltrack ! clzones tripwires={"id":"gate","points":[[160,240],[160,0]]})";

using Probe = std::function<void(GstPadProbeInfo*)>;

void add_probe(const Pipeline& pipeline, const char* name, Probe probe) {
  gst_pad_add_probe(
      adopt(gst_element_get_static_pad(pipeline.element(name).get(), "sink")).get(),
      GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer data) {
        (*static_cast<Probe*>(data))(info);
        return GST_PAD_PROBE_OK;
      },
      new Probe(std::move(probe)), [](gpointer data) { delete static_cast<Probe*>(data); });
}

// A sample of the luma around the line, where the car is when it crosses.
std::string luma_of(GstPadProbeInfo* info) {
  GstBuffer* frame = GST_PAD_PROBE_INFO_BUFFER(info);
  const GstVideoMeta* layout = gst_buffer_get_video_meta(frame);
  std::string row(40, 0);
  gst_buffer_extract(
      frame, (layout ? layout->offset[0] + 120 * layout->stride[0] : 120 * kPicture.width) + 140,
      row.data(), row.size());
  return row;
}

class Recording : public testing::Test {
 protected:
  void SetUp() override {
    if (!CLNN_HAS_PICTURES) GTEST_SKIP() << "needs GraphicsMagick";
    for (const char* name : {"x264enc", "avdec_h264"}) {
      if (!adopt(gst_element_factory_find(name))) GTEST_SKIP() << "needs " << name;
    }
  }

  // Ten frames a second of a pattern that never repeats. A car crosses the middle at 8 s, and
  // another every 12 s after that.
  Messages record(const std::string& codec, const std::string& tail, int frames = 150,
                  const Probe& at_end = {}) {
    Pipeline pipeline(
        fmt::format("videotestsrc num-buffers={} pattern=zone-plate kx2=40 ky2=20 kx=50 kt=3 kt2=1 "
                    "! video/x-raw,format=I420,width=320,"
                    "height=240,framerate=10/1 ! {} ! decodebin ! identity name=detector ! {} ! "
                    "fakesink name=sink",
                    frames, codec, tail));
    shown.clear();
    add_probe(pipeline, "detector", [this](GstPadProbeInfo* info) {
      const float x = 160 + 8 * (static_cast<float>(shown.size() % 120) - 80.5F);
      shown.push_back(luma_of(info));
      info->data = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
      attach_objects(GST_PAD_PROBE_INFO_BUFFER(info), kPicture, std::array{vehicle(x, 120)});
    });
    if (at_end) add_probe(pipeline, "sink", at_end);
    pipeline.run();
    return pipeline.messages;
  }

  std::string recorder(const std::string& properties = "") const {
    return " ! clrecord pre-roll=2 post-roll=2 location=" + folder / "out" + " " + properties;
  }

  std::vector<fs::path> files(const std::string& extension, const std::string& name = "out") const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::directory_iterator(folder / name)) {
      const fs::path& path = entry.path();
      if (path.extension() == extension && !path.filename().string().starts_with('.'))
        found.push_back(path);
    }
    std::ranges::sort(found);
    return found;
  }

  static std::vector<std::string> play(const fs::path& clip) {
    Pipeline pipeline(
        fmt::format("filesrc location={} ! decodebin ! fakesink name=sink", clip.string()));
    std::vector<std::string> rows;
    add_probe(pipeline, "sink", [&](GstPadProbeInfo* info) { rows.push_back(luma_of(info)); });
    pipeline.run();
    EXPECT_THAT(pipeline.messages.errors, IsEmpty()) << clip;
    return rows;
  }

  ScratchFolder folder;
  std::vector<std::string> shown;
};

TEST_F(Recording, AClipHoldsTheCamerasOwnFramesAroundItsEvent) {
  // The second has parameter sets only at its very start.
  const std::string once =
      "x264enc key-int-max=10 speed-preset=superfast ! video/x-h264,stream-format=avc ! h264parse "
      "config-interval=0 ! video/x-h264,stream-format=byte-stream,alignment=au";
  for (const std::string& codec : {std::string(kH264), once, std::string("jpegenc"),
                                   std::string("vp8enc keyframe-max-dist=10 deadline=1")}) {
    SCOPED_TRACE(codec);
    fs::remove_all(folder / "out");
    ASSERT_THAT(record(codec, kLine + recorder()).errors, IsEmpty());
    ASSERT_THAT(files(".json"), SizeIs(1));
    const Json note = Json::parse(read_text(files(".json")[0]));
    EXPECT_EQ(note["version"], 1);
    EXPECT_EQ(note["event"]["tripwire_id"], "gate");
    EXPECT_TRUE(read_text(folder / "out/" + note["snapshot"]["file"].get<std::string>())
                    .starts_with("\xFF\xD8"));

    const std::vector<std::string> clip =
        play(folder / "out/" + note["clip"]["file"].get<std::string>());
    ASSERT_GE(clip.size(), 40U);
    EXPECT_LE(clip.size(), 56U);
    const double offset = note["clip"]["offset_sec"];
    EXPECT_GE(offset, 2);
    const auto first = shown.begin() + std::lround((8.05 - offset) * 10);
    EXPECT_TRUE(std::equal(clip.begin(), clip.end(), first));
  }
}

TEST_F(Recording, WhatIsOnDiskAtAnyMomentPlays) {
  int copies = 0;
  int frame = 0;
  record(kH264, kLine + recorder(), 150, [&](GstPadProbeInfo* /*info*/) {
    if (++frame < 80 || frame > 100 || frame % 3 != 0) return;
    for (const fs::path& clip : files(".mp4"))
      fs::copy(clip, folder / fmt::format("{}.mp4", ++copies));
  });
  ASSERT_GE(copies, 3);
  for (const fs::path& copy : files(".mp4", ".")) EXPECT_THAT(play(copy), testing::Not(IsEmpty()));
}

TEST_F(Recording, TheFolderLosesOnlyItsOwnOldestFiles) {
  fs::create_directory(folder / "out");
  const std::string foreign = folder.write("out/clnn-holiday.mp4", std::string(900'000, 'x'));
  const std::string old = folder.write("out/clnn-20200101-000000-000000-abcd-clip.mp4", "old");
  ASSERT_THAT(record("x264enc bitrate=100 key-int-max=10 speed-preset=superfast",
                     kLine + recorder("size-limit=200000"), 720)
                  .errors,
              IsEmpty());
  EXPECT_TRUE(fs::remove(foreign));
  EXPECT_FALSE(fs::exists(old));
  uintmax_t bytes = 0;
  for (const auto& entry : fs::directory_iterator(folder / "out")) bytes += entry.file_size();
  EXPECT_LE(bytes, 200'000U);
  EXPECT_LT(files(".json").size(), 6U);
  EXPECT_NEAR(Json::parse(read_text(files(".json").back()))["event"]["start_sec"], 68.05, 0.01);
}

TEST_F(Recording, ASmallBufferShortensThePreRoll) {
  record(kH264, kLine + recorder("buffer-limit=1024"));
  ASSERT_THAT(files(".mp4"), SizeIs(1));
  EXPECT_LE(play(files(".mp4")[0]).size(), 25U);
}

TEST_F(Recording, AVisitIsRecordedFromItsStartAndReportedAtTheEnd) {
  record(kH264,
         R"(cltrack ! clzones zones={"id":"z","points":[[100,0],[320,0],[320,240],[100,240]]})" +
             recorder(),
         90);
  const Json note = Json::parse(read_text(files(".json").at(0)));
  EXPECT_EQ(note["event"]["type"], "visit");
  EXPECT_GE(note["snapshot"]["time_sec"], note["event"]["start_sec"]);
  EXPECT_EQ(play(files(".mp4").at(0)).size(), 40U);
}

TEST_F(Recording, ABlurredObjectIsSavedBlurred) {
  ASSERT_THAT(record(kH264, kLine + std::string(" ! cloverlay blur-labels=car show-zones=false") +
                                recorder())
                  .errors,
              IsEmpty());
  const auto detail = [](const std::string& row) {
    int sum = 0;
    for (size_t i = 1; i < row.size(); ++i)
      sum += std::abs(static_cast<uint8_t>(row[i]) - static_cast<uint8_t>(row[i - 1]));
    return sum;
  };
  const Json note = Json::parse(read_text(files(".json").at(0)));
  const auto clip = play(files(".mp4").at(0));
  EXPECT_LT(detail(clip.at(std::lround(note["clip"]["offset_sec"].get<double>() * 10))),
            detail(shown.at(80)) / 4);
  EXPECT_GT(detail(clip.at(0)), detail(shown.at(60)) / 2);
}

TEST_F(Recording, RefusesToSaveClearWhatIsBlurredElsewhere) {
  for (const std::string& tail :
       {kLine + recorder() + " ! cloverlay blur-labels=car",
        kLine +
            std::string(" ! tee name=t ! queue ! cloverlay blur-labels=car ! fakesink t. ! queue") +
            recorder()}) {
    EXPECT_THAT(record(kH264, tail).errors, Contains(HasSubstr("Put clrecord after cloverlay")));
    EXPECT_TRUE(fs::is_empty(folder / "out"));
  }
}

TEST_F(Recording, NamesAMistake) {
  for (const auto& [tail, cause] : std::vector<std::pair<std::string, std::string>>{
           {"cltrack ! clrecord", "Set location"},
           {"identity" + recorder(), "Put cltrack"},
           {"cltrack" + recorder("events=crossing"), "Put clzones"},
           {"cltrack" + recorder("events=crossings"), "the types are"},
           {"cltrack" + recorder("size-limit=500"), "in bytes"},
           {"cltrack ! clrecord location=" + folder.write("file", ""), "Cannot make the folder"}}) {
    EXPECT_THAT(record("identity", tail, 3).errors, Contains(HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace clnn::gst::test
