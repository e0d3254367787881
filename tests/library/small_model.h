#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "clnn/program.hpp"
#include "engine/graph/reference.h"
#include "engine/onnx/model.h"

namespace clnn::test {

inline HostTensor wave(const Shape& shape, double phase = 0) {
  HostTensor tensor(shape);
  for (int64_t i = 0; i < tensor.size(); ++i)
    tensor.set(i, std::sin(phase + 1.7 * static_cast<double>(i)));
  return tensor;
}

inline const Shape kSmallInput{1, 3, 6, 5};

// x > conv (3x3) > scale > relu > flatten > softmax > y, and a branch "unused". A node N gives the
// tensor N_out.
inline OnnxModel small_model() {
  const auto weights = [](const Shape& shape) {
    return OnnxTensor{std::make_shared<HostTensor>(wave(shape, 1))};
  };
  return {.opset = 13,
          .inputs = {{"x", DataType::f32, kSmallInput}},
          .outputs = {{"y"}},
          .initializers = {{"w", weights({4, 3, 3, 3})}, {"gain", weights({1, 4, 1, 1})}},
          .nodes = {{"conv", "Conv", {"x", "w"}, {"conv_out"}, {{"pads", Shape{1, 1, 1, 1}}}},
                    {"scale", "Mul", {"conv_out", "gain"}, {"scale_out"}},
                    {"relu", "Relu", {"scale_out"}, {"relu_out"}},
                    {"unused", "Exp", {"x"}, {"unused_out"}},
                    {"flatten", "Flatten", {"relu_out"}, {"flatten_out"}},
                    {"softmax", "Softmax", {"flatten_out"}, {"y"}}}};
}

// One of small_model()'s tensors, by the host reference.
inline HostTensor expected_tensor(const std::string& name, const HostTensor& input) {
  OnnxModel model = small_model();
  model.outputs = {{name}};
  return evaluate(import_onnx(model), {input}).at(0);
}

// Infinite if the sizes differ or a value is not a number.
inline double largest_difference(const HostTensor& a, const HostTensor& b) {
  double largest = a.size() == b.size() ? 0 : INFINITY;
  for (int64_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    const double difference = std::abs(a.at(i) - b.at(i));
    largest = std::isnan(difference) ? INFINITY : std::max(largest, difference);
  }
  return largest;
}

inline std::shared_ptr<Engine> lasting_engine() {
  static const auto* const engine = new std::shared_ptr(Engine::open());
  return *engine;
}

}  // namespace clnn::test
