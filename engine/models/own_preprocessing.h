#pragma once

#include <optional>

#include "clnn/graph.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"

// Some graphs start by normalising their pixels or swapping their channels, and would go wrong if
// that were done twice.

namespace clnn {

struct OwnPreprocessing {
  // If it normalises them itself: what bytes must be divided by first, which is 1 or 255.
  std::optional<float> divisor;
  bool swaps_channels = false;
};

OwnPreprocessing own_preprocessing(const Topology& topology);

// How much a node's value changes with a pixel of the input. Nothing once pixels have been mixed.
std::optional<double> gain_of_pixels(const Topology& topology, NodeId node);

}  // namespace clnn
