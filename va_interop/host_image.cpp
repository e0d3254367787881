#include "va_interop/host_image.h"

#include "va_interop/status.h"

namespace clnn::va {

HostImage::HostImage(VADisplay display, unsigned fourcc, Size size) : display_(display) {
  VAImageFormat format{.fourcc = fourcc,
                       .byte_order = VA_LSB_FIRST,
                       .bits_per_pixel = fourcc == VA_FOURCC_P010 ? 24U : 12U};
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
