#include "gst/support/gl_context.h"

#include <gst/gl/egl/gstgldisplay_egl.h>
#include <gst/gl/egl/gstgldisplay_egl_device.h>
#include <gst/gl/gl.h>

#include <algorithm>

#include "clnn/engine.hpp"
#include "engine/base/error.h"
#include "engine/device/gles/displays.h"
#include "gst/support/peer_context.h"

namespace clnn::gst {
namespace {

constexpr const char* kApplicationContextType = "gst.gl.app_context";

Ref<GstGLContext> gl_context_in(const Ref<GstContext>& context) {
  GstGLContext* found = nullptr;
  if (context) {
    gst_structure_get(gst_context_get_structure(context.get()), "context", GST_TYPE_GL_CONTEXT,
                      &found, nullptr);
  }
  return adopt(found);
}

// A source makes its context only after its caps, and then takes the one that its display has.
Ref<GstGLContext> context_on(GstGLDisplay* display, GstGLContext* shared) {
  GST_OBJECT_LOCK(display);
  GstGLContext* context = gst_gl_display_get_gl_context_for_thread(display, nullptr);
  if (!context && gst_gl_display_create_context(display, shared, &context, nullptr))
    gst_gl_display_add_context(display, context);
  GST_OBJECT_UNLOCK(display);
  return adopt(context);
}

// It is never freed, as GStreamer would then terminate the EGLDisplay under every engine on it.
GstGLDisplay* headless_display() {
  static GstGLDisplay* const display = []() -> GstGLDisplay* {
    const std::vector<gles::FoundDevice> devices = gles::find_devices(true);
    if (devices.empty()) return nullptr;
    const gles::FoundDevice& best = *std::ranges::max_element(devices, {}, [](const auto& each) {
      return each.info.kind == DeviceKind::other ? 0 : static_cast<int>(each.info.kind);
    });
    auto* made =
        best.egl_device
            ? GST_GL_DISPLAY(gst_gl_display_egl_device_new_with_egl_device(best.egl_device))
            : GST_GL_DISPLAY(gst_gl_display_egl_new_with_egl_display(best.display));
    GST_OBJECT_FLAG_SET(made, GST_OBJECT_FLAG_MAY_BE_LEAKED);
    return made;
  }();
  return display;
}

// A sink's, the application's, or else the headless one. Null if there is no GLES device.
Ref<GstContext> display_to_offer(GstElement* element) {
  const char* type = GST_GL_DISPLAY_CONTEXT_TYPE;
  if (auto shown = peer_context(adopt(gst_element_get_static_pad(element, "src")).get(), type))
    return shown;
  if (auto given = application_context(element, type)) return given;
  if (!headless_display()) return {};
  auto context = adopt(gst_context_new(type, TRUE));
  gst_context_set_gl_display(context.get(), headless_display());
  return context;
}

}  // namespace

Ref<GstGLContext> find_gl_context(GstElement* element, bool offers_display) {
  const auto sink = adopt(gst_element_get_static_pad(element, "sink"));
  if (auto local = gl_context_in(peer_context(sink.get(), "gst.gl.local_context"))) return local;
  auto given = gl_context_in(application_context(element, kApplicationContextType));
  Ref<GstContext> holder = peer_context(sink.get(), GST_GL_DISPLAY_CONTEXT_TYPE);
  if (!holder && given) return given;
  if (!holder && offers_display) holder = display_to_offer(element);
  GstGLDisplay* display = nullptr;
  if (!holder || !gst_context_get_gl_display(holder.get(), &display)) return {};
  return context_on(adopt(display).get(), given.get());
}

std::shared_ptr<Engine> engine_for_textures(GstElement* element, const std::string& selector) try {
  Ref<GstGLContext> context = find_gl_context(element, resolve_selector(selector) == "gles");
  if (!context || gst_gl_context_get_gl_platform(context.get()) != GST_GL_PLATFORM_EGL)
    return nullptr;
  const auto display = adopt(gst_gl_display_egl_from_gl_display(context->display));
  const gles::ContextParameters parameters{
      // NOLINTBEGIN(performance-no-int-to-ptr): GStreamer gives handles as integers.
      reinterpret_cast<void*>(gst_gl_display_get_handle(GST_GL_DISPLAY(display.get()))),
      reinterpret_cast<void*>(gst_gl_context_get_gl_context(context.get()))};
  // NOLINTEND(performance-no-int-to-ptr)
  auto engine = Engine::borrow_gl(parameters, {context.release(), gst_object_unref});
  select_device({engine->info()}, selector);
  return engine;
} catch (const Error&) {
  return nullptr;
}

bool offer_gl_display(GstElement* element, GstQuery* query) {
  const char* type = nullptr;
  if (GST_QUERY_TYPE(query) != GST_QUERY_CONTEXT || !gst_query_parse_context_type(query, &type) ||
      !g_str_equal(type, GST_GL_DISPLAY_CONTEXT_TYPE)) {
    return false;
  }
  const Ref<GstContext> context = display_to_offer(element);
  if (context) gst_query_set_context(query, context.get());
  return static_cast<bool>(context);
}

}  // namespace clnn::gst
