#include <algorithm>

#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

namespace clnn {
namespace {

constexpr int64_t kPixelChannels = 4;

// [N, C, H, W] to [N, 8, H, W / 2], after `before` and `after` more columns of zeros.
Value pair_columns(Value x, int64_t before, int64_t after) {
  x = pad(x, {0, 0, 0, before}, {0, kPixelChannels - x.extent(1), 0, after});
  const Shape pairs{x.extent(0), x.extent(2), x.extent(3) / 2, 2 * kPixelChannels};
  return move_axis(reshape(move_axis(x, 1, 3), pairs), 3, 1);
}

std::optional<Value> pair_pixels(Value value, const Readers& /*readers*/) {
  const auto* stem = value.as<op::Conv>();
  if (stem == nullptr) return {};
  const Value picture = value.input(0);
  if (stem->groups != 1 || picture.extent(1) > kPixelChannels || picture.extent(3) % 2 != 0 ||
      stem->x.stride % 2 != 0 || stem->x.dilation != 1) {
    return {};
  }
  const int64_t before = stem->x.pad_before % 2;
  const Value weights = pair_columns(value.input(1), before, (before + stem->x.size) % 2);
  op::Conv conv = *stem;
  conv.x = {weights.extent(3), stem->x.stride / 2, 1, (stem->x.pad_before + before) / 2};
  conv.x.pad_after = std::max<int64_t>((value.extent(3) - 1) * conv.x.stride + conv.x.size -
                                           conv.x.pad_before - picture.extent(3) / 2,
                                       0);
  return rebuilt_layer(value, conv, {pair_columns(picture, 0, 0), weights});
}

}  // namespace

Topology pair_stem_pixels(const Topology& topology) {
  constexpr Rule kRules[] = {pair_pixels};
  return rewrite(topology, kRules);
}

}  // namespace clnn
