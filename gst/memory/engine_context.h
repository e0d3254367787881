#pragma once

#include <gst/gst.h>

#include <memory>
#include <mutex>
#include <string>

#include "gst/support/element.h"
#include "gst/support/va_display.h"

namespace clnn {
class Engine;
}

namespace clnn::gst {

constexpr const char* kEngineContextType = "clnn.engine";

// Give it to gst_element_set_context(), on a pipeline or an element, to choose the engine.
Ref<GstContext> make_engine_context(std::shared_ptr<Engine> engine);

// Null if the context is of another type.
std::shared_ptr<Engine> engine_of(const GstContext* context);

// How one element comes by its engine and shares it. Safe to use from any thread.
class EngineSlot {
 public:
  static constexpr const char* kSelectorDescription =
      "auto, gpu, cpu, opencl, gles, or an index or part of a name from `clnn devices`";

  explicit EngineSlot(Element& owner) : owner_(owner) {}

  // Blocks. Takes the first engine that is on a device that `selector` allows: the application's, a
  // neighbouring element's, or the process's own for the VA display upstream. With `needs_display`
  // the application's display will do too. The engine stays the same until close(). `auto` is
  // an OpenCL device here.
  std::shared_ptr<Engine> open(const std::string& selector, bool needs_display = false);
  // The same with either back end, for frames with these caps. Textures choose their own context.
  std::shared_ptr<Engine> open_for(const std::string& selector, const GstCaps* caps);
  void close();

  // False if this is not a query for an engine, or there is none yet.
  bool answer(GstQuery* query) const;

 private:
  std::shared_ptr<Engine> open_selected(const std::string& wanted, bool needs_display,
                                        const GstCaps* caps);
  std::shared_ptr<Engine> find_shared(const std::string& selector) const;
  std::shared_ptr<Engine> given() const;
  VaDisplay find_display(bool needed) const;

  Element& owner_;
  mutable std::mutex mutex_;
  std::shared_ptr<Engine> in_use_;
};

}  // namespace clnn::gst
