#include "engine/dispatch/families/cpu_gemm.h"

namespace clnn::blocked {
namespace {

// As [block][tap][input channel][the block's channels].
ConstantArgument pack_weights(const HostTensor& tensor, int64_t block_channels) {
  constexpr int64_t kRun = 16;  // Of inputs, so that both sides use whole cache lines.
  const Shape& given = tensor.shape();
  const int64_t depth = given[1];
  const int64_t taps = element_count(given, 2, given.size());
  ConstantArgument bytes(round_up(given[0], block_channels) * taps * depth * sizeof(float));
  for (int64_t block = 0; block < given[0]; block += block_channels) {
    float* const packed = reinterpret_cast<float*>(bytes.data()) + block * taps * depth;
    for (int64_t first = 0; first < depth; first += kRun) {
      const int64_t end = std::min(first + kRun, depth);
      for (int64_t i = 0; i < std::min(block_channels, given[0] - block); ++i) {
        const float* const row = &tensor.reals()[(block + i) * depth * taps];
        for (int64_t tap = 0; tap < taps; ++tap) {
          for (int64_t k = first; k < end; ++k)
            packed[(tap * depth + k) * block_channels + i] = row[k * taps + tap];
        }
      }
    }
  }
  return bytes;
}

}  // namespace

std::string_view rejection(const Problem& problem) {
  const Geometry geometry = geometry_of(problem.step);
  if (!problem.target.is_cpu) return "is for CPUs";
  if (problem.step.inputs[0].type != DataType::f32) return "reads FP32 only";
  if (geometry.groups > 1 && geometry.group_channels() % kWidth != 0)
    return "needs groups of 16 channels";
  return {};
}

KernelBuilder start_kernel(const Problem& problem, const Product& product) {
  const Geometry geometry = geometry_of(problem.step);
  const int block_channels = product.tile_vectors * kWidth;
  KernelBuilder kernel(problem.target, product.file, kWidth);
  kernel.include("cpu/blocked.h");
  kernel.define_text("INPUTS", product.input_space);
  kernel.define("TILE_ROWS", kTileRows);
  kernel.define("TILE_VECTORS", product.tile_vectors);
  add_rows(kernel, problem.step);
  kernel.integer("depth", geometry.depth());
  kernel.integer("blocks", ceil_div(geometry.channels, block_channels));
  kernel.constant("weights", pack_weights(product.weights, block_channels), DataType::f32);
  add_bias(kernel, problem.step, block_channels);
  return kernel;
}

}  // namespace clnn::blocked
