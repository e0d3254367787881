#include "gst/memory/engine_context.h"

#include <gst/allocators/gstdmabuf.h>

#include "clnn/engine.hpp"
#include "clnn/sharing.hpp"
#include "gst/memory/cl_memory.h"
#include "gst/support/gl_context.h"
#include "gst/support/peer_context.h"
#include "gst/video/video_format.h"

namespace clnn::gst {
namespace {

using SharedEngine = std::shared_ptr<Engine>;

constexpr const char* kEngineField = "engine";

GType shared_engine_type() {
  static const GType type = g_boxed_type_register_static(
      "ClnnSharedEngine",
      [](gpointer engine) -> gpointer {
        return new SharedEngine(*static_cast<SharedEngine*>(engine));
      },
      [](gpointer engine) { delete static_cast<SharedEngine*>(engine); });
  return type;
}

bool fits(const SharedEngine& engine, const std::string& selector) {
  if (!engine || selector == "auto") return engine != nullptr;
  const DeviceInfo& device = engine->info();
  if (selector == "opencl" || selector == "gles")
    return (device.api == Api::gles) == (selector == "gles");
  return select_device(selector).index == device.index;
}

// Surfaces are mostly tiled, which OpenCL's import of dma-bufs cannot be told.
bool reads_in_place(const Engine& engine, const VaDisplay& display) {
  const DeviceInfo& device = engine.info();
  if (device.api == Api::gles)
    return display.render_node.empty() || device.render_node == display.render_node;
  if (display.handle == nullptr) return opencl::dma_buf_route(device).has_value();
  return opencl::Sharing::of(engine.device()).parameters().va_display == display.handle;
}

Ref<GstPad> pad_of(GstElement* element, const char* name) {
  return adopt(gst_element_get_static_pad(element, name));
}

}  // namespace

Ref<GstContext> make_engine_context(SharedEngine engine) {
  auto context = adopt(gst_context_new(kEngineContextType, TRUE));
  gst_structure_set(gst_context_writable_structure(context.get()), kEngineField,
                    shared_engine_type(), &engine, nullptr);
  return context;
}

SharedEngine engine_of(const GstContext* context) {
  if (!context || !gst_context_has_context_type(context, kEngineContextType)) return nullptr;
  const GValue* value = gst_structure_get_value(gst_context_get_structure(context), kEngineField);
  if (!value || !G_VALUE_HOLDS(value, shared_engine_type())) return nullptr;
  return *static_cast<const SharedEngine*>(g_value_get_boxed(value));
}

SharedEngine EngineSlot::open(const std::string& selector, bool needs_display) {
  // The environment may pick among OpenCL's devices, but cannot make OpenCL memory work on GLES.
  const std::string wanted = resolve_selector(selector);
  const bool any = wanted == "auto" || (wanted == "gles" && selector != wanted);
  return open_selected(any ? "opencl" : wanted, needs_display, nullptr);
}

SharedEngine EngineSlot::open_for(const std::string& selector, const GstCaps* caps) {
  if (has_feature(caps, CLNN_CAPS_FEATURE_CL_MEMORY)) return open(selector);
  return open_selected(selector.empty() ? "auto" : selector, has_feature(caps, kVaMemoryFeature),
                       caps);
}

SharedEngine EngineSlot::open_selected(const std::string& wanted, bool needs_display,
                                       const GstCaps* caps) {
  if (const std::lock_guard lock(mutex_); in_use_) return in_use_;
  SharedEngine engine = find_shared(wanted);
  if constexpr (CLNN_HAS_GL) {
    if (!engine && caps != nullptr && has_feature(caps, kGlMemoryFeature))
      engine = engine_for_textures(owner_.element(), wanted);
  }
  // No have-context message follows: Engine::open() shares by itself, and a bin would hand this
  // element's choice of device to every other.
  if (!engine) {
    const VaDisplay display = find_display(needs_display);
    engine = Engine::open_for_display(display.handle, display.owner, wanted);
    const std::string choice = resolve_selector(wanted);
    const bool on_gpu = display.handle != nullptr ||
                        (caps != nullptr && has_feature(caps, GST_CAPS_FEATURE_MEMORY_DMABUF));
    if (on_gpu && (choice == "auto" || choice == "gpu") && !reads_in_place(*engine, display)) {
      if (const auto other = gles_device_for_frames(list_devices(), display.render_node))
        engine = Engine::open(std::to_string(other->index));
    }
  }
  const std::lock_guard lock(mutex_);
  if (!in_use_) in_use_ = engine;
  return in_use_;
}

SharedEngine EngineSlot::given() const {
  return engine_of(adopt(gst_element_get_context(owner_.element(), kEngineContextType)).get());
}

// GStreamer's custom is downstream first, but it is upstream's engine that holds the frames.
SharedEngine EngineSlot::find_shared(const std::string& selector) const {
  if (SharedEngine engine = given(); fits(engine, selector)) return engine;
  GstElement* element = owner_.element();
  for (const char* pad_name : {"sink", "src"}) {
    SharedEngine engine =
        engine_of(peer_context(pad_of(element, pad_name).get(), kEngineContextType).get());
    if (fits(engine, selector)) return engine;
  }
  SharedEngine engine = engine_of(application_context(element, kEngineContextType).get());
  return fits(engine, selector) ? engine : nullptr;
}

// With several GPUs, only the display of the element upstream is sure to hold the surfaces.
VaDisplay EngineSlot::find_display(bool needed) const {
  VaDisplay upstream = VaDisplay::upstream_of(pad_of(owner_.element(), "sink").get());
  if (upstream.handle || !needed) return upstream;
  return VaDisplay::of(application_context(owner_.element(), VaDisplay::kContextType).get());
}

void EngineSlot::close() {
  SharedEngine last;  // Its destruction may wait for the device.
  const std::lock_guard lock(mutex_);
  last.swap(in_use_);
}

bool EngineSlot::answer(GstQuery* query) const {
  const char* type = nullptr;
  if (GST_QUERY_TYPE(query) != GST_QUERY_CONTEXT || !gst_query_parse_context_type(query, &type) ||
      !g_str_equal(type, kEngineContextType)) {
    return false;
  }
  const SharedEngine offered = given();
  const std::lock_guard lock(mutex_);
  if (!in_use_ && !offered) return false;
  gst_query_set_context(query, make_engine_context(in_use_ ? in_use_ : offered).get());
  return true;
}

}  // namespace clnn::gst
