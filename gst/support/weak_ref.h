#pragma once

#include "gst/support/ref.h"

namespace clnn::gst {

// Knows a GObject without keeping it alive. Safe to use from any thread.
template <typename T>
class WeakRef {
 public:
  explicit WeakRef(T* object = nullptr) { g_weak_ref_init(&ref_, object); }
  WeakRef(const WeakRef&) = delete;
  WeakRef& operator=(const WeakRef&) = delete;
  ~WeakRef() { g_weak_ref_clear(&ref_); }

  void reset(T* object) { g_weak_ref_set(&ref_, object); }
  // Null once the object is gone.
  Ref<T> lock() const { return adopt(static_cast<T*>(g_weak_ref_get(&ref_))); }

 private:
  mutable GWeakRef ref_{};
};

}  // namespace clnn::gst
