#include "engine/vision/box_filter.h"

#include <cmath>

namespace clnn {
namespace {

// Standard deviations, in sizes of the box.
struct Noise {
  double detection;
  double first_speed;   // A second.
  double drift;         // Of the value, over a second.
  double acceleration;  // The change of speed over a second.
};
constexpr Noise kCentreNoise{
    .detection = 0.1, .first_speed = 2, .drift = 0.05, .acceleration = 0.5};
constexpr Noise kSizeNoise{.detection = 0.2, .first_speed = 0, .drift = 0.1, .acceleration = 0};

const Noise& noise_of(size_t coordinate) { return coordinate < 2 ? kCentreNoise : kSizeNoise; }

double square(double value) { return value * value; }

std::array<double, 4> coordinates_of(const Box& box) {
  return {(box.left + box.right) / 2, (box.top + box.bottom) / 2, box.right - box.left,
          box.bottom - box.top};
}

}  // namespace

BoxFilter::BoxFilter(const Box& first) {
  const auto values = coordinates_of(first);
  for (size_t i = 0; i < values.size(); ++i) {
    coordinates_[i] = {.value = values[i],
                       .value_variance = square(noise_of(i).detection),
                       .speed_variance = square(noise_of(i).first_speed)};
  }
}

void BoxFilter::predict(double seconds) {
  for (size_t i = 0; i < coordinates_.size(); ++i) {
    Coordinate& c = coordinates_[i];
    const double speed_noise = square(noise_of(i).acceleration) * seconds;
    c.value += c.speed * seconds;
    c.value_variance += seconds * (2 * c.covariance + square(noise_of(i).drift)) +
                        square(seconds) * (c.speed_variance + speed_noise / 3);
    c.covariance += seconds * (c.speed_variance + speed_noise / 2);
    c.speed_variance += speed_noise;
  }
}

void BoxFilter::correct(const Box& seen) {
  const auto values = coordinates_of(seen);
  for (size_t i = 0; i < values.size(); ++i) {
    Coordinate& c = coordinates_[i];
    const double variance = c.value_variance + square(noise_of(i).detection);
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

void BoxFilter::scale(double across, double down) {
  for (size_t i = 0; i < coordinates_.size(); ++i) {
    const double factor = i % 2 == 0 ? across : down;
    coordinates_[i].value *= factor;
    coordinates_[i].speed *= factor;
  }
}

Box BoxFilter::box() const {
  const auto edge = [&](size_t axis, double side) {
    return static_cast<float>(coordinates_[axis].value + side * coordinates_[axis + 2].value / 2);
  };
  return {edge(0, -1), edge(1, -1), edge(0, 1), edge(1, 1)};
}

float BoxFilter::uncertainty() const {
  return static_cast<float>(std::sqrt(coordinates_[0].value_variance));
}

float BoxFilter::surprise(const Box& seen) const {
  const auto values = coordinates_of(seen);
  double sum = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const Coordinate& c = coordinates_[i];
    const double size = coordinates_[2 + i % 2].value;
    sum +=
        square((values[i] - c.value) / size) / (c.value_variance + square(noise_of(i).detection));
  }
  return static_cast<float>(sum);
}

}  // namespace clnn
