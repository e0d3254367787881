#pragma once

#include <span>
#include <vector>

#include "clnn/results.hpp"

namespace clnn {

// The lines of text in a map of probabilities, from the top down, as Differentiable Binarization
// (Liao et al.) reads it: the smallest rotated box around each blob, kept if the mean inside it
// reaches `threshold`, and grown back to the size of the text.
std::vector<Detection> find_text_lines(std::span<const float> map, Size size, float threshold);

}  // namespace clnn
