#include "engine/base/parallel.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

namespace clnn {
namespace {

constexpr int kMaxSteps = 8;
// Parts of other widths could not be written straight into their concat.
constexpr int64_t kChannelAlignment = 8;

// A dense layer, and its input in the form that its result has where that is read.
struct Projection {
  Value layer;
  Value input;
};

bool widens_linearly(Value layer, const Readers& readers) {
  const auto* dense = layer.as<op::Dense>();
  if (dense == nullptr || dense->norm_epsilon || !dense->epilogue.is_identity()) return false;
  const int64_t channels = layer.input(1).extent(1);
  return readers.only_one(layer) && channels <= layer.input(1).extent(0) &&
         channels % kChannelAlignment == 0;
}

// Looks through steps that treat all channels of `value`, on axis 1, alike.
std::optional<Projection> find_projection(Value value, const Readers& readers, int steps = 0) {
  if (steps == kMaxSteps || !readers.only_one(value) || value.node().inputs.empty()) return {};
  const Value before = value.input(0);
  if (const auto* swap = value.as<op::Transpose>()) {
    if (swap->order[1] != value.rank() - 1 || !widens_linearly(before, readers)) return {};
    return Projection{before, transpose(before.input(0), swap->order)};
  }
  const bool keeps_channels = value.as<op::Reshape>() != nullptr && before.rank() > 1 &&
                              before.extent(0) == value.extent(0) &&
                              before.extent(1) == value.extent(1);
  if (!keeps_channels && !interpolates(value)) return {};
  auto found = find_projection(before, readers, steps + 1);
  if (!found) return {};
  found->input = keeps_channels
                     ? reshape(found->input, with_extent(value.shape(), 1, found->input.extent(1)))
                     : rebuilt_layer(value, op::Resample{}, {found->input});
  return found;
}

// Of constants [M, K, ...] and [K, N, ...], as [M, N, 1, 1]. Folding a MatMul takes far longer.
Value product(Value left, Value right) {
  const int64_t depth = right.extent(0);
  const int64_t columns = right.size() / depth;
  const std::vector<float>& factors = left.constant()->reals();
  const std::vector<float>& rows = right.constant()->reals();
  std::vector<float> sums(left.extent(0) * columns);
  for_each_in_parallel(left.extent(0), host_threads(), [&](size_t row) {
    for (int64_t k = 0; k < depth; ++k) {
      const float factor = factors[row * depth + k];
      for (int64_t column = 0; column < columns; ++column)
        sums[row * columns + column] += factor * rows[k * columns + column];
    }
  });
  return left.make_constant(HostTensor::of_reals({left.extent(0), columns, 1, 1}, std::move(sums)));
}

std::optional<Value> compose(Value value, const Readers& readers) {
  if (!is_pointwise(value) || !readers.only_one(value.input(0))) return {};
  const Value joined = value.input(0);
  std::vector parts{joined};
  if (joined.as<op::Concat>() != nullptr && joined.as<op::Concat>()->axis == 1) {
    parts.clear();
    for (size_t i = 0; i < joined.node().inputs.size(); ++i) parts.push_back(joined.input(i));
  }
  std::vector<std::optional<Projection>> projections;
  projections.reserve(parts.size());
  for (const Value& part : parts) projections.push_back(find_projection(part, readers));
  if (std::ranges::none_of(projections, &std::optional<Projection>::has_value)) return {};

  std::vector<Value> weights;
  Value bias = value.input(2);
  int64_t first = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    Value& own = weights.emplace_back(slice(value.input(1), 1, first, parts[i].extent(1)));
    first += parts[i].extent(1);
    const auto& projection = projections[i];
    if (!projection) continue;
    bias = bias + reshape(product(own, projection->layer.input(2)), bias.shape());
    own = product(own, projection->layer.input(1));
    parts[i] = projection->input;
  }
  return rebuilt_layer(value, value.node().op, {concat(parts, 1), concat(weights, 1), bias});
}

}  // namespace

Topology compose_layers(const Topology& topology) {
  constexpr Rule kRules[] = {compose};
  return rewrite(topology, kRules);
}

}  // namespace clnn
