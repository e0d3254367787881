#include "engine/device/gles/context.h"

#include <array>
#include <utility>

namespace clnn::gles {
namespace {

// New tasks wait this long at most, while the device is busy with earlier ones.
constexpr GLuint64 kFenceWaitNanoseconds = 300'000;

}  // namespace

Context::Context(const ContextParameters& parameters, std::shared_ptr<void> owner)
    : parameters_(parameters), owner_(std::move(owner)) {
  run([this] { create(); });
}

// The display stays initialised: everyone in the process who asks for it gets the same one.
Context::~Context() {
  post([this] {
    eglMakeCurrent(parameters_.display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglDestroyContext(parameters_.display, context_);
    eglReleaseThread();
  });
}

void Context::create() {
  EGLDisplay display = parameters_.display;
  check_egl("eglInitialize", eglInitialize(display, nullptr, nullptr));
  // A share group has one API. Desktop OpenGL runs the same shaders from version 4.5.
  EGLint api = EGL_OPENGL_ES_API;
  if (parameters_.context != EGL_NO_CONTEXT) {
    check_egl("eglQueryContext",
              eglQueryContext(display, parameters_.context, EGL_CONTEXT_CLIENT_TYPE, &api));
  }
  const bool embedded = api == EGL_OPENGL_ES_API;
  check_egl("eglBindAPI", eglBindAPI(api));

  const std::array<EGLint, 5> any_config{EGL_SURFACE_TYPE, 0, EGL_RENDERABLE_TYPE,
                                         embedded ? EGL_OPENGL_ES3_BIT : EGL_OPENGL_BIT, EGL_NONE};
  EGLConfig config = EGL_NO_CONFIG_KHR;
  EGLint count = 0;
  check_egl("eglChooseConfig", eglChooseConfig(display, any_config.data(), &config, 1, &count));
  std::array<EGLint, 7> wanted{EGL_CONTEXT_MAJOR_VERSION,
                               embedded ? 3 : 4,
                               EGL_CONTEXT_MINOR_VERSION,
                               embedded ? 1 : 5,
                               embedded ? EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT
                                        : EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY,
                               EGL_LOSE_CONTEXT_ON_RESET,
                               EGL_NONE};
  context_ = eglCreateContext(display, config, parameters_.context, wanted.data());
  if (context_ != EGL_NO_CONTEXT) {
    reset_status_ = reinterpret_cast<ResetStatus>(
        eglGetProcAddress(embedded ? "glGetGraphicsResetStatusEXT" : "glGetGraphicsResetStatus"));
  } else {  // The driver cannot tell of resets, or the share group does not ask it to.
    wanted[4] = EGL_NONE;
    context_ = eglCreateContext(display, config, parameters_.context, wanted.data());
  }
  check_egl(embedded ? "creating an OpenGL ES 3.1 context" : "creating an OpenGL 4.5 context",
            context_ != EGL_NO_CONTEXT);
  if (eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context_) != EGL_TRUE) {
    eglDestroyContext(display, context_);
    fail("the EGL driver has no contexts without a surface");
  }

  // A texture whose own filter wants mipmaps would read as zeros.
  GLuint nearest = 0;
  glGenSamplers(1, &nearest);
  glSamplerParameteri(nearest, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  glSamplerParameteri(nearest, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  for (GLint unit = 0; unit < gl_integer(GL_MAX_COMPUTE_TEXTURE_IMAGE_UNITS); ++unit)
    glBindSampler(unit, nearest);
}

void Context::after_fence(std::function<void(bool passed)> then) {
  fences_.push_back({glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0), std::move(then)});
  glFlush();
  if (fences_.size() == 1) post([this] { watch_fences(); });
}

// Takes turns with the other tasks for as long as there are fences.
void Context::watch_fences() {
  const GLenum status = glClientWaitSync(fences_.front().sync, 0, kFenceWaitNanoseconds);
  if (status != GL_TIMEOUT_EXPIRED) {
    glDeleteSync(fences_.front().sync);
    // A reset signals every fence, and is reported only until it is over.
    is_lost_ = is_lost_ || (reset_status_ != nullptr && reset_status_() != GL_NO_ERROR);
    fences_.front().then(!is_lost_ && status != GL_WAIT_FAILED);
    fences_.pop_front();
  }
  if (!fences_.empty()) post([this] { watch_fences(); });
}

}  // namespace clnn::gles
