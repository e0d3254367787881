#pragma once

#include <array>

#include "clnn/results.hpp"

namespace clnn {

// A Kalman filter for a box that moves at a nearly constant speed. Its noise is in proportion to
// the box and its steps are seconds, so it suits any resolution and frame rate.
class BoxFilter {
 public:
  enum class Speed { unknown, zero };

  explicit BoxFilter(const Box& first, Speed speed = Speed::unknown);
  // The velocity is a first guess, in pixels per second.
  BoxFilter(const Box& first, Point velocity);

  void predict(double seconds);
  // `doubt` multiplies the detection's usual variance.
  void correct(const Box& seen, float doubt = 1);
  // These change the estimate, and leave its variance.
  void move_to(const Box& box);
  void accelerate(Point pixels_per_second);
  void scale(double across, double down);
  // The box may have moved by this standard deviation, in any direction.
  void blur(float pixels);

  Box box() const;
  double speed_in_sizes() const;  // Per second.
  // The larger standard deviation of the centre's coordinates, in sizes of the box.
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

  double size_along(size_t coordinate) const { return coordinates_[2 + coordinate % 2].value; }

  std::array<Coordinate, 4> coordinates_;  // The centre's x and y, the width and the height.
};

}  // namespace clnn
