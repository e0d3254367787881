#include "tests/gst/rig/egl_stand_in.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <vector>

#include "engine/base/file_descriptor.h"
#include "engine/base/shape.h"
#include "engine/device/gles/api.h"

namespace clnn::gst::test {
namespace {

template <typename Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

struct Format {
  GLint stored;
  GLenum channels;
  int sample_bytes;
  int texel_bytes;
};

const std::map<std::string, Format> kFormats{{"R8  ", {GL_R8, GL_RED, 1, 1}},
                                             {"GR88", {GL_RG8, GL_RG, 1, 2}},
                                             {"R16 ", {GL_R16_EXT, GL_RED, 2, 2}},
                                             {"GR32", {GL_RG16_EXT, GL_RG, 2, 4}},
                                             {"AB24", {GL_RGBA8, GL_RGBA, 1, 4}}};

struct Image {
  void fill_bound_texture() const {
    const int tile_rows = format.channels == GL_RG ? 16 : 32;
    std::vector<std::byte> bytes(pitch * (tiled ? round_up(height, tile_rows) : height));
    EXPECT_GT(pread(file.get(), bytes.data(), bytes.size(), offset), 0);
    if (tiled) std::ranges::reverse(bytes);
    glPixelStorei(GL_UNPACK_ALIGNMENT, 1);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, pitch / format.texel_bytes);
    glTexImage2D(GL_TEXTURE_2D, 0, format.stored, width, height, 0, format.channels,
                 format.sample_bytes == 2 ? GL_UNSIGNED_SHORT : GL_UNSIGNED_BYTE, bytes.data());
  }

  FileDescriptor file;
  Format format;
  int width;
  int height;
  int offset;
  int pitch;
  bool tiled;
};

std::atomic<bool> has_modifiers = true;
std::atomic<int> created = 0;
std::atomic<int> alive = 0;
// Those of the context that is current on this thread.
thread_local std::map<GLuint, const Image*> images_by_texture;

EGLImageKHR create_image(EGLDisplay /*display*/, EGLContext context, EGLenum target,
                         EGLClientBuffer buffer, const EGLint* list) {
  EXPECT_TRUE(target == EGL_LINUX_DMA_BUF_EXT && context == EGL_NO_CONTEXT && buffer == nullptr);
  std::map<EGLint, EGLint> given;
  for (; *list != EGL_NONE; list += 2) given[list[0]] = list[1];
  EXPECT_EQ(given.contains(EGL_DMA_BUF_PLANE0_MODIFIER_LO_EXT), has_modifiers);
  const uint64_t modifier = static_cast<uint64_t>(given[EGL_DMA_BUF_PLANE0_MODIFIER_HI_EXT]) << 32 |
                            static_cast<uint32_t>(given[EGL_DMA_BUF_PLANE0_MODIFIER_LO_EXT]);
  const auto format =
      kFormats.find({reinterpret_cast<const char*>(&given.at(EGL_LINUX_DRM_FOURCC_EXT)), 4});
  if (format == kFormats.end() || (modifier != 0 && modifier != kTiledModifier)) return nullptr;
  ++created;
  ++alive;
  return new Image{FileDescriptor(fcntl(given.at(EGL_DMA_BUF_PLANE0_FD_EXT), F_DUPFD_CLOEXEC, 0)),
                   format->second,
                   given.at(EGL_WIDTH),
                   given.at(EGL_HEIGHT),
                   given.at(EGL_DMA_BUF_PLANE0_OFFSET_EXT),
                   given.at(EGL_DMA_BUF_PLANE0_PITCH_EXT),
                   modifier != 0};
}

EGLBoolean destroy_image(EGLDisplay /*display*/, EGLImageKHR image) {
  std::erase_if(images_by_texture, [&](const auto& each) { return each.second == image; });
  delete static_cast<Image*>(image);
  --alive;
  return EGL_TRUE;
}

void attach_image(GLenum target, GLeglImageOES image) {
  EXPECT_EQ(target, GLenum{GL_TEXTURE_2D});
  images_by_texture[gles::gl_integer(GL_TEXTURE_BINDING_2D)] = static_cast<const Image*>(image);
}

EGLBoolean query_modifiers(EGLDisplay /*display*/, EGLint /*format*/, EGLint /*room*/,
                           EGLuint64KHR* modifiers, EGLBoolean* external_only, EGLint* count) {
  constexpr std::array<EGLuint64KHR, 3> kAll{0, kTiledModifier, kTiledModifier + 1};
  std::ranges::copy(kAll, modifiers);
  std::ranges::copy(std::array<EGLBoolean, 3>{EGL_FALSE, EGL_FALSE, EGL_TRUE}, external_only);
  *count = kAll.size();
  return EGL_TRUE;
}

std::atomic<bool> was_reset = false;

GLenum reset_status() {
  return was_reset.exchange(false) ? GL_GUILTY_CONTEXT_RESET_EXT : GL_NO_ERROR;
}

}  // namespace

void reset_gpu() { was_reset = true; }

EglImageCounts egl_image_counts() { return {created, alive}; }

void offer_modifiers(bool offered) { has_modifiers = offered; }

// These come before the libraries' own. Only the engine is told of the extensions, so GStreamer's
// GL elements do not use them. NOLINTBEGIN(readability-identifier-naming)
extern "C" {

const char* eglQueryString(EGLDisplay dpy, EGLint name) {
  const char* text = real<decltype(eglQueryString)>("eglQueryString")(dpy, name);
  Dl_info caller;
  dladdr(__builtin_return_address(0), &caller);
  if (dpy == EGL_NO_DISPLAY || name != EGL_EXTENSIONS ||
      std::string_view(caller.dli_fname).find("libclnn.") == std::string_view::npos) {
    return text;
  }
  return has_modifiers ? "EGL_EXT_image_dma_buf_import EGL_EXT_image_dma_buf_import_modifiers"
                       : "EGL_EXT_image_dma_buf_import";
}

__eglMustCastToProperFunctionPointerType eglGetProcAddress(const char* procname) {
  using Any = __eglMustCastToProperFunctionPointerType;
  static const std::map<std::string_view, Any> ours{
      {"glGetGraphicsResetStatusEXT", reinterpret_cast<Any>(reset_status)},
      {"eglCreateImageKHR", reinterpret_cast<Any>(create_image)},
      {"eglDestroyImageKHR", reinterpret_cast<Any>(destroy_image)},
      {"glEGLImageTargetTexture2DOES", reinterpret_cast<Any>(attach_image)},
      {"eglQueryDmaBufModifiersEXT", reinterpret_cast<Any>(query_modifiers)}};
  const auto found = ours.find(procname);
  return found != ours.end() ? found->second
                             : real<decltype(eglGetProcAddress)>("eglGetProcAddress")(procname);
}

void glBindTexture(GLenum target, GLuint texture) {
  real<decltype(glBindTexture)>("glBindTexture")(target, texture);
  if (images_by_texture.contains(texture)) images_by_texture[texture]->fill_bound_texture();
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace clnn::gst::test
