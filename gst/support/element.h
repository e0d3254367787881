#pragma once

#include <gst/gst.h>

#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "gst/support/contribution.h"
#include "gst/support/ref.h"

#define GST_CAT_DEFAULT ::clnn::gst::debug_category()

namespace clnn::gst {

// `clnn` in GST_DEBUG.
GstDebugCategory* debug_category();

class Element;

// One row of an element's property table. gst/support/property.h makes them.
struct Property {
  GParamSpec* spec = nullptr;
  std::function<void(Element&, GValue*)> get;
  std::function<void(Element&, const GValue*)> set;  // Empty if read-only.
};

// All that GStreamer must know about a kind of element.
struct ElementClass {
  const char* name = nullptr;
  const char* type_name = nullptr;
  const char* title = nullptr;
  const char* classification = nullptr;
  const char* description = nullptr;
  Ref<GstCaps> sink_caps;
  Ref<GstCaps> source_caps;
  std::vector<Property> properties;
};

// The C++ side of a GstElement, which creates it in instance-init and deletes it in finalize.
class Element {
 public:
  explicit Element(GstElement* element) : element_(element) {}
  Element(const Element&) = delete;
  Element& operator=(const Element&) = delete;
  virtual ~Element() = default;

  // The object of a GstElement that was registered as a T.
  template <typename T = Element>
  static T& of(gpointer element) {
    return static_cast<T&>(find(element));
  }

  static bool is_ours(GstElement* element);
  // Those of the process.
  static std::vector<Ref<GstElement>> all();

  // From any thread.
  virtual Contribution contribution() const { return {}; }

  GstElement* element() const { return element_; }

  // Reads or writes a member that the property table points to, from any thread.
  template <typename T>
  T setting(const T& member) const {
    const std::lock_guard lock(settings_mutex_);
    return member;
  }
  template <typename T>
  void change_setting(T& member, T value) {
    const std::lock_guard lock(settings_mutex_);
    member = std::move(value);
  }

  // Every entry from C goes through this: an exception becomes an error on the bus, and false.
  template <typename Action>
  bool attempt(Action&& action) noexcept {
    try {
      std::forward<Action>(action)();
      return true;
    } catch (const std::exception& error) {
      post(GST_MESSAGE_ERROR, error.what());
      return false;
    }
  }

  // Logs the text and puts it on the bus, as an error, a warning or information.
  void post(GstMessageType type, const std::string& text) const;

 private:
  static Element& find(gpointer element);

  GstElement* element_;
  mutable std::mutex settings_mutex_;
};

struct ElementFactory {
  ElementClass description;
  GType base_type;
  void (*install_methods)(gpointer element_class);
  Element* (*create)(GstElement* element);
};

// `factory` must live as long as the process.
bool register_element(GstPlugin* plugin, const ElementFactory& factory);

// T derives from Element and has the static functions describe(), base_type() and
// install_methods(), of which its base class usually supplies the last two.
template <typename T>
bool register_element(GstPlugin* plugin) {
  static const auto* const factory =
      new ElementFactory{T::describe(), T::base_type(), T::install_methods,
                         [](GstElement* element) -> Element* { return new T(element); }};
  return register_element(plugin, *factory);
}

}  // namespace clnn::gst
