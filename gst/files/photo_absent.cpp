#include "engine/base/error.h"
#include "gst/files/photo.h"

namespace clnn::gst {
namespace {

[[noreturn]] void refuse() {
  fail("this build has no support for photos. Build it with GraphicsMagick: -Dpictures=enabled");
}

}  // namespace

std::vector<PhotoFrame> read_photo(const std::filesystem::path& /*file*/,
                                   std::string_view /*format*/) {
  refuse();
}

std::vector<PhotoFrame> decode_photo(std::string_view /*bytes*/, std::string_view /*format*/) {
  refuse();
}

std::string encode_photo(const PhotoFrame& /*frame*/, std::string_view /*format*/,
                         bool /*with_alpha*/, unsigned /*quality*/) {
  refuse();
}

}  // namespace clnn::gst
