#pragma once

#include "engine/dispatch/family.h"
#include "engine/graph/quantization.h"

namespace clnn {

// Whether it is a convolution or dense layer on quantised inputs.
inline bool multiplies_integers(const Step& step) {
  return epilogue_of(step.op) != nullptr && step.inputs[0].quantization;
}

// The same bytes as elements of a wider type, each of which holds several channels of input 0.
Step with_packed_input(Step step, DataType type);

// The weights of such a layer, and what turns its integer sums into real ones.
class IntegerLayer {
 public:
  explicit IntegerLayer(const Step& step);

  // Copies the weights of so many input channels, with zeros outside the layer's extents.
  void read(int64_t channel, int64_t tap, int64_t first, int64_t count, std::byte* to) const;

  // Adds `sum_scales` and `bias`, padded to a multiple of `tile`: a real sum is the integer one
  // times the first, plus the second. The kernel lowers each input by `input_shift` before it
  // multiplies, and fills the picture's border with the bytes of `padding`.
  void add_scales(KernelBuilder& kernel, int64_t tile, int input_shift = 0) const;

 private:
  const Step& step_;
  IntegerWeights weights_;
  int64_t depth_;
  int64_t taps_;
};

}  // namespace clnn
