#pragma once

#include <array>
#include <memory>

#include "clnn/engine.hpp"
#include "engine/dispatch/kernel_source.h"
#include "gst/overlay/scene.h"
#include "gst/video/video_format.h"

namespace clnn::gst {

// `images` says that the source's planes are images.
KernelSource overlay_source(const Target& device, bool images);

// Paints scenes on copies of frames that are on a device. Use it from one thread at a time.
class DevicePainter {
 public:
  explicit DevicePainter(std::shared_ptr<Engine> engine);

  // Only reads `source`, in which the scene's picture lies at `picture`. All of `target` is laid
  // out as `layout` says. Blocks until the device has finished.
  void paint(Scene scene, Frame source, const Rect& picture, const GstVideoInfo& layout,
             const std::shared_ptr<Memory>& target);

 private:
  struct Variant {
    std::unique_ptr<Kernel> kernel;
    size_t group_size = 1;
  };

  const Variant& variant_for(bool images);
  void upload(std::shared_ptr<Memory>& memory, std::span<const std::byte> bytes);

  std::shared_ptr<Engine> engine_;
  std::array<Variant, 2> variants_;
  std::shared_ptr<Memory> words_;
  std::shared_ptr<Memory> bytes_;
  std::unique_ptr<Queue> queue_;
};

}  // namespace clnn::gst
