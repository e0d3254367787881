#pragma once

#include <gst/gst.h>

#include <memory>
#include <type_traits>
#include <utility>

#include "engine/base/owned.h"

namespace clnn::gst {

template <typename T, typename... Others>
constexpr bool kIsOneOf = (std::is_same_v<T, Others> || ...);

// One reference to a GObject or a GstMiniObject. Make it with adopt() or share().
template <typename T>
class Ref {
 public:
  Ref() = default;
  explicit Ref(T* adopted) : pointer_(adopted) {}
  Ref(const Ref& other) : pointer_(add_reference(other.pointer_)) {}
  Ref(Ref&& other) noexcept : pointer_(other.release()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(pointer_, other.pointer_);
    return *this;
  }
  ~Ref() {
    if (!pointer_) return;
    if constexpr (kIsMiniObject) {
      gst_mini_object_unref(GST_MINI_OBJECT_CAST(pointer_));
    } else {
      g_object_unref(pointer_);
    }
  }

  T* get() const { return pointer_; }
  T* operator->() const { return pointer_; }
  explicit operator bool() const { return pointer_ != nullptr; }
  // Hands the reference to a function that takes ownership.
  T* release() { return std::exchange(pointer_, nullptr); }

  static T* add_reference(T* pointer) {
    if (!pointer) return nullptr;
    if constexpr (kIsMiniObject) {
      gst_mini_object_ref(GST_MINI_OBJECT_CAST(pointer));
    } else {
      g_object_ref(static_cast<gpointer>(pointer));
    }
    return pointer;
  }

 private:
  static constexpr bool kIsMiniObject = kIsOneOf<T, GstBuffer, GstCaps, GstContext, GstEvent,
                                                 GstMemory, GstMessage, GstQuery, GstSample>;

  T* pointer_ = nullptr;
};

// Takes over the caller's reference.
template <typename T>
Ref<T> adopt(T* pointer) {
  return Ref<T>(pointer);
}

// Adds a reference.
template <typename T>
Ref<T> share(T* pointer) {
  return Ref<T>(Ref<T>::add_reference(pointer));
}

// Takes a new GstObject, whose reference is floating.
template <typename T>
Ref<T> sink_reference(T* floating) {
  return adopt(static_cast<T*>(gst_object_ref_sink(floating)));
}

using OwnedStructure = Owned<GstStructure, gst_structure_free>;

}  // namespace clnn::gst
