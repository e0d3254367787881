#include "gst/files/photo.h"

#include <magick/api.h>

#include <algorithm>
#include <mutex>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "gst/video/exif_orientation.h"
#include "gst/video/jpeg_exif.h"
#include "gst/video/mapped_frame.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

constexpr size_t kMaxFileMib = 2048;
constexpr int64_t kMaxDecodedBytes = int64_t{4} << 30;
constexpr GstClockTime kGifTick = 10 * GST_MSECOND;
// Browsers show a frame for this long if it states less than two ticks.
constexpr GstClockTime kUsualFrameDuration = 10 * kGifTick;

// By EXIF's value, from 1.
constexpr Orientation kExifOrientations[] = {{false, 0}, {true, 0},  {false, 2}, {true, 2},
                                             {true, 3},  {false, 1}, {true, 1},  {false, 3}};

using Images = Owned<Image, DestroyImageList>;
using Settings = Owned<ImageInfo, DestroyImageInfo>;

// What went wrong in one call of the library.
class Problem {
 public:
  Problem() { GetExceptionInfo(&info_); }
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;
  ~Problem() { DestroyExceptionInfo(&info_); }

  ExceptionInfo* get() { return &info_; }

  void check(bool succeeded) const {
    if (succeeded && info_.severity < ErrorException && !lost_pixels()) return;
    require(info_.severity != ResourceLimitError && info_.severity != CacheError && !says("limit"),
            "it is past the limit of {} pixels a side, {} million in a picture, or {} GiB in all",
            kMaxFrameSide, kMaxFramePixels / 1'000'000, kMaxDecodedBytes >> 30);
    fail("{}", info_.reason ? info_.reason : "GraphicsMagick gives no reason");
  }

  Images check(Image* result) const {
    Images images(result);
    check(images != nullptr);
    return images;
  }

 private:
  bool says(const char* words) const {
    return info_.reason && std::string_view(info_.reason).find(words) != std::string_view::npos;
  }
  // libjpeg only warns of these, and fills the rest with grey.
  bool lost_pixels() const { return says("remature end") || says("bad Huffman code"); }

  ExceptionInfo info_{};
};

void start_library() {
  static std::once_flag once;
  std::call_once(once, [] {
    ExceptionInfo ignored{};
    InitializeMagickEx(nullptr, MAGICK_OPT_NO_SIGNAL_HANDER, &ignored);
    SetMagickResourceLimit(WidthResource, kMaxFrameSide);
    SetMagickResourceLimit(HeightResource, kMaxFrameSide);
    SetMagickResourceLimit(PixelsResource, kMaxFramePixels);
    SetMagickResourceLimit(MemoryResource, kMaxDecodedBytes);
    SetMagickResourceLimit(DiskResource, 0);
    // OpenMP's threads would spin beside those of an OpenCL driver for the CPU.
    SetMagickResourceLimit(ThreadsResource, 1);
  });
}

// The prefix names the coder, so that the library guesses none and runs no other program.
Settings settings_for(std::string_view format) {
  start_library();
  Settings settings(CloneImageInfo(nullptr));
  g_strlcpy(settings->magick, std::string(format).c_str(), sizeof settings->magick);
  g_strlcpy(settings->filename, fmt::format("{}:", format).c_str(), sizeof settings->filename);
  return settings;
}

// The library finds it by itself only in JPEG and TIFF.
Orientation orientation_of(const Image& image) {
  if (const int value = image.orientation; value >= 1 && value <= std::ssize(kExifOrientations))
    return kExifOrientations[value - 1];
  size_t size = 0;
  const unsigned char* profile = GetImageProfile(&image, "EXIF", &size);
  if (!profile) return {};
  std::string_view exif(reinterpret_cast<const char*>(profile), size);
  if (exif.starts_with(kExifPrefix)) exif.remove_prefix(kExifPrefix.size());
  return orientation_in_exif(exif).value_or(Orientation{});
}

// The library skips PNG's chunk for it.
Orientation orientation_of_png(std::string_view png) {
  using namespace std::string_view_literals;
  const size_t chunk = std::min(png.find("eXIfII*\0"sv), png.find("eXIfMM\0*"sv));
  if (chunk == std::string_view::npos || chunk < 4) return {};
  const size_t length = GST_READ_UINT32_BE(&png[chunk - 4]);
  return orientation_in_exif(png.substr(chunk + 4, length)).value_or(Orientation{});
}

StorageType storage_of(const GstVideoInfo& info) {
  return GST_VIDEO_INFO_COMP_DEPTH(&info, 0) > 8 ? ShortPixel : CharPixel;
}

PhotoFrame frame_of(Image& image) {
  require(TransformColorspace(&image, RGBColorspace) == MagickPass, "its colours cannot be read");
  const GstVideoFormat shallow = image.matte ? GST_VIDEO_FORMAT_RGBA : GST_VIDEO_FORMAT_RGBx;
  PhotoFrame frame{.orientation = orientation_of(image)};
  gst_video_info_set_format(&frame.info, image.depth > 8 ? GST_VIDEO_FORMAT_RGBA64_LE : shallow,
                            image.columns, image.rows);
  frame.pixels = adopt(gst_buffer_new_allocate(nullptr, frame.info.size, nullptr));
  const MappedFrame target(frame.pixels.get(), frame.info, GST_MAP_WRITE);
  Problem problem;
  problem.check(DispatchImage(&image, 0, 0, image.columns, image.rows, "RGBA",
                              storage_of(frame.info), target.plane(0).data(),
                              problem.get()) == MagickPass);
  return frame;
}

// A frame of a GIF holds only what changed. The library takes the first for the whole canvas.
Images with_whole_frames(Images images) {
  Problem problem;
  if (const RectangleInfo canvas = images->page;
      canvas.width > images->columns || canvas.height > images->rows) {
    Images whole = problem.check(ExtentImage(images.get(), &canvas, problem.get()));
    whole->page = {};
    Image* list = images.release();
    ReplaceImageInList(&list, whole.release());
    images.reset(list);
  }
  return images->next ? problem.check(CoalesceImages(images.get(), problem.get()))
                      : std::move(images);
}

}  // namespace

std::vector<PhotoFrame> decode_photo(std::string_view bytes, std::string_view format) {
  const Settings settings = settings_for(format);
  Problem problem;
  Images images =
      problem.check(BlobToImage(settings.get(), bytes.data(), bytes.size(), problem.get()));
  if (format == "GIF") images = with_whole_frames(std::move(images));

  std::vector<PhotoFrame> frames;
  GstClockTime time = 0;
  for (Image* image = images.get(); image; image = image->next) {
    GstBuffer* pixels = frames.emplace_back(frame_of(*image)).pixels.get();
    GST_BUFFER_PTS(pixels) = time;
    GST_BUFFER_DURATION(pixels) = image->delay < 2 ? kUsualFrameDuration : image->delay * kGifTick;
    time += GST_BUFFER_DURATION(pixels);
  }
  if (format == "PNG") frames[0].orientation = orientation_of_png(bytes);
  return frames;
}

std::vector<PhotoFrame> read_photo(const std::filesystem::path& file, std::string_view format) {
  return with_context(fmt::format("cannot decode this {} file", format),
                      [&] { return decode_photo(read_file(file, kMaxFileMib), format); });
}

std::string encode_photo(const PhotoFrame& frame, std::string_view format, bool with_alpha,
                         unsigned quality) {
  const Settings settings = settings_for(format);
  if (format == "JPEG" || format == "WEBP") settings->quality = quality;
  const MappedFrame source(frame.pixels.get(), frame.info, GST_MAP_READ);
  const char* channels = with_alpha && GST_VIDEO_INFO_HAS_ALPHA(&frame.info) ? "RGBA" : "RGBP";
  Problem problem;
  Images image =
      problem.check(ConstituteImage(frame.info.width, frame.info.height, channels,
                                    storage_of(frame.info), source.plane(0).data(), problem.get()));
  if (frame.orientation.mirrored) image = problem.check(FlopImage(image.get(), problem.get()));
  if (const int turns = frame.orientation.quarter_turns; turns != 0)
    image = problem.check(RotateImage(image.get(), 90.0 * turns, problem.get()));
  image->depth = GST_VIDEO_INFO_COMP_DEPTH(&frame.info, 0);
  g_strlcpy(image->magick, settings->magick, sizeof image->magick);

  size_t size = 0;
  const Owned<void, MagickFree> file(
      ImageToBlob(settings.get(), image.get(), &size, problem.get()));
  problem.check(file != nullptr);
  return {static_cast<const char*>(file.get()), size};
}

}  // namespace clnn::gst
