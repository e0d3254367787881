#pragma once

#include <map>

#include "engine/passes/assign_types.h"

// Which values of a quantised network are stored as bytes. A convolution or dense layer that reads
// bytes multiplies integers. Every other kernel converts as it loads and stores.

namespace clnn {

// The grids that a file states, by node.
using Grids = std::map<NodeId, Quantization>;

// Of each rounding, and of each value that only roundings read.
Grids calibrated_grids(const Topology& original);

// Changes `types` for the values that integer layers read. The grids are looked up by each node's
// origin. Those layers need their inputs' rows to start at multiples of `alignment`.
void store_as_bytes(const Topology& topology, const Grids& grids, int64_t alignment,
                    std::vector<ElementType>& types);

}  // namespace clnn
