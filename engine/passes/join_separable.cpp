#include "engine/passes/layout.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

namespace clnn {
namespace {

// Past these, one group's walk through all the channels takes longer than a second launch.
constexpr int64_t kMaxChannels = 256;
constexpr int64_t kManyChannels = 128;

std::optional<Value> join(Value value, const Readers& readers, const SeparableLimits& limits) {
  const auto is_small = [&](const op::Window& window) {
    return window.span() <= limits.span && window.stride <= 2;
  };
  if (!is_pointwise(value)) return {};
  const Value between = value.input(0);
  const auto* first = between.as<op::Conv>();
  if (first == nullptr || !is_depthwise(*first, between.input(1).shape()) ||
      !readers.only_one(between) || between.node().inputs.size() > kFirstEpilogueInput ||
      !is_small(first->y) || !is_small(first->x) || between.extent(1) > kMaxChannels ||
      value.extent(1) > kMaxChannels) {
    return {};
  }
  if (between.extent(1) > kManyChannels && between.size() / between.extent(1) > limits.deep_pixels)
    return {};
  const op::SeparableConv both{*first, between.input(1).constant(), between.input(2).constant(),
                               value.as<op::Conv>()->epilogue};
  return rebuilt_layer(value, both, {between.input(0)});
}

}  // namespace

Topology join_separable(const Topology& topology, const SeparableLimits& limits) {
  return rewrite(topology,
                 [&](Value value, const Readers& readers) { return join(value, readers, limits); });
}

}  // namespace clnn
