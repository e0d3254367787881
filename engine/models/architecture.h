#pragma once

#include <cstdint>
#include <vector>

#include "clnn/graph.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"

// What a network is made of, whatever its weights, names, input size and exporter.

namespace clnn {

struct Convolution {
  NodeId node = 0;
  int64_t inputs = 0;  // Channels.
  int64_t outputs = 0;
  int64_t groups = 1;
  op::Window y;
  op::Window x;
};

struct Architecture {
  Architecture() = default;
  explicit Architecture(const Topology& topology);

  std::vector<Convolution> convolutions;  // Those that an output needs, in running order.
  // Of their shapes. The last layers are left out, as retraining changes their width, and so are
  // those on a single pixel, which one exporter writes as a convolution and another as a product.
  uint64_t fingerprint = 0;
};

}  // namespace clnn
