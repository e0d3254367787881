#pragma once

#include <glib.h>

#include <memory>

namespace clnn {

template <auto Free>
struct FreeWith {
  template <typename T>
  void operator()(T* pointer) const {
    Free(pointer);
  }
};

// Sole ownership of a C object that `Free` destroys.
template <typename T, auto Free>
using Owned = std::unique_ptr<T, FreeWith<Free>>;

using OwnedString = Owned<char, g_free>;

}  // namespace clnn
