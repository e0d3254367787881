#pragma once

#include <span>
#include <utility>
#include <vector>

#include "clnn/results.hpp"

// Pairing two sets of boxes. In a real scene each box has few neighbours, and the time then grows
// with the number of boxes, not with its square.

namespace clnn {

// The indices (in `first`, in `second`) of the boxes that overlap. Edges must be finite.
std::vector<std::pair<int, int>> overlapping_pairs(std::span<const Box> first,
                                                   std::span<const Box> second);

struct Pairing {
  int row = 0;
  int column = 0;
  float gain = 0;  // Above 0.
};

// Those candidates with the largest sum of gains that use each row and each column at most once.
std::vector<Pairing> best_assignment(std::vector<Pairing> candidates);

}  // namespace clnn
