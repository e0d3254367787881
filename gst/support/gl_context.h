#pragma once

#include <gst/gst.h>

#include <memory>
#include <string>

#include "gst/support/ref.h"

// How the GLES back end joins a pipeline's OpenGL elements.

typedef struct _GstGLContext GstGLContext;  // NOLINT: as gst/gl/gstgl_fwd.h has it.

namespace clnn {
class Engine;
}

namespace clnn::gst {

constexpr const char* kGlMemoryFeature = "memory:GLMemory";

// The context of the elements upstream, else the application's; null if there is none. Sources ask
// for a display late: with `offers_display`, it is the one that they will get from
// offer_gl_display.
Ref<GstGLContext> find_gl_context(GstElement* element, bool offers_display = false);

// An engine that can read the textures that come to `element`. Null if they are not an EGL
// context's, or if that is on a device that `selector` does not allow.
std::shared_ptr<Engine> engine_for_textures(GstElement* element, const std::string& selector);

// Answers a query from upstream for a GL display. Unless a sink or the application has one, that is
// the best GLES device's, which needs no window system. False for any other query.
bool offer_gl_display(GstElement* element, GstQuery* query);

}  // namespace clnn::gst
