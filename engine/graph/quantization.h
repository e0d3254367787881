#pragma once

#include <optional>
#include <vector>

#include "clnn/graph.hpp"

// 8-bit quantisation. Activations are always stored as unsigned bytes: a signed file's zero points
// are 128 higher here.

namespace clnn {

constexpr int kHighestLevel = 255;

inline float least_of(const Quantization& grid) {
  return grid.scale * static_cast<float>(-grid.zero_point);
}
inline float most_of(const Quantization& grid) {
  return grid.scale * static_cast<float>(kHighestLevel - grid.zero_point);
}

// The finest grid that covers both.
Quantization covering(const Quantization& a, const Quantization& b);

// What quantising and dequantising make of x, as one node that as_rounding recognises.
Value rounded_to(Value x, const Quantization& grid);
std::optional<Quantization> as_rounding(const Operator& op);

// From real values to the integers that stand for them, and back.
HostTensor quantized(const HostTensor& values, const Quantization& grid);
HostTensor dequantized(const HostTensor& levels, const Quantization& grid);

// A layer's weights as signed bytes, with a scale for each output channel.
struct IntegerWeights {
  std::vector<int8_t> levels;  // In the order of the real weights.
  std::vector<float> scales;
};

// Nothing unless every channel's weights lie on such a grid, as those of a quantised file do. So
// the passes can scale, cut and join weights without knowing of quantisation.
std::optional<IntegerWeights> as_integers(const HostTensor& weights);

}  // namespace clnn
