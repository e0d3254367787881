#pragma once

#include <cstdint>

// Linking this gives the real EGL driver the dma-buf import that a software one lacks. It takes any
// memory file, linear or tiled as the software VA driver does it, and refuses other modifiers. An
// image shows what the file holds when its texture is bound.

namespace clnn::gst::test {

constexpr uint64_t kTiledModifier = 0x0100000000000002;

struct EglImageCounts {
  int created = 0;
  int alive = 0;
};

EglImageCounts egl_image_counts();

// Fences pass as before, and the driver tells of the reset once, if it is asked.
void reset_gpu();

// Whether the driver has the extension for modifiers. It has at first.
void offer_modifiers(bool offered);

}  // namespace clnn::gst::test
