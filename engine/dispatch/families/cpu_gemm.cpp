#include "engine/dispatch/families/cpu_gemm.h"

namespace clnn::blocked {
namespace {

HostTensor pack_weights(const HostTensor& tensor, int64_t block_channels) {
  const Weights weights(tensor);
  const Shape& given = tensor.shape();
  const Shape shape{ceil_div(given[0], block_channels), element_count(given, 2, given.size()),
                    given[1], block_channels};
  std::vector<float> packed;
  packed.reserve(element_count(shape));
  for_each_index(with_extent(shape, 3, 1), [&](const Shape& at) {
    for (int64_t i = 0; i < block_channels; ++i)
      packed.push_back(weights.at(at[0] * block_channels + i, at[1], at[2]));
  });
  return HostTensor::of_reals(shape, std::move(packed));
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
