#include "engine/device/gles/egl_image.h"

#include <algorithm>
#include <array>

#include "engine/device/gles/gl_memory.h"

namespace clnn::gles {
namespace {

constexpr std::string_view kModifiers = "EGL_EXT_image_dma_buf_import_modifiers";
constexpr uint64_t kLinear = 0;
// DRM_FORMAT_MOD_INVALID: the layout is one that the kernel's driver knows of the buffer.
constexpr uint64_t kImplicit = (uint64_t{1} << 56) - 1;

constexpr EGLint fourcc(std::string_view code) {
  return code[0] | code[1] << 8 | code[2] << 16 | code[3] << 24;
}

// The DRM format whose channels R, G, B and A are a texel's samples in the order of memory.
EGLint drm_format(const ImageLayout& layout) {
  const bool wide = layout.channel_bytes == 2;
  switch (layout.channels) {
    case 1: return fourcc(wide ? "R16 " : "R8  ");
    case 2: return fourcc(wide ? "GR32" : "GR88");
    case 4: return fourcc(wide ? "AB48" : "AB24");
    default: fail("EGL imports no pixels of {} bytes", layout.texel_bytes());
  }
}

std::vector<EGLint> attributes_of(EGLDisplay display, const DmaBufImage& image) {
  constexpr EGLint kNames[4][5] = {
      {EGL_DMA_BUF_PLANE0_FD_EXT, EGL_DMA_BUF_PLANE0_OFFSET_EXT, EGL_DMA_BUF_PLANE0_PITCH_EXT,
       EGL_DMA_BUF_PLANE0_MODIFIER_LO_EXT, EGL_DMA_BUF_PLANE0_MODIFIER_HI_EXT},
      {EGL_DMA_BUF_PLANE1_FD_EXT, EGL_DMA_BUF_PLANE1_OFFSET_EXT, EGL_DMA_BUF_PLANE1_PITCH_EXT,
       EGL_DMA_BUF_PLANE1_MODIFIER_LO_EXT, EGL_DMA_BUF_PLANE1_MODIFIER_HI_EXT},
      {EGL_DMA_BUF_PLANE2_FD_EXT, EGL_DMA_BUF_PLANE2_OFFSET_EXT, EGL_DMA_BUF_PLANE2_PITCH_EXT,
       EGL_DMA_BUF_PLANE2_MODIFIER_LO_EXT, EGL_DMA_BUF_PLANE2_MODIFIER_HI_EXT},
      {EGL_DMA_BUF_PLANE3_FD_EXT, EGL_DMA_BUF_PLANE3_OFFSET_EXT, EGL_DMA_BUF_PLANE3_PITCH_EXT,
       EGL_DMA_BUF_PLANE3_MODIFIER_LO_EXT, EGL_DMA_BUF_PLANE3_MODIFIER_HI_EXT}};
  require(!image.parts.empty() && image.parts.size() <= std::size(kNames),
          "an image lies in 1 to 4 parts of dma-bufs, not {}", image.parts.size());
  const bool stated = image.modifier != kImplicit && has_extension(display, kModifiers);
  require(stated || image.modifier == kLinear || image.modifier == kImplicit,
          "the dma-buf is tiled or compressed (modifier {:#x}), and the driver lacks {}",
          image.modifier, kModifiers);

  std::vector<EGLint> list{EGL_WIDTH,
                           image.layout.width,  //
                           EGL_HEIGHT,
                           image.layout.height,  //
                           EGL_LINUX_DRM_FOURCC_EXT,
                           drm_format(image.layout)};
  for (size_t i = 0; i < image.parts.size(); ++i) {
    const auto& [descriptor, offset, pitch] = image.parts[i];
    const std::array<uint64_t, 5> values{static_cast<uint64_t>(descriptor), offset, pitch,
                                         image.modifier, image.modifier >> 32};
    for (size_t k = 0; k < (stated ? 5 : 3); ++k)
      list.insert(list.end(), {kNames[i][k], static_cast<EGLint>(values[k])});
  }
  list.push_back(EGL_NONE);
  return list;
}

// Those that a plain 2D texture can have.
std::vector<uint64_t> modifiers_of(EGLDisplay display, int channels) {
  const auto query =
      extension_function<PFNEGLQUERYDMABUFMODIFIERSEXTPROC>("eglQueryDmaBufModifiersEXT");
  std::array<EGLuint64KHR, 128> all{};
  std::array<EGLBoolean, 128> external_only{};
  EGLint count = 0;
  query(display, drm_format({.channels = channels}), all.size(), all.data(), external_only.data(),
        &count);
  std::vector<uint64_t> usable;
  for (EGLint i = 0; i < count; ++i) {
    if (external_only[i] == EGL_FALSE) usable.push_back(all[i]);
  }
  return usable;
}

}  // namespace

bool imports_dma_bufs(EGLDisplay display) {
  return has_extension(display, "EGL_EXT_image_dma_buf_import");
}

std::vector<uint64_t> tiled_modifiers(EGLDisplay display) {
  if (!has_extension(display, kModifiers)) return {};
  std::vector<uint64_t> both = modifiers_of(display, 1);
  const std::vector<uint64_t> chroma = modifiers_of(display, 2);
  std::erase_if(both, [&](uint64_t each) {
    return each == kLinear || std::ranges::find(chroma, each) == chroma.end();
  });
  return both;
}

std::shared_ptr<Memory> import_dma_buf(const std::shared_ptr<Context>& context,
                                       const DmaBufImage& image) {
  EGLDisplay display = context->parameters().display;
  require(imports_dma_bufs(display), "the EGL driver cannot import a dma-buf");
  const std::vector<EGLint> attributes = attributes_of(display, image);
  return context->run([&] {
    EGLImageKHR imported = extension_function<PFNEGLCREATEIMAGEKHRPROC>("eglCreateImageKHR")(
        display, EGL_NO_CONTEXT, EGL_LINUX_DMA_BUF_EXT, nullptr, attributes.data());
    check_egl(fmt::format("importing a dma-buf with the modifier {:#x}", image.modifier),
              imported != EGL_NO_IMAGE_KHR);
    GLuint texture = 0;
    glGenTextures(1, &texture);
    std::shared_ptr<Memory> memory = texture_memory(context, texture, image.layout, [=] {
      glDeleteTextures(1, &texture);
      extension_function<PFNEGLDESTROYIMAGEKHRPROC>("eglDestroyImageKHR")(display, imported);
    });
    glBindTexture(GL_TEXTURE_2D, texture);
    extension_function<PFNGLEGLIMAGETARGETTEXTURE2DOESPROC>("glEGLImageTargetTexture2DOES")(
        GL_TEXTURE_2D, imported);
    check("making a texture of a dma-buf");
    return memory;
  });
}

}  // namespace clnn::gles
