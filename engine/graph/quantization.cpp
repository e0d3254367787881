#include "engine/graph/quantization.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace clnn {
namespace {

Expression rounding(const Quantization& grid) {
  Expression expression;
  int x = expression.operand(0, Numeric::real);
  const auto apply = [&](Opcode opcode, double constant) {
    x = expression.apply(opcode, std::array{x, expression.constant(constant, Numeric::real)});
  };
  apply(Opcode::div, grid.scale);
  x = expression.apply(Opcode::round, std::array{x});
  apply(Opcode::max, -grid.zero_point);
  apply(Opcode::min, kHighestLevel - grid.zero_point);
  apply(Opcode::mul, grid.scale);
  return expression;
}

// False at the first weight that is no such multiple.
bool to_multiples(std::span<const float> weights, float scale, int8_t* levels) {
  constexpr float kTolerance = 1e-3F;
  constexpr float kRounder = 0x1.8p23F;  // Floats of this size have no fractions.
  const float inverse = 1 / scale;
  for (const float weight : weights) {
    const float level = weight * inverse + kRounder - kRounder;
    if (!(std::abs(weight * inverse - level) < kTolerance) || level > 127) return false;
    *levels++ = static_cast<int8_t>(level);
  }
  return true;
}

std::optional<float> channel_scale(std::span<const float> weights, int8_t* levels) {
  float largest = 0;
  for (const float weight : weights) largest = std::max(largest, std::abs(weight));
  if (largest == 0) largest = 1;
  for (int level = 128; level > 0; --level) {
    // A negative factor that was folded in may have made 128 of -128.
    for (const float sign : {1.0F, -1.0F}) {
      const float scale = sign * largest / static_cast<float>(level);
      if (to_multiples(weights, scale, levels)) return scale;
    }
  }
  return {};
}

}  // namespace

Quantization covering(const Quantization& a, const Quantization& b) {
  const float least = std::min(least_of(a), least_of(b));
  const float most = std::max(most_of(a), most_of(b));
  for (const Quantization& each : {a, b}) {
    if (least_of(each) - least <= each.scale && most - most_of(each) <= each.scale) return each;
  }
  const float scale = (most - least) / kHighestLevel;
  return {scale, static_cast<int32_t>(std::lround(-least / scale))};
}

Value rounded_to(Value x, const Quantization& grid) {
  return as_rounding(x.node().op) == grid ? x : add_node(op::Elementwise{rounding(grid)}, {x});
}

std::optional<Quantization> as_rounding(const Operator& op) {
  const auto* elementwise = std::get_if<op::Elementwise>(&op);
  if (elementwise == nullptr) return {};
  const std::vector<Instruction>& all = elementwise->expression.instructions();
  const auto floor = std::ranges::find(all, Opcode::max, &Instruction::opcode);
  if (all.back().opcode != Opcode::mul || floor == all.end()) return {};
  const double zero_point = -all[floor->arguments[1]].constant;
  if (!(zero_point >= 0 && zero_point <= kHighestLevel)) return {};
  const Quantization grid{static_cast<float>(all[all.back().arguments[1]].constant),
                          static_cast<int32_t>(zero_point)};
  return elementwise->expression == rounding(grid) ? std::optional(grid) : std::nullopt;
}

HostTensor quantized(const HostTensor& values, const Quantization& grid) {
  HostTensor levels(values.shape(), Numeric::integer);
  for (int64_t i = 0; i < values.size(); ++i) {
    const double level = std::nearbyint(values.at(i) / grid.scale) + grid.zero_point;
    levels.set(i, std::clamp<double>(level, 0, kHighestLevel));
  }
  return levels;
}

HostTensor dequantized(const HostTensor& levels, const Quantization& grid) {
  HostTensor values(levels.shape());
  for (int64_t i = 0; i < levels.size(); ++i)
    values.set(i, (levels.at(i) - grid.zero_point) * grid.scale);
  return values;
}

std::optional<IntegerWeights> as_integers(const HostTensor& weights) {
  const std::span all(weights.reals());
  const size_t row = all.size() / weights.shape()[0];
  IntegerWeights result{std::vector<int8_t>(all.size())};
  for (size_t first = 0; first < all.size(); first += row) {
    const auto scale = channel_scale(all.subspan(first, row), &result.levels[first]);
    if (!scale) return {};
    result.scales.push_back(*scale);
  }
  return result;
}

}  // namespace clnn
