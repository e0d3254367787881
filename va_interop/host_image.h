#pragma once

#include <va/va.h>

#include <cstddef>
#include <span>

#include "clnn/results.hpp"

namespace clnn::va {

// A linear NV12 or P010 picture in host memory, which the driver copies to or from a surface.
class HostImage {
 public:
  HostImage(VADisplay display, unsigned fourcc, Size size);
  HostImage(const HostImage&) = delete;
  HostImage& operator=(const HostImage&) = delete;
  ~HostImage();

  const VAImage& image() const { return image_; }
  // Valid until unmap(), or while this lives.
  std::span<std::byte> map();
  void unmap();

 private:
  VADisplay display_;
  VAImage image_{};
  void* mapped_ = nullptr;
};

}  // namespace clnn::va
