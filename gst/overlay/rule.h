#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

// The kernel's rule for painting, compiled for the host. Include it from source files alone, as its
// macros have short names.

namespace clnn::gst {

struct Rule {
  const int32_t* words;
  const uint8_t* bytes;

  int load_words(int at) const { return words[at]; }
  int load_bytes(int at) const { return bytes[at]; }

  // The kernel dialect.
  static float to_float(int x) { return static_cast<float>(x); }
  static int to_int(float x) { return static_cast<int>(x); }
  static float bits_float(int x) { return std::bit_cast<float>(x); }
  static float op_abs(float x) { return std::abs(x); }
  static float op_sqrt(float x) { return std::sqrt(x); }
  template <typename T>
  static T larger(T a, T b) {
    return std::max(a, b);
  }
  template <typename T>
  static T smaller(T a, T b) {
    return std::min(a, b);
  }

#define FUNCTION [[gnu::always_inline]]
#include "kernels/portable/overlay_rule.h"
#undef FUNCTION
};

}  // namespace clnn::gst
