#include "engine/models/input_scale.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/error.h"
#include "engine/models/own_preprocessing.h"

namespace clnn {
namespace {

// A photograph, in levels from 0 to 255: how its pixels vary, and how alike neighbours are.
constexpr double kPixelDeviation = 60;
constexpr double kNeighbourCorrelation = 0.95;
constexpr double kColourCorrelation = 0.85;

// Fewer make a toy, whose weights were set and not trained.
constexpr size_t kFewestLayers = 3;
constexpr int64_t kFewestChannels = 8;
constexpr int64_t kMostChannels = 64;

constexpr double kLeastDeviation = 0.02;
// A layer may have been trained to a larger scale, but then its shifts are larger too.
constexpr double kMostDeviation = 12;
constexpr double kMostDeviationInShifts = 16;

// Multiplies by the correlation along one axis of a filter.
void correlate(std::vector<double>& taps, int64_t count, int64_t stride,
               double (*correlation)(int64_t distance)) {
  const std::vector<double> before = taps;
  for (int64_t at = 0; at < std::ssize(taps); ++at) {
    const int64_t place = at / stride % count;
    taps[at] = 0;
    for (int64_t other = 0; other < count; ++other)
      taps[at] += correlation(std::abs(other - place)) * before[at + (other - place) * stride];
  }
}

double filter_deviation(const HostTensor& weights, int64_t channel) {
  const Shape& shape = weights.shape();
  const int64_t size = shape[1] * shape[2] * shape[3];
  std::vector<double> filter(size);
  for (int64_t tap = 0; tap < size; ++tap) filter[tap] = weights.at(channel * size + tap);
  const auto in_space = [](int64_t distance) {
    double product = 1;
    while (distance-- > 0) product *= kNeighbourCorrelation;
    return product;
  };
  std::vector<double> mixed = filter;
  correlate(mixed, shape[3], 1, in_space);
  correlate(mixed, shape[2], shape[3], in_space);
  correlate(mixed, shape[1], shape[2] * shape[3],
            [](int64_t distance) { return distance == 0 ? 1 : kColourCorrelation; });
  return std::sqrt(std::inner_product(filter.begin(), filter.end(), mixed.begin(), 0.0));
}

struct Line {
  double slope = 1;
  double shift = 0;
};

// What the bias and a batch normalisation make of one channel. Nothing before any other
// normalisation, which takes the scale away.
std::optional<Line> normalisation(const Topology& topology,
                                  const std::vector<std::vector<NodeId>>& readers, NodeId id,
                                  int64_t channel) {
  Line line{.shift = topology.constant(topology[id].inputs[2])->at(channel)};
  const int64_t channels = topology[id].shape[1];
  while (readers[id].size() == 1 && readers[id][0] >= 0) {
    const Node& next = topology[readers[id][0]];
    const auto* step = std::get_if<op::Elementwise>(&next.op);
    if (step == nullptr || next.inputs.size() != 2) break;
    const auto operand = topology.constant(next.inputs[next.inputs[0] == id ? 1 : 0]);
    const std::string kind = step->expression.summary();
    if (!operand || operand->size() != channels || (kind != "add" && kind != "mul")) break;
    const double value = operand->at(channel);
    line = kind == "add" ? Line{line.slope, line.shift + value}
                         : Line{line.slope * value, line.shift * value};
    id = readers[id][0];
  }
  const bool is_normalised_again = std::ranges::any_of(readers[id], [&](NodeId reader) {
    return reader < 0 ||
           is<op::LayerNorm, op::Reduce, op::Reshape, op::Transpose, op::Conv>(topology[reader].op);
  });
  return is_normalised_again ? std::nullopt : std::optional(line);
}

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// Medians over the channels.
struct Activations {
  double deviation = 0;
  double shift = 0;
};

// Nothing where the layer cannot tell.
std::optional<Activations> first_layer(const Topology& topology, const Architecture& architecture,
                                       const Recipe& recipe) {
  if (architecture.convolutions.size() < kFewestLayers) return {};
  const Convolution& first = architecture.convolutions[0];
  const std::optional<double> gain = gain_of_pixels(topology, topology[first.node].inputs[0]);
  const auto weights = topology.constant(topology[first.node].inputs[1]);
  if (!gain || first.outputs < kFewestChannels || first.y.size * first.x.size > 121) return {};

  const auto readers = topology.readers();
  std::vector<double> deviations;
  std::vector<double> shifts;
  for (int64_t channel = 0; channel < std::min(first.outputs, kMostChannels); ++channel) {
    const std::optional<Line> line = normalisation(topology, readers, first.node, channel);
    if (!line) return {};
    const double deviation = std::abs(line->slope) * filter_deviation(*weights, channel);
    if (!(deviation > 0)) continue;
    deviations.push_back(deviation);
    shifts.push_back(std::abs(line->shift));
  }
  // With no shift at all, it has not been trained.
  if (deviations.empty() || median(shifts) == 0) return {};
  return Activations{median(deviations) * *gain * kPixelDeviation / std::abs(recipe.std[1]),
                     median(shifts)};
}

}  // namespace

void check_input_scale(const Topology& topology, const Architecture& architecture,
                       const Recipe& recipe) {
  const std::optional<Activations> found = first_layer(topology, architecture, recipe);
  if (!found) return;
  // Caffe's networks take bytes less their mean, and the early ones have no normalisation.
  const bool may_be_large = std::abs(recipe.std[1]) == 1 && recipe.mean[1] != 0;
  const bool too_large =
      found->deviation > std::max(kMostDeviation, kMostDeviationInShifts * found->shift) &&
      !may_be_large;
  require(!too_large && found->deviation >= kLeastDeviation,
          "with mean={} std={} its first layer's activations have a deviation of {:.3g}, where "
          "training leaves about 1; set mean and std as in its training code, such as {}, or let "
          "clnn fit find them",
          fmt::join(recipe.mean, ","), fmt::join(recipe.std, ","), found->deviation,
          too_large ? "mean=0 std=255" : "mean=0 std=1");
}

}  // namespace clnn
