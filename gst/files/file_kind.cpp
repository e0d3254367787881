#include "gst/files/file_kind.h"

#include <glib.h>

#include <algorithm>
#include <array>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "gst/files/photo.h"
#include "gst/support/ref.h"

namespace clnn::gst {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr size_t kHeaderBytes = size_t{64} << 10;
constexpr size_t kLargestMotionJpegFrameBytes = size_t{16} << 20;

bool has_at(std::string_view bytes, size_t offset, std::string_view wanted) {
  return bytes.size() >= offset && bytes.substr(offset).starts_with(wanted);
}

bool is_motion_jpeg(const fs::path& file) {
  const std::string extension = lowercase_extension(file);
  if (extension == ".mjpeg" || extension == ".mjpg") return true;
  const std::string start = read_start(file, kLargestMotionJpegFrameBytes);
  const size_t second_picture = start.find("\xFF\xD9\xFF\xD8\xFF");
  if (second_picture == std::string::npos) return false;
  // Phones append gain maps and depth maps to a photo, and announce them in its metadata.
  return std::ranges::none_of(std::array{"Exif\0\0"sv, "MPF\0"sv, "/xap/1.0/"sv},
                              [&](auto metadata) { return start.find(metadata) < second_picture; });
}

}  // namespace

std::string_view photo_format_of(std::string_view start) {
  if (start.starts_with("\xFF\xD8\xFF")) return "JPEG";
  if (start.starts_with("\x89PNG\r\n\x1A\n")) return "PNG";
  if (start.starts_with("GIF87a") || start.starts_with("GIF89a")) return "GIF";
  if (start.starts_with("BM") && has_at(start, 15, "\0\0\0"sv)) return "BMP";
  if (start.starts_with("RIFF") && has_at(start, 8, "WEBP")) return "WEBP";
  for (const std::string_view signature : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (start.starts_with(signature)) return "TIFF";
  }
  const bool is_netpbm = start.size() > 2 && start[0] == 'P' && start[1] >= '1' &&
                         start[1] <= '6' && g_ascii_isspace(start[2]);
  return is_netpbm ? "PNM" : "";
}

std::string_view photo_format_in(const fs::path& file) {
  std::error_code error;
  const fs::file_status status = fs::status(file, error);
  require(status.type() != fs::file_type::not_found, "there is no such file");
  require(!error, "{}", error.message());
  require(!fs::is_directory(status), "this is a folder");
  if (!fs::is_regular_file(status)) return {};

  const std::string start = read_start(file, kHeaderBytes);
  require(!start.empty(), "this file is empty");
  for (const char* brand : {"ftypheic", "ftypheix", "ftypmif1", "ftypavif"}) {
    require(!has_at(start, 4, brand), "HEIF and AVIF are not supported. Convert it to JPEG or PNG");
  }
  const std::string_view format = photo_format_of(start);
  // Decoders would give the first frame, and no sign of the others.
  require(format != "PNG" || start.find("\0\0\0\10acTL"sv) >= start.find("IDAT"),
          "animated PNG is not supported. Convert it to GIF or to a video");
  require(format != "WEBP" || !has_at(start, 30, "ANIM"),
          "animated WebP is not supported. Convert it to GIF or to a video");
  return format == "JPEG" && is_motion_jpeg(file) ? "" : format;
}

std::string lowercase_extension(const fs::path& file) {
  return OwnedString(g_ascii_strdown(file.extension().c_str(), -1)).get();
}

PhotoFrame load_photo(const std::filesystem::path& file) {
  return with_context("cannot read " + file.string(), [&] {
    const std::string_view format = photo_format_in(file);
    require(!format.empty(), "it is not a photo");
    return read_photo(file, format).at(0);
  });
}

}  // namespace clnn::gst
