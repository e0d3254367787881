#include "engine/graph/resampling.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace clnn {
namespace {

using Filter = Sampling::Filter;

double weight_at(const Sampling& sampling, double distance) {
  if (sampling.filter != Filter::cubic) return std::max(1 - distance, 0.0);
  const double a = sampling.cubic_coefficient;
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

int64_t tap_count(const Sampling& sampling) {
  if (sampling.filter == Filter::nearest) return 1;
  const double reach = (sampling.filter == Filter::cubic ? 2 : 1) * sampling.widening;
  return 2 * static_cast<int64_t>(std::ceil(reach));
}

std::array<Value, 2> sources_and_weights(Value picture, size_t axis, const Sampling& sampling) {
  const int64_t taps = tap_count(sampling);
  const int64_t taps_before = (taps - 1) / 2;
  picture.topology().count_folding({2, sampling.count, taps});
  HostTensor sources({sampling.count, taps}, Numeric::integer);
  HostTensor weights({sampling.count, taps});
  const auto last = static_cast<double>(picture.extent(axis) - 1);
  for (int64_t at = 0; at < sampling.count; ++at) {
    const double position = sampling.position(static_cast<double>(at));
    double total = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const double source = std::floor(position) + static_cast<double>(tap - taps_before);
      const bool excluded = sampling.excludes_outside && taps > 1 && (source < 0 || source > last);
      const double weight =
          excluded ? 0 : weight_at(sampling, std::abs(source - position) / sampling.widening);
      sources.set(at * taps + tap, std::clamp(source, 0.0, last));
      weights.set(at * taps + tap, weight);
      total += weight;
    }
    // A position far outside has no taps left.
    for (int64_t i = at * taps; total != 0 && i < (at + 1) * taps; ++i)
      weights.set(i, weights.at(i) / total);
  }
  return {picture.make_constant(std::move(sources)), picture.make_constant(std::move(weights))};
}

}  // namespace

Value resample(Value picture, const Sampling& rows, const Sampling& columns) {
  const auto y = sources_and_weights(picture, 2, rows);
  const auto x = sources_and_weights(picture, 3, columns);
  return add_node(op::Resample{}, {picture, y[0], y[1], x[0], x[1]});
}

}  // namespace clnn
