#include "engine/tracking/box_filter.h"

#include <cmath>

namespace clnn {
namespace {

// Standard deviations, in sizes of the box.
constexpr float kCentreError = 0.075F;  // Of a detection.
constexpr float kWidthError = 0.1F;
constexpr float kHeightError = 0.1F;
constexpr float kFirstSpeed = 2.5F;    // Per second.
constexpr float kCentreDrift = 0.04F;  // Over a second.
constexpr float kSizeDrift = 0.075F;
constexpr float kAcceleration = 0.35F;  // The change of speed over a second.
// Perspective changes a fast object's speed and size quickly, so these shares of its speed add.
constexpr float kAccelerationPerSpeed = 0.45F;
constexpr float kGrowthChangePerSpeed = 0.055F;
constexpr float kFirstGrowthPerSpeed = 0.2F;
constexpr float kFirstSpeedPerSpeed = 0.2F;
constexpr double kMaxGrowth = 0.3;  // In one step.

double square(double value) { return value * value; }

double detection_variance(size_t coordinate) {
  return square(coordinate < 2 ? kCentreError : coordinate == 2 ? kWidthError : kHeightError);
}

std::array<double, 4> coordinates_of(const Box& box) {
  return {box.centre().x, box.centre().y, box.width(), box.height()};
}

}  // namespace

BoxFilter::BoxFilter(const Box& first, Speed speed) {
  for (size_t i = 0; i < coordinates_.size(); ++i) {
    coordinates_[i].value_variance = detection_variance(i);
    coordinates_[i].speed_variance = i < 2 && speed == Speed::unknown ? square(kFirstSpeed) : 0;
  }
  move_to(first);
}

BoxFilter::BoxFilter(const Box& first, Point velocity) : BoxFilter(first) {
  accelerate(velocity);
  const double speed = speed_in_sizes();
  for (size_t i = 0; i < coordinates_.size(); ++i) {
    coordinates_[i].speed_variance +=
        square(speed * (i < 2 ? kFirstSpeedPerSpeed : kFirstGrowthPerSpeed));
  }
}

void BoxFilter::predict(double seconds) {
  const double speed_squared = square(speed_in_sizes());
  // An object that comes nearer at an even speed grows by this factor, and its speed in the
  // picture by the square.
  const double growth_rate =
      (coordinates_[2].speed / size_along(0) + coordinates_[3].speed / size_along(1)) / 2;
  const double growth = 1 / (1 - std::clamp(growth_rate * seconds, -kMaxGrowth, kMaxGrowth));
  for (size_t i = 0; i < coordinates_.size(); ++i) {
    Coordinate& c = coordinates_[i];
    const bool is_centre = i < 2;
    const double drift = square(is_centre ? kCentreDrift : kSizeDrift);
    const double speed_noise =
        seconds * (is_centre ? square(kAcceleration) + square(kAccelerationPerSpeed) * speed_squared
                             : square(kGrowthChangePerSpeed) * speed_squared);
    c.value = is_centre ? c.value + c.speed * seconds * growth : c.value * growth;
    c.speed *= square(growth);
    c.value_variance += seconds * (2 * c.covariance + drift) +
                        square(seconds) * (c.speed_variance + speed_noise / 3);
    c.covariance += seconds * (c.speed_variance + speed_noise / 2);
    c.speed_variance += speed_noise;
  }
}

void BoxFilter::correct(const Box& seen, float doubt) {
  const auto values = coordinates_of(seen);
  for (size_t i = 0; i < values.size(); ++i) {
    Coordinate& c = coordinates_[i];
    const double variance = c.value_variance + doubt * detection_variance(i);
    const double value_gain = c.value_variance / variance;
    const double speed_gain = c.covariance / variance;
    const double error = values[i] - c.value;
    c.value += value_gain * error;
    c.speed += speed_gain * error;
    c.speed_variance -= speed_gain * c.covariance;
    c.covariance *= 1 - value_gain;
    c.value_variance *= 1 - value_gain;
  }
}

void BoxFilter::move_to(const Box& box) {
  const auto values = coordinates_of(box);
  for (size_t i = 0; i < values.size(); ++i) coordinates_[i].value = values[i];
}

void BoxFilter::accelerate(Point pixels_per_second) {
  coordinates_[0].speed += pixels_per_second.x;
  coordinates_[1].speed += pixels_per_second.y;
}

void BoxFilter::blur(float pixels) {
  for (size_t i = 0; i < 2; ++i) coordinates_[i].value_variance += square(pixels / size_along(i));
}

void BoxFilter::scale(double across, double down) {
  for (size_t i = 0; i < coordinates_.size(); ++i) {
    const double factor = i % 2 == 0 ? across : down;
    coordinates_[i].value *= factor;
    coordinates_[i].speed *= factor;
  }
}

Box BoxFilter::box() const {
  const auto edge = [&](size_t axis, double side) {
    return static_cast<float>(coordinates_[axis].value + side * size_along(axis) / 2);
  };
  return {edge(0, -1), edge(1, -1), edge(0, 1), edge(1, 1)};
}

double BoxFilter::speed_in_sizes() const {
  return std::sqrt(square(coordinates_[0].speed / size_along(0)) +
                   square(coordinates_[1].speed / size_along(1)));
}

float BoxFilter::uncertainty() const {
  return static_cast<float>(
      std::sqrt(std::max(coordinates_[0].value_variance, coordinates_[1].value_variance)));
}

float BoxFilter::surprise(const Box& seen) const {
  const auto values = coordinates_of(seen);
  double sum = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const Coordinate& c = coordinates_[i];
    sum +=
        square((values[i] - c.value) / size_along(i)) / (c.value_variance + detection_variance(i));
  }
  return static_cast<float>(sum);
}

}  // namespace clnn
