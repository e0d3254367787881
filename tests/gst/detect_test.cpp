// What cldetect shows its model, what it reports, and how it fails.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "clnn/engine.hpp"
#include "engine/models/labels.h"
#include "gst/memory/engine_context.h"
#include "gst/video/video_format.h"
#include "tests/gst/rig/decimal_comma.h"
#include "tests/gst/rig/files.h"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"
#include "tests/gst/rig/tiny_model.h"

namespace clnn::gst::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Size square{128, 128};
constexpr std::array<Rgb, 4> kCornerColors{
    {{245, 10, 10}, {20, 240, 20}, {220, 220, 220}, {20, 20, 235}}};

// The colours go clockwise from the top left.
Picture quadrants(Size size) {
  Picture picture(size, kCornerColors[0]);
  const int x = size.width / 2;
  const int y = size.height / 2;
  picture.fill({x, 0, size.width - x, y}, kCornerColors[1]);
  picture.fill({x, y, size.width - x, size.height - y}, kCornerColors[2]);
  picture.fill({0, y, x, size.height - y}, kCornerColors[3]);
  return picture;
}

// Which of the colours each corner has; -1 for none.
std::array<int, 4> corners(const Picture& seen, int tolerance = 5) {
  const std::array pixels{seen.at(4, 4), seen.at(123, 4), seen.at(123, 123), seen.at(4, 123)};
  std::array<int, 4> found{-1, -1, -1, -1};
  for (int corner = 0; corner < 4; ++corner) {
    for (int color = 0; color < 4; ++color) {
      if (distance(pixels[corner], kCornerColors[color]) <= tolerance) found[corner] = color;
    }
  }
  return found;
}

class Detect : public testing::Test {
 protected:
  Harness& start(const std::string& properties = "", const std::string& caps = rgb_caps()) {
    harness_.emplace("cldetect name=d model=" + tiny_model() + " dump-input=" + folder / "seen" +
                     " " + properties);
    harness_->set_caps(caps);
    frames_ = 0;
    return *harness_;
  }

  std::vector<Object> detect(Ref<GstBuffer> buffer, Size size = square) {
    harness_->push(std::move(buffer));
    ++frames_;
    return read_objects(harness_->pull().get(), size);
  }
  std::vector<Object> detect() { return detect(to_buffer(quadrants(square), rgb_caps())); }

  // What the model saw of the last frame.
  Picture seen() const {
    return Picture::read_png(folder / fmt::format("seen/d-{:06}.png", frames_ - 1));
  }

  static std::string rgb_caps() { return video_caps("RGB", square); }

  ScratchFolder folder;

 private:
  std::optional<Harness> harness_;
  int frames_ = 0;
};

TEST_F(Detect, SeesTheSamePictureInEveryColourFormat) {
  Harness& harness = start("resize=stretch");
  const Size odd{101, 75};
  for (const GstVideoFormat format : supported_formats()) {
    if (GST_VIDEO_FORMAT_INFO_IS_GRAY(gst_video_format_get_info(format))) continue;
    const std::string caps = video_caps(gst_video_format_to_string(format), odd);
    harness.set_caps(caps);
    detect(to_buffer(quadrants(odd), caps, 8), odd);
    EXPECT_THAT(corners(seen()), ElementsAre(0, 1, 2, 3)) << caps;
  }
}

TEST_F(Detect, UnpacksTheFormatsThatNoKernelReads) {
  Harness& harness = start("resize=stretch");
  const Size size{96, 72};
  for (const char* format : {"v210", "RGB15", "RGB16", "Y210", "Y410", "ARGB64_BE", "I420_10BE",
                             "BGR10A2_LE", "IYU1", "NV12_4L4"}) {
    const std::string caps = video_caps(format, size);
    harness.set_caps(caps);
    detect(to_buffer(quadrants(size), caps), size);
    EXPECT_THAT(corners(seen(), 12), ElementsAre(0, 1, 2, 3)) << caps;
  }
  EXPECT_EQ(statistic(harness.element(), "frames-host-copy"), 10U);

  const std::string grey = video_caps("GRAY16_BE", size);
  harness.set_caps(grey);
  detect(to_buffer(Picture(size, {60, 60, 60}), grey), size);
  EXPECT_LE(distance(seen().at(64, 64), {60, 60, 60}), 2);
}

TEST_F(Detect, AndTheOverlayTakeSuchFormatsInAPipeline) {
  for (const std::string format : {"v210", "RGB8P"}) {
    const std::string caps = video_caps(format, square);
    Pipeline pipeline(fmt::format(
        "videotestsrc num-buffers=1 pattern=blue ! {} ! cldetect model={} ! cloverlay ! "
        "videoconvert ! video/x-raw,format=RGB ! cldetect name=d model={} dump-input={} ! "
        "fakesink name=sink",
        caps, tiny_model(), tiny_model(), folder / format));
    pipeline.run();
    ASSERT_THAT(pipeline.messages.errors, IsEmpty()) << format;
    EXPECT_GE(pipeline.frames.at(0).objects.size(), 256U);
    const Picture drawn = Picture::read_png(folder / format + "/d-000000.png");
    EXPECT_GT(distance(drawn.at(64, 64), {0, 0, 255}), 50) << "A box's corner is there";
  }
}

TEST_F(Detect, TakesInterlaced8kWithAnyTimestampsAndRefusesFramesPastTheLimit) {
  const Size size{7680, 4320};
  Harness& harness = start("", video_caps("GRAY8", size, "interlace-mode=interleaved"));
  const auto pixels = adopt(gst_buffer_new_allocate(nullptr, size.width * size.height, nullptr));
  gst_buffer_memset(pixels.get(), 0, 77, -1);
  for (const GstClockTime time : {GST_SECOND * 5UL, GST_CLOCK_TIME_NONE, 0UL}) {
    auto frame = adopt(gst_buffer_copy(pixels.get()));
    GST_BUFFER_PTS(frame.get()) = time;
    harness.push(std::move(frame));
    EXPECT_EQ(GST_BUFFER_PTS(harness.pull().get()), time);
  }
  detect(pixels, size);
  EXPECT_EQ(Picture::read_png(folder / "seen/d-000003.png").at(127, 64), (Rgb{77, 77, 77}));

  harness.set_caps(video_caps("GRAY8", {40'000, 16}));
  EXPECT_THAT(harness.messages().errors, ElementsAre(HasSubstr("40000x16 is past the limit")));
}

TEST_F(Detect, AndTheOverlayTakeASingleFieldAsTheWholeFrame) {
  const std::string field = video_caps("I420", {128, 64});
  const std::string caps =
      "video/x-raw(format:Interlaced),format=I420,width=128,height=128,framerate=25/1,"
      "interlace-mode=alternate";
  start("", caps);
  detect(to_buffer(quadrants({128, 64}), field));
  EXPECT_THAT(corners(seen()), ElementsAre(0, 1, 2, 3));

  auto marked = to_buffer(quadrants({128, 64}), field);
  attach_objects(marked.get(), square, std::array{Object{.box = {20, 100, 40, 120}}});
  Harness overlay("cloverlay show-labels=false line-width=4");
  overlay.set_caps(caps);
  overlay.push(std::move(marked));
  const Picture drawn = to_picture(overlay.pull().get(), field);
  EXPECT_THAT(overlay.messages().errors, IsEmpty());
  EXPECT_GT(distance(drawn.at(21, 55), kCornerColors[3]), 50);
  EXPECT_LE(distance(drawn.at(30, 55), kCornerColors[3]), 5);
  EXPECT_LE(distance(drawn.at(100, 10), kCornerColors[1]), 5);
}

TEST_F(Detect, FollowsTheMatrixAndRange) {
  Harness& harness = start();
  for (const std::string colorimetry : {"bt601", "bt709", "bt2020", "1:3:5:1", "1:4:5:1"}) {
    const std::string caps = video_caps("NV12", square, "colorimetry=(string)" + colorimetry);
    harness.set_caps(caps);
    detect(to_buffer(quadrants(square), caps));
    EXPECT_THAT(corners(seen()), ElementsAre(0, 1, 2, 3)) << caps;
  }
}

TEST_F(Detect, TurnsThePictureUprightUntilTheNextStream) {
  Harness& harness = start();
  const auto seen_with = [&](const char* orientation) {
    harness.push(
        gst_event_new_tag(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, orientation, nullptr)));
    detect();
    return corners(seen());
  };
  EXPECT_THAT(seen_with("rotate-90"), ElementsAre(3, 0, 1, 2));
  EXPECT_THAT(seen_with("flip-rotate-0"), ElementsAre(1, 0, 3, 2));
  EXPECT_THAT(seen_with("flip-rotate-270"), ElementsAre(0, 3, 2, 1));
  harness.push(gst_event_new_stream_start("next"));
  detect();
  EXPECT_THAT(corners(seen()), ElementsAre(0, 1, 2, 3));

  seen_with("rotate-90");
  harness.push(gst_event_new_tag(gst_tag_list_new(GST_TAG_TITLE, "The next photo", nullptr)));
  detect();
  EXPECT_THAT(corners(seen()), ElementsAre(0, 1, 2, 3));
}

TEST_F(Detect, ShowsAPhotoAsItsExifSaysAndTurnsItOnlyOnce) {
  Harness encoder("jpegenc");
  encoder.set_caps(video_caps("I420", square, "colorimetry=(string)1:4:0:0"));
  encoder.push(
      to_buffer(quadrants(square), video_caps("I420", square, "colorimetry=(string)1:4:0:0")));
  const std::vector<uint8_t> jpeg = bytes_of(encoder.pull().get());
  const auto seen_through = [&](char exif_orientation, const std::string& elements) {
    using namespace std::string_literals;
    const std::string photo = folder.write(
        "photo.jpg", "\xFF\xD8\xFF\xE1\0\42Exif\0\0MM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0"s +
                         exif_orientation + "\0\0\0\0\0\0"s +
                         std::string(jpeg.begin() + 2, jpeg.end()));
    Pipeline pipeline(fmt::format(
        "filesrc location={} ! {} ! cldetect name=d model={} dump-input={} ! fakesink name=sink",
        photo, elements, tiny_model(), folder.path().string()));
    pipeline.run();
    EXPECT_EQ(pipeline.frames.size(), 1U) << elements;
    return corners(Picture::read_png(folder / "d-000000.png"), 25);
  };
  const Harness& keeps_the_engine = start();
  ASSERT_TRUE(keeps_the_engine.started());
  constexpr std::array<int, 4> kUpright[] = {{0, 1, 2, 3}, {1, 0, 3, 2}, {2, 3, 0, 1},
                                             {3, 2, 1, 0}, {0, 3, 2, 1}, {3, 0, 1, 2},
                                             {2, 1, 0, 3}, {1, 2, 3, 0}};
  for (char value = 1; value <= 8; ++value)
    EXPECT_EQ(seen_through(value, "decodebin"), kUpright[value - 1]) << int{value};
  for (const char* elements :
       {"jpegparse ! jpegdec", "jpegparse ! jpegdec ! videoflip video-direction=auto",
        "jpegdec ! videoflip video-direction=auto ! queue", "jpegdec ! videoflip method=clockwise"})
    EXPECT_EQ(seen_through(6, elements), kUpright[5]) << elements;
}

TEST_F(Detect, LetterboxesByTheDisplayedShape) {
  const std::string wide = video_caps("RGB", square, "pixel-aspect-ratio=2/1");
  start("resize=letterbox-top-left pad-value=7", wide);
  detect();
  EXPECT_EQ(seen().at(4, 60), kCornerColors[3]);
  EXPECT_EQ(seen().at(4, 68), (Rgb{7, 7, 7}));
}

TEST_F(Detect, ACropByMetadataGivesTheResultsOfACroppedCopy) {
  start();
  const std::vector<Object> expected = detect();

  Picture stored({160, 144}, {});
  const Picture visible = quadrants(square);
  for (int y = 0; y < 128; ++y) std::copy_n(&visible.at(0, y), 128, &stored.at(20, 10 + y));
  auto buffer = to_buffer(stored, video_caps("RGB", stored.size), 4);
  GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(buffer.get());
  crop->x = 20;
  crop->y = 10;
  crop->width = crop->height = 128;
  const std::vector<Object> found = detect(std::move(buffer));
  EXPECT_EQ(seen().pixels, visible.pixels);
  ASSERT_EQ(found.size(), expected.size());
  EXPECT_EQ(whole_pixels(found.at(0).box), whole_pixels(expected.at(0).box));
}

TEST_F(Detect, TheThresholdCanChangeWhilePlaying) {
  Harness& harness = start();
  const std::vector<Object> all = detect();
  ASSERT_GE(all.size(), 2U);
  const float between = (all[0].confidence.value() + all.back().confidence.value()) / 2;
  g_object_set(harness.element(), "threshold", between, nullptr);
  EXPECT_EQ(detect().size(), 8U * 8U) << "The red cells score best";
}

TEST_F(Detect, MeanAndStdReachTheModelInAnyLocale) {
  const DecimalComma locale;
  const auto score = [&](const std::string& properties) {
    start("threshold=0.01 " + properties);
    return detect().at(0).confidence.value();
  };
  const float plain = score("");
  EXPECT_FLOAT_EQ(score("mean=0.0 std=\"255.0, 255.0, 255.0\""), plain);
  EXPECT_NE(score("mean=10.5"), plain);
  EXPECT_NE(score("std=260"), plain);
}

TEST_F(Detect, NamesClassesAsTheUserDoes) {
  start();
  EXPECT_EQ(detect().at(0).label, "person");

  start("labels=\"<first one, second" + std::string(78, ',') + "last>\"");
  const std::vector<Object> objects = detect();
  EXPECT_EQ(objects.at(0).label, "first one");
  EXPECT_EQ(objects.back().label, std::to_string(objects.back().label_id.value()));
}

TEST_F(Detect, ReadsLabelFilesAsEditorsSaveThem) {
  for (const char* text : {"a b\n\nc",
                           "\xEF\xBB\xBF"
                           "a b\r\n\r\nc \r\n\r\n",
                           "a b\r\rc\r"}) {
    EXPECT_THAT(read_labels_file(folder.write("labels.txt", text)), ElementsAre("a b", "", "c"));
  }
}

TEST_F(Detect, TunesIntoTheUsersCacheOnlyWhenAsked) {
  const std::string cache = folder / "tuning.json";
  start("tuning-cache=" + cache);
  const size_t untuned = detect().size();
  EXPECT_FALSE(std::filesystem::exists(cache));
  start("tuning=tune tuning-cache=" + cache);
  EXPECT_EQ(detect().size(), untuned);
  EXPECT_THAT(read_text(cache), HasSubstr(Engine::open()->info().name));
}

TEST_F(Detect, RunsUntunedIfTheCacheCannotBeWritten) {
  Harness& harness = start("tuning=tune tuning-cache=" + tiny_model() + "/tuning.json");
  EXPECT_FALSE(detect().empty());
  EXPECT_THAT(harness.messages().warnings, ElementsAre(HasSubstr("cannot be written")));
}

TEST_F(Detect, SaysWhichDeviceItRunsOn) {
  Harness& harness = start();
  detect();
  EXPECT_THAT(harness.messages().infos,
              testing::Contains(
                  testing::AllOf(HasSubstr("Running"), HasSubstr(Engine::open()->info().name))));
  EXPECT_EQ(statistic(harness.element(), "batches"), 1U);
}

TEST_F(Detect, TakesThePipelinesEngineAndTellsItsNeighbours) {
  const auto process_engine = Engine::open();
  const auto own =
      std::make_shared<Engine>(std::shared_ptr<Device>(process_engine, &process_engine->device()));
  const std::string detect = " ! cldetect model=" + tiny_model();
  Pipeline pipeline("videotestsrc num-buffers=1" + detect + " name=first" + detect +
                    " name=second ! fakesink name=sink");
  gst_element_set_context(pipeline.element("first").get(), make_engine_context(own).get());
  pipeline.play();

  const auto query = adopt(gst_query_new_context(kEngineContextType));
  const auto pad = adopt(gst_element_get_static_pad(pipeline.element("second").get(), "src"));
  ASSERT_TRUE(gst_pad_query(pad.get(), query.get()));
  GstContext* context = nullptr;
  gst_query_parse_context(query.get(), &context);
  EXPECT_EQ(engine_of(context), own);
}

TEST_F(Detect, AMistakeIsOneErrorThatNamesIt) {
  const std::string model = "model=" + tiny_model();
  const std::string whole = read_text(tiny_model());
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"", "No model is set"},
      {"model=" + folder / "absent.onnx", "absent.onnx: No such file"},
      {"model=" + folder.write("cut.onnx", whole.substr(0, whole.size() / 2)), "cut.onnx"},
      {model + " device=no-such-card", "no-such-card"},
      {model + " preset=yolo9000", "yolo9000"},
      {model + " mean=\"1,2\"", "mean must be one number or three"},
      {model + " mean=nan", "mean must be"},
      {model + " std=0", "std must not be 0"},
      {model + " labels-file=" + folder / "absent.txt", "absent.txt: No such file"},
      {model + " labels-file=" + folder / "", "Is a directory"},
      {model + " labels-file=" + folder.write("blank.txt", "\n"), "is empty"},
      {model + " labels-file=" + folder.write("latin.txt", "pi\xE9ton"), "not UTF-8"},
      {model + " labels-file=/dev/zero", "larger than 16 MiB"},
      {model + " labels=\"a,b\"", "labels has 2 names, but the model"},
      {model + " labels=a labels-file=b", "Set only one"},
      {model + " dump-input=" + tiny_model(), "Check dump-input"},
  };
  for (const auto& [properties, cause] : mistakes) {
    Pipeline pipeline("videotestsrc num-buffers=50 ! queue ! cldetect " + properties +
                      " ! cloverlay ! fakesink name=sink");
    pipeline.run();
    EXPECT_THAT(pipeline.messages.errors, ElementsAre(HasSubstr(cause))) << properties;
    EXPECT_THAT(pipeline.frames, IsEmpty());
  }
}

TEST_F(Detect, AShortBufferIsAnError) {
  Harness& harness = start();
  EXPECT_NE(harness.push(adopt(gst_buffer_new_allocate(nullptr, 100, nullptr))), GST_FLOW_OK);
  EXPECT_THAT(harness.messages().errors,
              ElementsAre(AllOf(HasSubstr("100 bytes"), HasSubstr("128x128 RGB"))));
}

}  // namespace
}  // namespace clnn::gst::test
