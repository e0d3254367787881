#include "va_interop/host_image.h"

#include <algorithm>
#include <vector>

#include "va_interop/status.h"

namespace clnn::va {
namespace {

// vaCreateImage takes only a format that the driver has listed.
VAImageFormat listed_format(VADisplay display, unsigned fourcc) {
  std::vector<VAImageFormat> formats(vaMaxNumImageFormats(display));
  int count = 0;
  check("vaQueryImageFormats", vaQueryImageFormats(display, formats.data(), &count));
  formats.resize(count);
  const auto found = std::ranges::find(formats, fourcc, &VAImageFormat::fourcc);
  require(found != formats.end(), "the VA driver cannot copy {} pictures",
          fourcc == VA_FOURCC_P010 ? "P010" : "NV12");
  return *found;
}

}  // namespace

HostImage::HostImage(VADisplay display, unsigned fourcc, Size size) : display_(display) {
  VAImageFormat format = listed_format(display, fourcc);
  check("vaCreateImage", vaCreateImage(display, &format, size.width, size.height, &image_));
}

HostImage::~HostImage() {
  unmap();
  vaDestroyImage(display_, image_.image_id);
}

std::span<std::byte> HostImage::map() {
  if (mapped_ == nullptr) check("vaMapBuffer", vaMapBuffer(display_, image_.buf, &mapped_));
  return {static_cast<std::byte*>(mapped_), image_.data_size};
}

void HostImage::unmap() {
  if (mapped_ != nullptr) vaUnmapBuffer(display_, image_.buf);
  mapped_ = nullptr;
}

}  // namespace clnn::va
