#include "engine/onnx/transposed_weights.h"

#include <array>

#include "engine/base/parallel.h"
#include "engine/graph/reference.h"

namespace clnn {

TransposedWeights transposed_weights(const OnnxModel& model) {
  constexpr int64_t kLeastWeights = 1 << 16;
  TransposedWeights all;
  std::vector<std::shared_ptr<const HostTensor>*> places;
  for (const OnnxNode& node : model.nodes) {
    if (node.type != "MatMul" || node.inputs.size() != 2) continue;
    const auto found = model.initializers.find(node.inputs[1]);
    if (found == model.initializers.end()) continue;
    const auto& matrix = found->second.values;
    if (matrix->numeric() != Numeric::real || matrix->shape().size() != 2 ||
        matrix->size() < kLeastWeights)
      continue;
    if (const auto [entry, is_new] = all.emplace(matrix.get(), matrix); is_new)
      places.push_back(&entry->second);
  }
  for_each_in_parallel(places.size(), host_threads(), [&](size_t i) {
    const std::array matrix{places[i]->get()};
    const Shape& shape = matrix[0]->shape();
    *places[i] = std::make_shared<const HostTensor>(
        evaluate(op::Transpose{{1, 0}}, matrix, {{shape[1], shape[0]}, Numeric::real}));
  });
  return all;
}

}  // namespace clnn
