#include <algorithm>
#include <numeric>

#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

namespace clnn {
namespace {

using Match = std::optional<Value>;

constexpr int64_t kMaxHeadDepth = 128;

bool is_scalar(Value value) { return value.constant() && value.size() == 1; }

// Takes products and quotients with numbers off the value, and into `scale`.
Value unscaled(Value value, const Readers& readers, double& scale) {
  if (const auto* moved = value.as<op::Transpose>();
      moved != nullptr && readers.only_one(value) &&
      value.input(0).as<op::Elementwise>() != nullptr) {
    const Value inner = unscaled(value.input(0), readers, scale);
    return inner.id() == value.input(0).id() ? value : transpose(inner, moved->order);
  }
  const bool divides = computes(value, Opcode::div);
  if (!readers.only_one(value) || (!divides && !computes(value, Opcode::mul))) return value;
  const size_t number = !divides && is_scalar(value.input(0)) ? 0 : 1;
  const Value rest = value.input(1 - number);
  if (!is_scalar(value.input(number)) || rest.shape() != value.shape()) return value;
  const double factor = value.input(number).constant()->at(0);
  scale *= divides ? 1 / factor : factor;
  return unscaled(rest, readers, scale);
}

Value swap_last_axes(Value x) { return move_axis(x, x.rank() - 1, x.rank() - 2); }

bool swaps_last_axes(Value value) {
  const auto* transpose = value.as<op::Transpose>();
  if (transpose == nullptr || value.rank() < 2) return false;
  std::vector<size_t> order(value.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[value.rank() - 1], order[value.rank() - 2]);
  return transpose->order == order;
}

bool is_zero(Value value) {
  return value.constant() &&
         std::ranges::all_of(value.constant()->reals(), [](float each) { return each == 0; });
}

// From [..., H, rows, columns] to the operator's [..., rows, H, columns], with an H of 1 if need
// be.
Value heads_inside(Value x) {
  if (x.rank() == 2) return reshape(x, {x.extent(0), 1, x.extent(1)});
  return move_axis(x, x.rank() - 3, x.rank() - 2);
}

// `shares` times `values`, if the shares are the softmax of a product.
Match attend(Value shares, Value values, const Readers& readers) {
  const auto* softmax = shares.as<op::Softmax>();
  if (softmax == nullptr || softmax->axis + 1 != shares.rank() || !readers.only_one(shares))
    return {};
  Value scores = shares.input(0);
  Match bias;
  if (computes(scores, Opcode::add) && readers.only_one(scores)) {
    double ignored = 1;
    const size_t first =
        unscaled(scores.input(0), readers, ignored).as<op::MatMul>() != nullptr ? 0 : 1;
    if (!is_zero(scores.input(1 - first))) bias = scores.input(1 - first);
    scores = scores.input(first);
  }
  double scale = 1;
  const Value product = unscaled(scores, readers, scale);
  if (product.as<op::MatMul>() == nullptr || !readers.only_one(product) ||
      product.shape() != shares.shape() || product.size() == 0)
    return {};
  const Value queries = unscaled(product.input(0), readers, scale);
  const Value keys = unscaled(product.input(1), readers, scale);
  for (const int64_t depth : {queries.shape().back(), values.shape().back()}) {
    if (depth == 0 || depth % 8 != 0 || depth > kMaxHeadDepth) return {};
  }
  if (queries.constant() || keys.constant() || values.constant()) return {};

  std::vector<Value> inputs{heads_inside(queries), heads_inside(swap_last_axes(keys)),
                            heads_inside(values)};
  if (bias) {
    const Shape same_rank = broadcast(bias->shape(), Shape(shares.rank(), 1));
    inputs.push_back(heads_inside(reshape(*bias, same_rank)));
  }
  const Value result = add_node(op::Attention{static_cast<float>(scale)}, inputs);
  return reshape(move_axis(result, result.rank() - 2, result.rank() - 3),
                 with_extent(shares.shape(), shares.rank() - 1, values.shape().back()));
}

Match recognise(Value value, const Readers& readers) {
  if (value.as<op::MatMul>() == nullptr) return {};
  if (const Match found = attend(value.input(0), value.input(1), readers)) return found;
  // Convolutional networks keep the channels first, and so multiply the other way round.
  if (!swaps_last_axes(value.input(1)) || !readers.only_one(value.input(1))) return {};
  const Match found = attend(value.input(1).input(0), swap_last_axes(value.input(0)), readers);
  return found ? swap_last_axes(*found) : found;
}

}  // namespace

Topology recognise_attention(const Topology& topology) {
  constexpr Rule kRules[] = {recognise};
  return rewrite(topology, kRules);
}

}  // namespace clnn
