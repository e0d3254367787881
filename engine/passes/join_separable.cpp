#include "engine/passes/layout.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

namespace clnn {
namespace {

// Past these, one group's walk through all the channels takes longer than a second launch.
constexpr int64_t kMaxChannels = 256;
constexpr int64_t kMaxSpan = 5;

bool is_small(const op::Window& window) { return window.span() <= kMaxSpan && window.stride <= 2; }

std::optional<Value> join(Value value, const Readers& readers) {
  const auto* second = value.as<op::Conv>();
  if (second == nullptr || second->groups != 1 || second->y != op::Window{} ||
      second->x != op::Window{}) {
    return {};
  }
  const Value between = value.input(0);
  const auto* first = between.as<op::Conv>();
  if (first == nullptr || !is_depthwise(*first, between.input(1).shape()) ||
      !readers.only_one(between) || between.node().inputs.size() > kFirstEpilogueInput ||
      !is_small(first->y) || !is_small(first->x) || between.extent(1) > kMaxChannels ||
      value.extent(1) > kMaxChannels) {
    return {};
  }
  std::vector<NodeId> inputs = value.node().inputs;
  inputs[0] = between.input(0).id();
  const op::SeparableConv both{*first, between.input(1).constant(), between.input(2).constant(),
                               second->epilogue};
  return Value(value.topology(), value.topology().add(both, inputs));
}

}  // namespace

Topology join_separable(const Topology& topology) {
  constexpr Rule kRules[] = {join};
  return rewrite(topology, kRules);
}

}  // namespace clnn
