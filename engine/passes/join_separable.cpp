#include "engine/passes/layout.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

namespace clnn {
namespace {

// Past these, one group's walk through all the channels takes longer than a second launch.
constexpr int64_t kMaxChannels = 256;
constexpr int64_t kMaxSpan = 5;
constexpr int64_t kManyChannels = 128;

bool is_small(const op::Window& window) { return window.span() <= kMaxSpan && window.stride <= 2; }

std::optional<Value> join(Value value, const Readers& readers, int64_t max_deep_pixels) {
  if (!is_pointwise(value)) return {};
  const Value between = value.input(0);
  const auto* first = between.as<op::Conv>();
  if (first == nullptr || !is_depthwise(*first, between.input(1).shape()) ||
      !readers.only_one(between) || between.node().inputs.size() > kFirstEpilogueInput ||
      !is_small(first->y) || !is_small(first->x) || between.extent(1) > kMaxChannels ||
      value.extent(1) > kMaxChannels) {
    return {};
  }
  if (between.extent(1) > kManyChannels && between.size() / between.extent(1) > max_deep_pixels)
    return {};
  const op::SeparableConv both{*first, between.input(1).constant(), between.input(2).constant(),
                               value.as<op::Conv>()->epilogue};
  return rebuilt_layer(value, both, {between.input(0)});
}

}  // namespace

Topology join_separable(const Topology& topology, int64_t max_deep_pixels) {
  return rewrite(topology, [&](Value value, const Readers& readers) {
    return join(value, readers, max_deep_pixels);
  });
}

}  // namespace clnn
