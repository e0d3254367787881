#pragma once

namespace clnn {

// How activations and weights are stored. Sums are always kept in FP32.
enum class Precision {
  automatic,  // FP16 where the device is faster with it.
  fp32,
  fp16,
};

}  // namespace clnn
