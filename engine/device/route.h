#pragma once

#include <string_view>

namespace clnn {

// How pixels that someone else made reach a kernel.
enum class Route {
  va_sharing,     // cl_intel_va_api_media_sharing
  dma_buf_khr,    // cl_khr_external_memory_dma_buf
  dma_buf_arm,    // cl_arm_import_memory_dma_buf
  opaque_fd,      // cl_khr_external_memory_opaque_fd, which takes CUDA's memory
  cl_image,       // Images of the engine's context
  cl_buffer,      // Buffers of the engine's context
  usm,            // cl_intel_unified_shared_memory
  gl_texture,     // Textures of the GL context that the engine shares
  egl_image,      // EGL_EXT_image_dma_buf_import, with modifiers
  host_in_place,  // System memory that the device reads where it lies
  host_copy,      // The only route that copies
};

constexpr std::string_view route_name(Route route) {
  switch (route) {
    case Route::va_sharing: return "va-sharing";
    case Route::dma_buf_khr: return "dma-buf-khr";
    case Route::dma_buf_arm: return "dma-buf-arm";
    case Route::opaque_fd: return "opaque-fd";
    case Route::cl_image: return "cl-image";
    case Route::cl_buffer: return "cl-buffer";
    case Route::usm: return "usm";
    case Route::gl_texture: return "gl-texture";
    case Route::egl_image: return "egl-image";
    case Route::host_in_place: return "host-in-place";
    case Route::host_copy: break;
  }
  return "host-copy";
}

}  // namespace clnn
