#pragma once

#include <span>
#include <vector>

#include "clnn/graph.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"

// Every operator in plain loops on the host. It folds constants, and kernels are tested against it.

namespace clnn {

// The expression for `count` elements at once. `operands` holds that many values of each in turn.
// The results lie in `scratch`.
std::span<const double> evaluate_many(const Expression& expression,
                                      std::span<const double> operands, size_t count,
                                      std::vector<double>& scratch);

// `type` is what infer_type gave for these inputs.
HostTensor evaluate(const Operator& op, std::span<const HostTensor* const> inputs,
                    const TensorType& type);

// Takes the inputs, and gives the outputs, in the order of the ports.
std::vector<HostTensor> evaluate(const Topology& topology, const std::vector<HostTensor>& inputs);

}  // namespace clnn
