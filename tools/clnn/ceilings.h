#pragma once

#include <memory>

#include "clnn/engine.hpp"
#include "clnn/program.hpp"

namespace clnn::tool {

// What the engine's own kernels reach on one large, easy layer of each kind.
struct Ceilings {
  double bytes_per_s = 0;
  double multiply_adds_per_s = 0;

  // The longer of the two times, in seconds.
  double roofline_bound(double bytes, double multiply_adds) const;
};

// Blocks while it builds and times two small programs.
Ceilings measure_ceilings(const std::shared_ptr<Engine>& engine, Precision precision);

}  // namespace clnn::tool
