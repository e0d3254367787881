#pragma once

#include <array>

#include "engine/vision/geometry.h"

namespace clnn {

// A Kalman filter for a box that moves at a nearly constant speed. Its noise is in proportion to
// the box and its steps are seconds, so it suits any resolution and frame rate.
class BoxFilter {
 public:
  explicit BoxFilter(const Box& first);

  void predict(double seconds);
  void correct(const Box& seen);
  void scale(double across, double down);

  Box box() const;
  // The standard deviation of the centre, in sizes of the box.
  float uncertainty() const;
  // The squared Mahalanobis distance to the box, over its centre and its size.
  float surprise(const Box& seen) const;

 private:
  // The four are independent, so the 8x8 covariance is four of 2x2.
  struct Coordinate {
    double value = 0;
    double speed = 0;
    // In sizes of the box.
    double value_variance = 0;
    double covariance = 0;
    double speed_variance = 0;
  };

  std::array<Coordinate, 4> coordinates_;  // The centre's x and y, the width and the height.
};

}  // namespace clnn
