#pragma once

namespace clnn {

// Where the choice of each layer's kernel comes from.
enum class Tuning {
  off,    // The built-in estimates.
  cache,  // The tuning cache where it has the layer, else the estimates.
  tune,   // The tuning cache, after measuring the layers that it lacks.
};

}  // namespace clnn
