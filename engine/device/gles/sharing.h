#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/device/device.h"

// How a GLES engine reads pictures that someone else made.

namespace clnn::gles {

struct ContextParameters {
  void* display = nullptr;  // An EGLDisplay.
  void* context = nullptr;  // The EGLContext whose textures the engine may read, if any.

  bool operator==(const ContextParameters&) const = default;
};

// One plane of a picture. The descriptors stay the caller's.
struct DmaBufImage {
  struct Part {
    int descriptor = -1;
    uint32_t offset_bytes = 0;
    uint32_t pitch_bytes = 0;
  };

  ImageLayout layout;
  uint64_t modifier = 0;    // DRM's: 0 is linear.
  std::vector<Part> parts;  // The pixels, and then what a compressed layout adds.
};

// Every method may be called from any thread, and throws Error with the cause of a refusal. Whoever
// launches a kernel on shared memory keeps the original alive until that has ended.
class Sharing {
 public:
  // Throws Error if `device` is not a GLES device.
  static Sharing& of(Device& device);

  virtual const ContextParameters& parameters() const = 0;

  // A GL_TEXTURE_2D of the shared context.
  virtual std::shared_ptr<Memory> share(unsigned texture, const ImageLayout& layout) = 0;
  virtual std::shared_ptr<Memory> share(const DmaBufImage& image) = 0;

  // What is submitted from now on runs after this flushed GLsync, which the engine then deletes.
  virtual void run_after(void* fence) = 0;

 protected:
  ~Sharing() = default;
};

}  // namespace clnn::gles
