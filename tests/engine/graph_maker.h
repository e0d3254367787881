#pragma once

#include <cmath>
#include <random>
#include <string>

#include "clnn/graph.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"
#include "engine/graph/quantization.h"

namespace clnn::test {

// A topology with seeded random weights.
class GraphMaker {
 public:
  explicit GraphMaker(unsigned seed = 1) : random(seed) {}

  HostTensor noise(const Shape& shape, float scale = 1) {
    HostTensor tensor(shape);
    std::uniform_real_distribution<float> unit(-scale, scale);
    for (int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, unit(random));
    return tensor;
  }

  Value input(const Shape& shape, DataType type = DataType::f32) {
    return {topology,
            topology.add_input("input" + std::to_string(topology.inputs().size()), shape, type)};
  }
  Value constant(HostTensor tensor) { return {topology, topology.add_constant(std::move(tensor))}; }
  Value weights(const Shape& shape) {
    const float scale = 1.5F / std::sqrt(static_cast<float>(element_count(shape, 1, shape.size())));
    HostTensor tensor = noise(shape, scale);
    for (int64_t i = 0; integer_weights && i < tensor.size(); ++i) {
      const double step = scale / static_cast<double>(127 - i / (tensor.size() / shape[0]) % 30);
      tensor.set(i, std::round(tensor.at(i) / step) * step);
    }
    return constant(std::move(tensor));
  }
  void output(Value value) {
    topology.add_output("output" + std::to_string(topology.outputs().size()), value.id(),
                        value.numeric() == Numeric::real ? DataType::f32 : DataType::i64);
  }

  Value conv(Value x, int64_t channels, op::Window y = {}, op::Window across = {},
             int64_t groups = 1) {
    return add_node(
        op::Conv{y, across, groups},
        {x, weights({channels, x.extent(1) / groups, y.size, across.size}), weights({channels})});
  }
  Value square_conv(Value x, int64_t channels, int64_t size, int64_t stride = 1,
                    int64_t groups = 1) {
    return conv(x, channels, same(size, stride), same(size, stride), groups);
  }
  Value dense(Value x, int64_t channels) {
    return add_node(op::Dense{}, {x, weights({channels, x.shape().back()}), weights({channels})});
  }

  Value layer_norm(Value x) {
    const Shape line{x.shape().back()};
    return add_node(op::LayerNorm{x.rank() - 1, 1e-5F}, {x, weights(line), weights(line)});
  }

  // Repeats each pixel.
  Value enlarge(Value x, int64_t down, int64_t across) {
    std::vector inputs{x};
    for (const auto& [extent, factor] :
         {std::pair(x.extent(2), down), std::pair(x.extent(3), across)}) {
      Shape sources(extent * factor);
      for (int64_t i = 0; i < extent * factor; ++i) sources[i] = i / factor;
      inputs.push_back(constant(HostTensor::of_integers({extent * factor, 1}, sources)));
      inputs.push_back(x.make_filled({extent * factor, 1}, 1));
    }
    return add_node(op::Resample{}, inputs);
  }

  static op::Window same(int64_t size, int64_t stride = 1) {
    return {size, stride, 1, size / 2, size / 2};
  }

  std::vector<HostTensor> random_inputs() {
    std::vector<HostTensor> inputs;
    for (const Port& port : topology.inputs()) inputs.push_back(noise(topology[port.node].shape));
    return inputs;
  }

  Topology topology;
  std::minstd_rand random;
  bool integer_weights = false;  // Whether they are those of a quantised file.
};

inline Value silu(Value x) { return x * sigmoid(x); }

// Interleaves the two halves of the channels, as PyTorch exports it.
inline Value shuffled(Value x) {
  const Value halves = reshape(x, {x.extent(0), 2, x.extent(1) / 2, x.extent(2), x.extent(3)});
  return reshape(transpose(halves, {0, 2, 1, 3, 4}), x.shape());
}

}  // namespace clnn::test
