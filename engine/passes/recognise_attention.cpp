#include <algorithm>
#include <numeric>

#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

namespace clnn {
namespace {

using Match = std::optional<Value>;

constexpr int64_t kMaxHeadDepth = 128;
constexpr int64_t kMaxJoinedBias = 1 << 24;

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

// A product, and what is added to it before the softmax.
struct Scores {
  Value product;
  double scale = 1;
  Match bias;
};

// Windowed attention adds a position bias, and then a mask in a shape with one more axis.
std::optional<Scores> find_scores(Value value, const Readers& readers, int steps_left = 6) {
  if (!readers.only_one(value) || steps_left == 0) return {};
  if (value.as<op::Reshape>() != nullptr) {
    std::optional<Scores> inner = find_scores(value.input(0), readers, steps_left - 1);
    if (!inner || !inner->bias) return inner;
    if (!inner->bias->constant() || value.size() > kMaxJoinedBias) return {};
    inner->bias = reshape(expand(*inner->bias, value.input(0).shape()), value.shape());
    return inner;
  }
  if (!computes(value, Opcode::add)) {
    double scale = 1;
    const Value product = unscaled(value, readers, scale);
    if (product.as<op::MatMul>() == nullptr || !readers.only_one(product)) return {};
    return Scores{product, scale};
  }
  for (const size_t side : {0, 1}) {
    if (value.input(side).shape() != value.shape()) continue;
    std::optional<Scores> inner = find_scores(value.input(side), readers, steps_left - 1);
    if (!inner) continue;
    const Value term = value.input(1 - side);
    if (!is_zero(term)) inner->bias = inner->bias ? *inner->bias + term : term;
    return inner;
  }
  return {};
}

// `shares` times `values`, if the shares are the softmax of a product.
Match attend(Value shares, Value values, const Readers& readers) {
  const auto* softmax = shares.as<op::Softmax>();
  if (softmax == nullptr || softmax->axis + 1 != shares.rank() || !readers.only_one(shares))
    return {};
  const std::optional<Scores> scores = find_scores(shares.input(0), readers);
  if (!scores || scores->product.shape() != shares.shape() || shares.size() == 0) return {};
  auto [product, scale, bias] = *scores;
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
