#pragma once

#include <array>
#include <deque>
#include <optional>

#include "clnn/results.hpp"

namespace clnn::gst {

using Quadrilateral = std::array<Point, 4>;

// The homography from the picture to flat ground.
class GroundPlane {
 public:
  // Throws Error unless the two can show the same four places.
  GroundPlane(const Quadrilateral& picture, const Quadrilateral& metres);

  // Nothing at or above the horizon.
  std::optional<Point> metres_at(Point pixel) const;
  GroundPlane stretched(Point factors) const;
  const Quadrilateral& corners() const { return picture_; }

 private:
  Quadrilateral picture_;
  Quadrilateral metres_;
  std::array<std::array<double, 3>, 3> matrix_{};
};

// The corners of a convex quadrilateral, from its four sides in order and the diagonal from the
// first corner to the third. Throws Error if there is none.
Quadrilateral corners_from_distances(const std::array<float, 5>& distances);

// The speed of one track, from positions that a detector's noise makes jitter.
class Speedometer {
 public:
  // `blur` is the distance on the ground that the size of the box spans. The noise grows with it.
  void add(double seconds, Point metres, float blur);

  // The length of the path up to the last position, without the jitter.
  struct Reading {
    double seconds = 0;
    double metres = 0;
  };
  std::optional<Reading> odometer() const;

  // In metres per second: over the last one to three seconds, and over all positions.
  std::optional<float> speed() const { return speed_; }
  std::optional<float> mean_speed() const;

 private:
  struct Fix {
    double seconds = 0;
    Point metres;
  };

  void fit(float blur);

  std::deque<Fix> recent_;
  std::optional<float> speed_;
  double first_seconds_ = 0;
  Point milestone_;
  double metres_to_milestone_ = 0;
};

}  // namespace clnn::gst
