#pragma once

#include <string>
#include <vector>

#include "clnn/graph.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"
#include "engine/passes/assign_types.h"
#include "engine/passes/tensor_view.h"

namespace clnn {

// One kernel launch: an operator on views. It is never one of those that only move elements.
struct Step {
  std::string name;
  Operator op;
  std::vector<TensorView> inputs;
  TensorView output;
};

// A block of elements that one or more views share.
struct Storage {
  DataType type = DataType::f32;
  int64_t sample_elements = 0;
  // An input or output. It has a buffer of its own, which starts as zeros.
  bool is_port = false;
};

struct Layout {
  std::vector<Step> steps;
  std::vector<Storage> storages;
  std::vector<TensorView> inputs;   // In the order of the topology's ports.
  std::vector<TensorView> outputs;  // Dense and row-major.
};

struct LayoutOptions {
  // Lets inputs take the type and order that their readers want, not the model's.
  bool reorder_inputs = false;
  // Of the channels that Conv and Dense sum over. CPU kernels read them one by one.
  int64_t depth_alignment = kChannelAlignment;
  int64_t byte_alignment = kByteAlignment;  // In place of kChannelAlignment, for quantised values.
};

// Gives every value a place. Reshape, Transpose, Slice and Expand become views, and the inputs of
// a Concat are written where it needs them. A copy is made only where that cannot be done.
Layout lay_out(const Topology& topology, const std::vector<ElementType>& types,
               const LayoutOptions& options);

bool is_depthwise(const Operator& op, const Shape& weights);

}  // namespace clnn
