#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

namespace clnn {
namespace {

constexpr int64_t kMaxPoints = 16;  // The kernel unrolls them.

// The grid samples that lie side by side along the last axis of `all`. Exporters concatenate them,
// or stack and flatten them.
std::vector<Value> samples_in(Value all, const Readers& readers) {
  const Value joined = without_reshapes(all);
  const auto* concat = joined.as<op::Concat>();
  std::vector<Value> parts;
  if (concat == nullptr) parts.push_back(joined);
  if (concat != nullptr &&
      element_count(joined.shape(), 0, concat->axis) == element_count(all.shape(), 0, 3)) {
    for (size_t i = 0; i < joined.node().inputs.size(); ++i)
      parts.push_back(without_reshapes(joined.input(i)));
  }
  for (const Value& part : parts) {
    if (part.as<op::GridSample>() == nullptr || part.node().inputs.size() > 2 ||
        !readers.only_one(part) || part.extent(3) > kMaxPoints ||
        with_extent(part.shape(), 3, all.extent(3)) != all.shape())
      return {};
  }
  return parts;
}

std::optional<Value> join(Value value, const Readers& readers) {
  const auto* reduce = value.as<op::Reduce>();
  if (reduce == nullptr || reduce->kind != op::Reduce::Kind::sum || reduce->axis != 3 ||
      value.rank() != 4 || !computes(value.input(0), Opcode::mul) ||
      !readers.only_one(value.input(0)))
    return {};
  const Value product = value.input(0);
  const Value weights = product.input(1);
  if (product.input(0).shape() != product.shape() ||
      weights.shape() != with_extent(product.shape(), 1, 1))
    return {};
  std::optional<Value> total;
  int64_t first = 0;
  for (const Value& part : samples_in(product.input(0), readers)) {
    const Value sum = add_node(
        op::GridSample{}, {part.input(0), part.input(1), slice(weights, 3, first, part.extent(3))});
    total = total ? *total + sum : sum;
    first += part.extent(3);
  }
  return total;
}

}  // namespace

Topology sum_samples(const Topology& topology) {
  constexpr Rule kRules[] = {join};
  return rewrite(topology, kRules);
}

}  // namespace clnn
