#pragma once

#include <optional>
#include <vector>

#include "clnn/graph.hpp"

namespace clnn {

// How one value's elements are stored on the device.
struct ElementType {
  DataType stored = DataType::f32;
  std::optional<Quantization> quantization;  // For a real value that is stored as integers.
  bool operator==(const ElementType&) const = default;
};

// By node. The layout gives each value's view this type.
std::vector<ElementType> assign_types(const Topology& topology, bool half_storage);

// A mask may be far past the range of halves.
inline bool is_attention_bias(const Operator& op, size_t input) {
  return is<op::Attention>(op) && input == op::Attention::kBiasInput;
}

}  // namespace clnn
