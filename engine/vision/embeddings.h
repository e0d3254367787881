#pragma once

#include <cmath>
#include <numeric>
#include <span>
#include <vector>

namespace clnn {

// Of two vectors of one length.
inline float dot(std::span<const float> a, std::span<const float> b) {
  return static_cast<float>(std::inner_product(a.begin(), a.end(), b.begin(), 0.0));
}

inline std::vector<float> l2_normalised(std::span<const float> values) {
  const float length = std::sqrt(dot(values, values) + 1e-24F);
  std::vector<float> unit(values.begin(), values.end());
  for (float& value : unit) value /= length;
  return unit;
}

}  // namespace clnn
