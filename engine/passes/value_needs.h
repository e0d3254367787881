#pragma once

#include <optional>
#include <vector>

#include "engine/passes/layout.h"

// What the producers and readers of each value ask of its storage.

namespace clnn {

// The axis that should have stride 1, and the multiple at which its lines should start.
struct Order {
  size_t axis = 0;
  int64_t alignment = 1;
};

struct ValueNeeds {
  std::optional<Order> readers;  // What a kernel that reads it requires.
  Order producer;                // What suits the kernel that writes it.

  Order order() const;
};

std::vector<ValueNeeds> find_needs(const Topology& topology, const LayoutOptions& options);

// What the node's kernels require of one input: beyond the order, that its rows be evenly spaced.
std::optional<Order> required_order(const Topology& topology, const Node& node, size_t input,
                                    const LayoutOptions& options);

// Whether the operator's kernels see their output as evenly spaced rows of channels.
inline bool writes_rows(const Operator& op) {
  return is<op::Conv, op::SeparableConv, op::Dense, op::Pool, op::Resample, op::Squeeze,
            op::Excite>(op);
}

}  // namespace clnn
