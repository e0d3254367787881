#pragma once

#include <memory>
#include <vector>

#include "engine/device/gles/context.h"

// Dma-bufs as textures.

namespace clnn::gles {

bool imports_dma_bufs(EGLDisplay display);

// The layouts, besides the linear one, in which the display takes both planes of NV12.
std::vector<uint64_t> tiled_modifiers(EGLDisplay display);

// Blocks.
std::shared_ptr<Memory> import_dma_buf(const std::shared_ptr<Context>& context,
                                       const DmaBufImage& image);

}  // namespace clnn::gles
