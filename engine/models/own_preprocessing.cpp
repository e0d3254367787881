#include "engine/models/own_preprocessing.h"

#include <cmath>
#include <utility>
#include <vector>

#include "clnn/graph.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"
#include "engine/graph/quantization.h"

namespace clnn {
namespace {

// What the first nodes have made of the first channel's pixels.
struct Treatment {
  double of_zero = 0;
  double of_one = 1;
  bool swapped = false;
};

bool reverses_channels(Value value) {
  if (const auto* slice = value.as<op::Slice>()) {
    for (size_t axis = 0; axis < value.rank(); ++axis) {
      if (value.extent(axis) == 3 && slice->steps[axis] == -1) return true;
    }
  } else if (const auto* gather = value.as<op::Gather>()) {
    Value indices = value.input(1);
    while (is<op::Expand, op::Reshape>(indices.node().op)) indices = indices.input(0);
    return value.extent(gather->axis) == 3 && indices.constant() && indices.constant()->at(0) == 2;
  } else if (const auto* concat = value.as<op::Concat>()) {
    const auto* first = value.input(0).as<op::Slice>();
    return value.extent(concat->axis) == 3 && first != nullptr && first->starts[concat->axis] == 2;
  }
  return false;
}

// Nothing once the node mixes pixels.
std::optional<Treatment> treat(Value value, const std::vector<std::optional<Treatment>>& earlier) {
  if (value.as<op::Input>() != nullptr) return Treatment{};
  const Operator& op = value.node().op;
  if (is<op::Slice, op::Concat, op::Gather, op::Transpose, op::Reshape, op::Resample, op::Pad>(
          op)) {
    std::optional<Treatment> moved = earlier[value.input(0).id()];
    if (moved && reverses_channels(value)) moved->swapped = !moved->swapped;
    return moved;
  }
  if (as_rounding(op)) return earlier[value.input(0).id()];
  if (!is<op::Elementwise>(op)) return {};
  std::optional<Treatment> result;
  std::vector<double> zeros;
  std::vector<double> ones;
  for (const NodeId input : value.node().inputs) {
    const auto constant = value.topology().constant(input);
    if (constant ? constant->size() == 0 : !earlier[input]) return {};
    if (!constant) result = earlier[input];
    zeros.push_back(constant ? constant->at(0) : result.value().of_zero);
    ones.push_back(constant ? constant->at(0) : result.value().of_one);
  }
  if (!result) return {};
  std::vector<double> scratch;
  const Expression& expression = std::get<op::Elementwise>(op).expression;
  return Treatment{expression.evaluate(zeros, scratch), expression.evaluate(ones, scratch),
                   result->swapped};
}

// For each node up to the first layer.
std::vector<std::optional<Treatment>> treatments_of(Topology nodes) {
  std::vector<std::optional<Treatment>> treatments;
  for (NodeId id = 0; id < nodes.size() && !is<op::Conv, op::Dense>(nodes[id].op); ++id)
    treatments.push_back(treat({nodes, id}, treatments));
  return treatments;
}

}  // namespace

std::optional<double> gain_of_pixels(const Topology& topology, NodeId node) {
  const std::vector<std::optional<Treatment>> treatments = treatments_of(topology);
  const std::optional<Treatment> found =
      node < std::ssize(treatments) ? treatments[node] : std::nullopt;
  const double gain = found ? std::abs(found->of_one - found->of_zero) : 0;
  return std::isnormal(gain) ? std::optional(gain) : std::nullopt;
}

OwnPreprocessing own_preprocessing(const Topology& topology) {
  Treatment last;
  for (const std::optional<Treatment>& each : treatments_of(topology)) last = each.value_or(last);
  const double gain = std::abs(last.of_one - last.of_zero);
  const bool takes_bytes = (gain > 0 && gain < 0.1) || std::abs(last.of_zero) > 20;
  const bool takes_fractions = !takes_bytes && (gain > 100 || (gain > 1.5 && last.of_zero != 0));
  if (!takes_bytes && !takes_fractions) return {.swaps_channels = last.swapped};
  return {gain > 100 || takes_fractions ? 255 : 1, last.swapped};
}

}  // namespace clnn
