#pragma once

#include <optional>

#include "clnn/vision_model.hpp"

namespace clnn::tool {

// With no labels, a sign of the right recipe: the model is sure, and says the same of a picture's
// mirror image. Higher is better. Nothing for results that show no sureness, such as an age.
std::optional<double> agreement(const Results& plain, const Results& mirrored);

}  // namespace clnn::tool
