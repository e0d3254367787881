#pragma once

#include <functional>

#include "clnn/graph.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"

namespace clnn {

// How op::Resample reads one axis.
struct Sampling {
  enum class Filter { nearest, linear, cubic };

  int64_t count = 0;  // Of the results.
  // Where each result lies, in source pixels. For `nearest` it must be whole.
  std::function<double(double result)> position;
  Filter filter = Filter::linear;
  double cubic_coefficient = -0.75;
  double widening = 1;            // Of the filter, against aliasing.
  bool excludes_outside = false;  // Else the edge's pixels are repeated.
};

// Of a picture [N, C, H, W].
Value resample(Value picture, const Sampling& rows, const Sampling& columns);

}  // namespace clnn
