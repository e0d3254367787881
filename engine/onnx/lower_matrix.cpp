// Matrix products, and the recurrent layers that are made of them.

#include <algorithm>
#include <numeric>

#include "engine/onnx/node_context.h"

namespace clnn {
namespace {

// x [..., K] times the transpose of `weights` [M, K].
Value project(Value x, Value weights);

Value matmul(Value a, Value b) {
  require(a.rank() > 0 && b.rank() > 0, "it cannot multiply scalars");
  if (b.rank() == 1) {
    return reshape(matmul(a, reshape(b, {b.size(), 1})),
                   Shape(a.shape().begin(), a.shape().end() - 1));
  }
  if (b.rank() == 2 && b.constant()) return project(a, transpose(b, {1, 0}));
  if (a.rank() == 1) {
    const Value product = matmul(reshape(a, {1, a.size()}), b);
    Shape shape = product.shape();
    shape.erase(shape.end() - 2);
    return reshape(product, shape);
  }
  const Shape leading = broadcast(Shape(a.shape().begin(), a.shape().end() - 2),
                                  Shape(b.shape().begin(), b.shape().end() - 2));
  const auto stacked = [&](Value matrix) {
    Shape shape = leading;
    shape.insert(shape.end(), matrix.shape().end() - 2, matrix.shape().end());
    return expand(matrix, shape);
  };
  return add_node(op::MatMul{}, {stacked(a), stacked(b)});
}

Value project(Value x, Value weights) {
  if (!weights.constant()) return matmul(x, transpose(weights, {1, 0}));
  return add_node(op::Dense{}, {x, weights, weights.make_filled({weights.extent(0)}, 0)});
}

Value swap_last_axes(Value x) {
  if (x.rank() < 2) return x;
  std::vector<size_t> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[x.rank() - 2], order.back());
  return transpose(x, order);
}

Outputs gemm(NodeContext& node) {
  const Value a = node.flag("transA") ? swap_last_axes(node.real_input(0)) : node.real_input(0);
  const Value product = node.flag("transB") ? project(a, node.input(1)) : matmul(a, node.input(1));
  const Value scaled = product * node.real("alpha", 1);
  const float beta = node.real("beta", 1);
  return node.has_input(2) && beta != 0 ? scaled + node.input(2) * beta : scaled;
}

// One direction's part of an input of a recurrent layer.
Value parameter(NodeContext& node, size_t input_number, int64_t direction) {
  const Value all = node.input(input_number);
  const Value part = slice(all, 0, direction, 1);
  return reshape(part, Shape(all.shape().begin() + 1, all.shape().end()));
}

// The input's bias comes first, then the recurrent one.
Value bias_of(NodeContext& node, int64_t direction, int64_t half) {
  const int64_t size = node.input(1).extent(1);
  if (!node.has_input(3)) return node.input(0).make_filled({size}, 0);
  return slice(parameter(node, 3, direction), 0, half * size, size);
}

// One direction of a recurrent layer. Its weights are cut out once, for all steps.
class Cell {
 public:
  Cell(NodeContext& node, int64_t direction, int64_t hidden)
      : node_(node),
        hidden_(hidden),
        weights_(parameter(node, 2, direction)),
        bias_(bias_of(node, direction, 1)) {}

  bool flag(const std::string& name) const { return node_.flag(name); }

  Value gates(Value all, int64_t first, int64_t count = 1, size_t axis = 1) const {
    return slice(all, axis, first * hidden_, count * hidden_);
  }

  // The state's share of the sums of so many gates.
  Value recur(Value state, int64_t first, int64_t count) {
    if (!parts_.contains(first))
      parts_.emplace(first,
                     std::pair(gates(weights_, first, count, 0), gates(bias_, first, count, 0)));
    const auto& [weights, bias] = parts_.at(first);
    return project(state, weights) + bias;
  }

 private:
  NodeContext& node_;
  int64_t hidden_;
  Value weights_;
  Value bias_;
  std::map<int64_t, std::pair<Value, Value>> parts_;  // By their first gate.
};

// Both take the projected input and the states, and give the next states.
using States = std::vector<Value>;

States lstm_step(Cell& cell, Value input, const States& states) {
  const Value sums = input + cell.recur(states[0], 0, 4);
  const Value memory = sigmoid(cell.gates(sums, 2)) * states[1] +
                       sigmoid(cell.gates(sums, 0)) * tanh(cell.gates(sums, 3));
  return {sigmoid(cell.gates(sums, 1)) * tanh(memory), memory};
}

States gru_step(Cell& cell, Value input, const States& states) {
  const Value open = sigmoid(cell.gates(input, 0, 2) + cell.recur(states[0], 0, 2));
  const Value reset = cell.gates(open, 1);
  const Value fresh = tanh(cell.gates(input, 2) + (cell.flag("linear_before_reset")
                                                       ? reset * cell.recur(states[0], 2, 1)
                                                       : cell.recur(reset * states[0], 2, 1)));
  return {fresh + cell.gates(open, 0) * (states[0] - fresh)};
}

void refuse_rare_options(NodeContext& node, int64_t steps) {
  require(!node.has("clip") && !node.flag("input_forget") && !node.has_input(7),
          "clipping, coupled gates and peepholes are not supported");
  const auto activations = node.attribute("activations", std::vector<std::string>{});
  const size_t period = node.input(1).extent(1) == 4 * node.input(2).extent(2) ? 3 : 2;
  for (size_t i = 0; i < activations.size(); ++i) {
    require(activations[i] == (i % period == 0 ? "Sigmoid" : "Tanh"),
            "only the default activations are supported");
  }
  for (const int64_t length : node.integers("", 4).value_or(Shape{})) {
    require(length == steps, "sequences of differing lengths are not supported");
  }
}

// Unrolls the layer over its fixed number of steps.
Outputs recurrent(NodeContext& node, size_t state_count,
                  States (*step)(Cell&, Value, const States&)) {
  const bool batch_first = node.flag("layout");
  const auto swap_batch = [&](Value x) { return batch_first ? move_axis(x, 1, 0) : x; };
  const Value x = swap_batch(node.input(0));
  const int64_t steps = x.extent(0);
  const Shape state_shape{x.extent(1), node.input(2).extent(2)};
  refuse_rare_options(node, steps);
  const std::string_view way = node.choice("direction", {"forward", "reverse", "bidirectional"});
  const int64_t directions = node.input(1).extent(0);
  require(directions == (way == "bidirectional" ? 2 : 1),
          "it is {}, but has weights for {} directions", way, directions);

  std::vector<std::vector<Value>> results(1 + state_count);
  for (int64_t direction = 0; direction < directions; ++direction) {
    Cell cell(node, direction, state_shape[1]);
    const Value projected = project(x, parameter(node, 1, direction)) + bias_of(node, direction, 0);
    States states;
    for (size_t i = 0; i < state_count; ++i) {
      states.push_back(
          node.has_input(5 + i)
              ? reshape(slice(swap_batch(node.input(5 + i)), 0, direction, 1), state_shape)
              : x.make_filled(state_shape, 0));
    }
    const bool backwards = direction == 1 || way == "reverse";
    std::vector<Value> sequence;
    for (int64_t i = 0; i < steps; ++i) {
      const Value input = slice(projected, 0, backwards ? steps - 1 - i : i, 1);
      states = step(cell, reshape(input, {state_shape[0], projected.extent(2)}), states);
      sequence.push_back(reshape(states[0], {1, 1, state_shape[0], state_shape[1]}));
    }
    if (backwards) std::reverse(sequence.begin(), sequence.end());
    results[0].push_back(concat(sequence, 0));
    for (size_t i = 0; i < state_count; ++i) {
      results[1 + i].push_back(reshape(states[i], {1, state_shape[0], state_shape[1]}));
    }
  }
  const Value sequences = concat(results[0], 1);
  std::vector<Value> outputs{batch_first ? move_axis(sequences, 2, 0) : sequences};
  for (size_t i = 0; i < state_count; ++i) outputs.push_back(swap_batch(concat(results[1 + i], 0)));
  return outputs;
}

}  // namespace

Lowerings matrix_lowerings() {
  return {
      {"Einsum", lower_einsum},
      {"GRU", [](NodeContext& node) { return recurrent(node, 1, gru_step); }},
      {"Gemm", gemm},
      {"LSTM", [](NodeContext& node) { return recurrent(node, 2, lstm_step); }},
      {"MatMul",
       [](NodeContext& node) -> Outputs {
         const Value x = node.real_input(0);
         const std::optional<Value> weights = node.transposed_input(1);
         return weights && x.rank() > 0 ? project(x, *weights) : matmul(x, node.input(1));
       }},
  };
}

}  // namespace clnn
