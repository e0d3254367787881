#pragma once

#include <span>

#include "clnn/results.hpp"

namespace clnn {

// Maps [count, height, width] that cover a model's whole input.
struct Prototypes {
  std::span<const float> values;
  Size size;
  Size input;
};

// The pixels of the box where the weighted sum of the prototypes, scaled up to the input, is
// positive. Nothing if the box holds no pixel.
std::optional<Mask> instance_mask(const Prototypes& prototypes, std::span<const float> weights,
                                  const Box& box);

}  // namespace clnn
