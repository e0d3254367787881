#include "gst/zones/ground_plane.h"

#include <cmath>

#include "engine/base/error.h"
#include "gst/zones/shapes.h"

namespace clnn::gst {
namespace {

using Vector = std::array<double, 3>;

// A triangle that is flatter than this, as its height over its longest side, is a line.
constexpr double kFlattestTriangle = 0.002;
constexpr double kLeastSeconds = 0.3;  // Of positions, for any speed.
constexpr double kShortWindowSeconds = 1;
constexpr double kLongWindowSeconds = 3;
constexpr double kFixesPerSecond = 35;
// The window grows until it spans so many sizes of the box.
constexpr float kWindowBlurs = 3;

Vector homogeneous(Point point) { return {point.x, point.y, 1}; }

Vector cross(const Vector& a, const Vector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

double dot(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

// Of the triangle without corner `left_out`.
double signed_area(const Quadrilateral& corners, size_t left_out, const char* what) {
  const Point a = corners[(left_out + 1) % 4];
  const Point b = corners[(left_out + 2) % 4];
  const Point c = corners[(left_out + 3) % 4];
  const double longest = std::max({distance(a, b), distance(b, c), distance(c, a)});
  const double area = side_of(a, b, c);
  require(std::abs(area) > kFlattestTriangle * longest * longest,
          "three of its places lie on one line {}. Choose the corners of an area.", what);
  return area;
}

}  // namespace

// A pixel is a mix of the first three corners, and its place on the ground is the same mix of
// theirs, weighted so that the fourth corner comes out right.
GroundPlane::GroundPlane(const Quadrilateral& picture, const Quadrilateral& metres)
    : picture_(picture), metres_(metres) {
  std::array<double, 4> weights{};
  for (size_t i = 0; i < weights.size(); ++i) {
    weights[i] =
        signed_area(metres, i, "on the ground") / signed_area(picture, i, "in the picture");
    require((weights[i] > 0) == (weights[0] > 0),
            "its points are not in the order of their places on the ground. List them as you would "
            "walk round the area.");
  }
  for (size_t i = 0; i < 3; ++i) {
    const Vector opposite =
        cross(homogeneous(picture[(i + 1) % 3]), homogeneous(picture[(i + 2) % 3]));
    const double scale = std::abs(weights[i]) / dot(opposite, homogeneous(picture[i]));
    for (size_t row = 0; row < 3; ++row) {
      for (size_t column = 0; column < 3; ++column) {
        matrix_[row][column] += scale * homogeneous(metres[i])[row] * opposite[column];
      }
    }
  }
}

std::optional<Point> GroundPlane::metres_at(Point pixel) const {
  constexpr double kFarthestMetres = 1e6;
  const Vector at = homogeneous(pixel);
  const double x = dot(matrix_[0], at);
  const double y = dot(matrix_[1], at);
  const double divisor = dot(matrix_[2], at);
  if (!(divisor * kFarthestMetres > std::hypot(x, y))) return {};
  return Point{static_cast<float>(x / divisor), static_cast<float>(y / divisor)};
}

GroundPlane GroundPlane::stretched(Point factors) const {
  GroundPlane result = *this;
  for (Point& corner : result.picture_) corner = gst::stretched(corner, factors);
  for (Vector& row : result.matrix_) row = {row[0] / factors.x, row[1] / factors.y, row[2]};
  return result;
}

Quadrilateral corners_from_distances(const std::array<float, 5>& distances) {
  const auto [first, second, third, fourth, diagonal] = distances;
  const auto angle_between = [](float a, float b, float opposite) {
    const float cosine = (a * a + b * b - opposite * opposite) / (2 * a * b);
    require(std::abs(cosine) < 1, "no triangle has sides of {}, {} and {} metres", a, b, opposite);
    return std::acos(cosine);
  };
  const auto towards = [](float angle, float length) {
    return Point{length * std::cos(angle), length * std::sin(angle)};
  };
  const float to_third = angle_between(first, diagonal, second);
  return {{{0, 0},
           {first, 0},
           towards(to_third, diagonal),
           towards(to_third + angle_between(diagonal, fourth, third), fourth)}};
}

void Speedometer::add(double seconds, Point metres, float blur) {
  if (recent_.empty()) {
    first_seconds_ = seconds;
    milestone_ = metres;
  } else if (seconds - recent_.back().seconds < 1 / kFixesPerSecond) {
    return;
  }
  recent_.push_back({seconds, metres});
  while (recent_.size() > 2 && seconds - recent_.front().seconds > kLongWindowSeconds) {
    recent_.pop_front();
  }
  if (const float way = distance(milestone_, metres); way > blur) {
    metres_to_milestone_ += way;
    milestone_ = metres;
  }
  fit(blur);
}

// By least squares.
void Speedometer::fit(float blur) {
  const Fix& now = recent_.back();
  double count = 0;
  double span = 0;
  double sum_t = 0;
  double sum_tt = 0;
  std::array<double, 2> sum{};
  std::array<double, 2> sum_by_t{};
  for (auto fix = recent_.rbegin(); fix != recent_.rend(); ++fix) {
    span = now.seconds - fix->seconds;
    const std::array<double, 2> way{now.metres.x - fix->metres.x, now.metres.y - fix->metres.y};
    ++count;
    sum_t += span;
    sum_tt += span * span;
    for (size_t axis = 0; axis < 2; ++axis) {
      sum[axis] += way[axis];
      sum_by_t[axis] += way[axis] * span;
    }
    if (span >= kShortWindowSeconds &&
        way[0] * way[0] + way[1] * way[1] > kWindowBlurs * kWindowBlurs * blur * blur) {
      break;
    }
  }
  if (span < kLeastSeconds) return;
  speed_ = std::hypot(count * sum_by_t[0] - sum_t * sum[0], count * sum_by_t[1] - sum_t * sum[1]) /
           (count * sum_tt - sum_t * sum_t);
}

std::optional<Speedometer::Reading> Speedometer::odometer() const {
  if (recent_.empty()) return {};
  const auto& [seconds, metres] = recent_.back();
  return Reading{seconds, metres_to_milestone_ + distance(milestone_, metres)};
}

std::optional<float> Speedometer::mean_speed() const {
  const std::optional<Reading> now = odometer();
  if (!speed_ || !now) return {};
  return static_cast<float>(now->metres / (now->seconds - first_seconds_));
}

}  // namespace clnn::gst
