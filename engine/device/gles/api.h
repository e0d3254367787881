#pragma once

#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl31.h>
// After the core header, whose types it uses.
#include <GLES2/gl2ext.h>

#include <string>
#include <string_view>

#include "engine/base/error.h"

namespace clnn::gles {

// `list` is names with spaces between them, or null.
inline bool lists(const char* list, std::string_view name) {
  return list != nullptr &&
         fmt::format(" {} ", list).find(fmt::format(" {} ", name)) != std::string::npos;
}

inline bool has_extension(EGLDisplay display, std::string_view name) {
  return lists(eglQueryString(display, EGL_EXTENSIONS), name);
}

// An extension's function. It is not null just because it can be called: look for the extension.
template <typename Function>
Function extension_function(const char* name) {
  return reinterpret_cast<Function>(eglGetProcAddress(name));
}

inline void check_egl(std::string_view call, bool succeeded) {
  if (!succeeded) fail("{} failed with the EGL error {:#x}", call, eglGetError());
}

// The rest need a current context.

inline void check(std::string_view action) {
  const GLenum error = glGetError();
  require(error != GL_OUT_OF_MEMORY, "the device ran out of memory while {}", action);
  require(error != GL_CONTEXT_LOST_KHR, "the device was lost while {}", action);
  require(error == GL_NO_ERROR, "{} failed with the GL error {:#x}", action, error);
}

inline GLint gl_integer(GLenum name) {
  GLint value = 0;
  glGetIntegerv(name, &value);
  return value;
}

}  // namespace clnn::gles
