#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

namespace clnn {
namespace {

constexpr int64_t kMaxBins = 64;  // One work-item walks them all.
constexpr int kMaxTransposes = 4;

// Exporters move the softmax's axis to the end and back.
std::optional<Value> expectation_of(Value shares, size_t axis, Value values, const Readers& readers,
                                    int transposes = 0) {
  if (!readers.only_one(shares) || transposes > kMaxTransposes) return {};
  if (const auto* moved = shares.as<op::Transpose>()) {
    const auto inner =
        expectation_of(shares.input(0), moved->order[axis], values, readers, transposes + 1);
    return inner ? transpose(*inner, moved->order) : inner;
  }
  const auto* softmax = shares.as<op::Softmax>();
  if (softmax == nullptr || softmax->axis != axis) return {};
  return add_node(op::Expectation{axis}, {shares.input(0), values});
}

std::optional<Value> recognise(Value layer, const Readers& readers) {
  const Operator& op = layer.node().op;
  if ((!is_pointwise(layer) && !is<op::Dense>(op)) || !epilogue_of(op)->is_identity()) return {};
  const size_t axis = channel_axis(op, layer.rank());
  const int64_t bins = layer.input(0).extent(axis);
  if (layer.extent(axis) != 1 || bins > kMaxBins) return {};
  // The shares add up to 1, so the bias can be added to each value.
  const Value values = reshape(layer.input(1), {bins}) + layer.input(2);
  return expectation_of(layer.input(0), axis, values, readers);
}

}  // namespace

Topology recognise_expectation(const Topology& topology) {
  constexpr Rule kRules[] = {recognise};
  return rewrite(topology, kRules);
}

}  // namespace clnn
