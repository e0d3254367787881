// Photos and video files through clfilesrc.

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <csignal>

#include "gst/files/file_kind.h"
#include "gst/files/photo.h"
#include "gst/video/video_format.h"
#include "tests/gst/rig/files.h"
#include "tests/gst/rig/harness.h"
#include "tests/gst/rig/pictures.h"
#include "tests/support/shared_data.h"

namespace clnn::gst::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Rgb kRed{200, 30, 30};
constexpr Rgb kBlue{30, 30, 200};
constexpr const char* kVideo =
    "videotestsrc num-buffers=60 pattern=snow ! video/x-raw,format=I420,width=64,height=64";

std::string exif_with(char orientation) {
  return "MM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0"s + orientation + "\0\0\0\0\0\0"s;
}

std::string with_exif(const std::string& jpeg, char orientation) {
  return "\xFF\xD8\xFF\xE1\0\42Exif\0\0"s + exif_with(orientation) + jpeg.substr(2);
}

std::string encoded(const Picture& picture, const std::string& caps, const std::string& encoder) {
  Harness harness(encoder);
  harness.set_caps(caps);
  harness.push(to_buffer(picture, caps));
  const std::vector<uint8_t> bytes = bytes_of(harness.pull().get());
  return {bytes.begin(), bytes.end()};
}

std::string jpeg_of(const Picture& picture) {
  return encoded(picture, video_caps("Y444", picture.size, "colorimetry=(string)1:4:0:0"),
                 "jpegenc quality=100");
}

// Each column has another colour than the last, which subsampled chroma would mix.
Picture stripes() {
  Picture picture({16, 8}, kRed);
  for (int x = 1; x < 16; x += 2) picture.fill({x, 0, 1, 8}, kBlue);
  return picture;
}

class Files : public testing::Test {
 protected:
  struct Played {
    std::vector<Pipeline::Output> frames;
    std::vector<std::string> errors;
  };

  static Played play(const std::string& file, const std::string& through = "queue") {
    Pipeline pipeline(
        fmt::format(R"(clfilesrc location="{}" ! {} ! fakesink name=sink)", file, through));
    pipeline.run();
    return {pipeline.frames, pipeline.messages.errors};
  }

  // `streams` lead to `mux`.
  std::string record(const std::string& muxer, const std::string& streams) const {
    Pipeline pipeline(fmt::format(
        "{} name=mux ! filesink location={} {} fakesrc num-buffers=0 ! fakesink name=sink", muxer,
        folder / "recorded", streams));
    pipeline.run();
    EXPECT_THAT(pipeline.messages.errors, IsEmpty());
    return read_text(folder / "recorded");
  }

  ScratchFolder folder;
};

class Photos : public Files {
 protected:
  void SetUp() override {
    if (!CLNN_HAS_PICTURES) GTEST_SKIP() << "needs GraphicsMagick";
  }

  std::vector<PhotoFrame> read(const std::string& bytes) const {
    const std::string file = folder.write("named wrongly.mp4", bytes);
    return read_photo(file, photo_format_in(file));
  }

  static Picture picture_of(const PhotoFrame& frame) {
    return to_picture(frame.pixels.get(), video_caps(GST_VIDEO_INFO_NAME(&frame.info),
                                                     {frame.info.width, frame.info.height}));
  }

  static std::string file_of(const Picture& picture, const char* format,
                             const char* pixels = "RGBx", Orientation orientation = {}) {
    const std::string caps = video_caps(pixels, picture.size);
    return encode_photo({to_buffer(picture, caps), video_info(caps), orientation}, format, false);
  }
};

TEST_F(Photos, KeepTheirColourAtEveryPixel) {
  for (const std::string& file :
       {jpeg_of(stripes()), file_of(stripes(), "PNG"), file_of(stripes(), "PNG", "RGBA64_LE"),
        file_of(stripes(), "BMP"), file_of(stripes(), "TIFF"), file_of(stripes(), "GIF")}) {
    SCOPED_TRACE(photo_format_of(file));
    const Picture picture = picture_of(read(file).at(0));
    EXPECT_LE(distance(picture.at(6, 4), kRed), 12);
    EXPECT_LE(distance(picture.at(7, 4), kBlue), 12);
    const Played played = play(folder.write("photo", file));
    EXPECT_THAT(played.errors, IsEmpty());
    EXPECT_EQ(played.frames.size(), 1U);
  }
  EXPECT_LE(distance(picture_of(read(file_of(Picture({8, 8}, kRed), "WEBP")).at(0)).at(4, 4), kRed),
            4);
}

TEST_F(Photos, InCmykAreRgb) {
  SHARED_FILE_OR_SKIP(file, "cases/cmyk-jpeg/print.jpg");
  EXPECT_LE(distance(picture_of(read(read_text(file)).at(0)).at(124, 4), {248, 8, 128}), 2);
}

TEST_F(Photos, HaveTheOrientationOfTheirExif) {
  const char* tags[] = {"rotate-0",        "flip-rotate-0", "rotate-180",     "flip-rotate-180",
                        "flip-rotate-270", "rotate-90",     "flip-rotate-90", "rotate-270"};
  for (char value = 1; value <= 8; ++value) {
    EXPECT_EQ(orientation_tag(read(with_exif(jpeg_of(stripes()), value)).at(0).orientation),
              tags[value - 1]);
  }
  std::string png = file_of(stripes(), "PNG");
  png.insert(png.find("IDAT") - 4, "\0\0\0\32eXIf"s + exif_with(6) + "\xD6\x67\x4B\x69"s);
  for (const std::string& file : {png, with_exif(jpeg_of(stripes()), 6)}) {
    EXPECT_EQ(play(folder.write("photo", file), "videoflip video-direction=auto").frames.at(0).size,
              (Size{8, 16}));
  }
}

TEST_F(Photos, AreWrittenUpright) {
  Picture picture({4, 2}, kBlue);
  picture.at(0, 0) = kRed;
  EXPECT_EQ(picture_of(read(file_of(picture, "PNG", "RGBx", {false, 1})).at(0)).at(1, 0), kRed);
  EXPECT_EQ(picture_of(read(file_of(picture, "PNG", "RGBx", {true, 1})).at(0)).at(1, 3), kRed);
}

TEST_F(Photos, AnAnimatedGifGivesEachFrameWholeAndInTime) {
  const auto pixel_at = [](char x) {
    return "!\xF9\4\4\31\0\0\0,"s + x + "\0\0\0\1\0\1\0\0\2\2\x4C\1\0"s;
  };
  const std::string gif = "GIF89a\2\0\1\0\x80\0\0\0\0\0\xFF\0\0"s + pixel_at(0) + pixel_at(1) + ";";
  const Played played = play(folder.write("two.gif", gif));
  ASSERT_EQ(played.frames.size(), 2U);
  EXPECT_EQ(played.frames[0].size, (Size{2, 1}));
  EXPECT_EQ(played.frames[1].pts, 250 * GST_MSECOND);
  EXPECT_THAT(picture_of(read(gif).at(1)).pixels, testing::Each(Rgb{255, 0, 0}));
}

TEST_F(Photos, ThatAreCutOffOrTooLargeAreErrors) {
  Picture busy({64, 64}, kRed);
  for (size_t i = 0; i < busy.pixels.size(); ++i) busy.pixels[i][1] = i * i % 251;
  for (const char* format : {"JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP"}) {
    const std::string file = file_of(busy, format);
    EXPECT_THAT(play(folder.write("half", file.substr(0, file.size() / 2))).errors,
                ElementsAre(HasSubstr(fmt::format("half: cannot decode this {} file", format))));
  }
  std::string jpeg = jpeg_of(busy);
  jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, "\x50\0\x50\0"s);
  EXPECT_THAT(play(folder.write("huge", jpeg)).errors, ElementsAre(HasSubstr("250 million")));
}

TEST_F(Photos, LeaveSignalsToTheApplication) {
  read(jpeg_of(stripes()));
  struct sigaction action{};
  sigaction(SIGXCPU, nullptr, &action);
  Dl_info owner{};
  if (dladdr(reinterpret_cast<void*>(action.sa_handler), &owner) != 0) {
    EXPECT_THAT(owner.dli_fname, testing::Not(HasSubstr("Magick")));
  }
}

TEST_F(Files, MotionJpegIsVideoWhateverItsName) {
  const std::string jpeg = jpeg_of(stripes());
  for (const char* name : {"stream.mjpeg", "stream.jpg"})
    EXPECT_EQ(play(folder.write(name, jpeg + jpeg + jpeg)).frames.size(), 3U);
  EXPECT_EQ(photo_format_in(folder.write("gain map.jpg", with_exif(jpeg, 1) + jpeg)), "JPEG");
}

TEST_F(Files, EachJpegOfASeriesHasItsOwnOrientation) {
  // decodebin joins files that are shorter than it needs to tell their type.
  const std::string jpeg = jpeg_of(stripes()).insert(2, "\xFF\xFE\x10\2" + std::string(4096, ' '));
  int number = 0;
  for (const std::string& photo :
       {with_exif(jpeg, 6), jpeg, with_exif(jpeg, 8), with_exif(jpeg, 3)})
    folder.write(fmt::format("{}.jpg", number++), photo);
  for (const char* decoder : {"jpegdec", "decodebin"}) {
    Pipeline pipeline(
        fmt::format("multifilesrc location={} ! {} ! queue ! cloverlay ! videoflip "
                    "video-direction=auto ! fakesink name=sink",
                    folder / "%d.jpg", decoder));
    pipeline.run();
    std::vector<int> widths;
    for (const auto& frame : pipeline.frames) widths.push_back(frame.size.width);
    EXPECT_THAT(widths, ElementsAre(8, 16, 8, 16)) << decoder;
  }
}

TEST_F(Files, ThatAreCutOffGiveTheirFramesAndThenAnError) {
  for (const char* muxer : {"qtmux faststart=true", "matroskamux", "avimux"}) {
    SCOPED_TRACE(muxer);
    const std::string whole = record(muxer, kVideo + " ! jpegenc ! mux."s);
    EXPECT_THAT(play(folder.write("whole", whole)).errors, IsEmpty());
    EXPECT_THAT(play(folder / "whole", "identity eos-after=5").errors, IsEmpty());
    const Played half = play(folder.write("half", whole.substr(0, whole.size() / 2)),
                             "queue ! identity sleep-time=2000");
    EXPECT_NEAR(half.frames.size(), 29, 1);
    EXPECT_THAT(half.errors, ElementsAre(testing::ContainsRegex("cut off.* of 2.0 s")));
  }
}

TEST_F(Files, WithFramesThatCannotBeDecodedGiveTheOthersAndThenAnError) {
  std::string movie = record(
      "mp4mux", kVideo + " ! x264enc speed-preset=ultrafast pass=quant key-int-max=5 ! mux."s);
  std::fill_n(&movie[movie.size() / 2], movie.size() / 4, 0);
  const Played played = play(folder.write("holed", movie));
  EXPECT_NEAR(played.frames.size(), 43, 5);
  EXPECT_THAT(played.errors, ElementsAre(HasSubstr("cannot be decoded")));
}

TEST_F(Files, WhoseSoundIsLongerAreWhole) {
  for (const char* muxer : {"qtmux", "matroskamux"}) {
    record(muxer, kVideo + " ! jpegenc ! mux. audiotestsrc num-buffers=400 ! mux."s);
    const Played played = play(folder / "recorded");
    EXPECT_THAT(played.errors, IsEmpty()) << muxer;
    EXPECT_EQ(played.frames.size(), 60U);
  }
}

TEST_F(Files, ATrimmedMovieKeepsItsEnd) {
  std::string movie = record("qtmux", kVideo + " ! jpegenc ! mux."s);
  const auto field = [&](const char* box, size_t offset) {
    return &movie[movie.rfind(box) + offset];
  };
  // Only the second of its two seconds is to be shown.
  for (char* length : {field("mvhd", 20), field("elst", 12)})
    GST_WRITE_UINT32_BE(length, GST_READ_UINT32_BE(field("mvhd", 16)));
  GST_WRITE_UINT32_BE(field("elst", 16), GST_READ_UINT32_BE(field("mdhd", 16)));
  const Played played = play(folder.write("trimmed", movie));
  EXPECT_THAT(played.errors, IsEmpty());
  EXPECT_EQ(played.frames.size(), 30U);
}

TEST_F(Files, AnMp4KeepsItsFullRange) {
  record("mp4mux",
         kVideo + ",colorimetry=(string)1:3:5:1 ! x264enc speed-preset=ultrafast ! mux."s);
  EXPECT_EQ(play(folder / "recorded").frames.at(0).colorimetry, "1:3:5:1");
}

TEST_F(Files, EachMistakeIsOneErrorWithItsCause) {
  const std::string movie = record("qtmux", kVideo + " ! jpegenc ! mux."s);
  const std::pair<std::string, const char*> cases[] = {
      {folder / "absent", "no such file"},
      {folder.path(), "is a folder"},
      {folder.write("empty", ""), "is empty"},
      {folder.write("text", "Not found\n"), "neither a video nor a photo"},
      {folder.write("no index", movie.substr(0, movie.size() / 2)), "damaged"},
      {folder.write("sound", record("wavenc", "audiotestsrc num-buffers=5 ! mux.")), "no video"},
      {folder.write("phone", "\0\0\0\30ftypheic\0\0\0\0mif1heic"s), "HEIF"},
      {"rtsp://user:hunter2@camera.invalid/", "use clsource"}};
  for (const auto& [file, cause] : cases) {
    EXPECT_THAT(play(file).errors,
                ElementsAre(testing::AllOf(HasSubstr(cause), testing::Not(HasSubstr("hunter2")))));
  }
}

}  // namespace
}  // namespace clnn::gst::test
