#include "engine/graph/shape_rules.h"

#include <algorithm>
#include <numeric>

#include "engine/base/error.h"

namespace clnn {
namespace {

int64_t window_count(const op::Window& window, int64_t extent, bool ceil_mode = false) {
  const auto within = [](int64_t value, int64_t least) {
    return value >= least && value <= kMaxElements;
  };
  require(within(window.size, 1) && within(window.stride, 1) && within(window.dilation, 1) &&
              within(window.pad_before, 0) && within(window.pad_after, 0),
          "a window's size, stride, dilation or padding is out of range");
  const int64_t room = extent + window.pad_before + window.pad_after - window.span();
  require(room + (ceil_mode ? window.stride - 1 : 0) >= 0,
          "a window of {} does not fit in {} pixels", window.span(), extent);
  if (!ceil_mode) return room / window.stride + 1;
  const int64_t last = ceil_div(room, window.stride);
  return last * window.stride < extent + window.pad_before ? last + 1 : last;
}

class Rules {
 public:
  explicit Rules(std::span<const Node* const> inputs) : inputs_(inputs) {}

  TensorType operator()(const op::Input& op) const { return {op.shape, op.numeric}; }

  TensorType operator()(const op::Constant& op) const {
    return {op.tensor->shape(), op.tensor->numeric()};
  }

  TensorType operator()(const op::Conv& op) const {
    const Shape& x = real(0, 4);
    const Shape& weights = constant(1, 4);
    expect(op.groups > 0 && weights[0] % op.groups == 0 && x[1] % op.groups == 0 && x[1] > 0 &&
           weights[1] == x[1] / op.groups && weights[2] == op.y.size && weights[3] == op.x.size);
    return finished(op.epilogue,
                    {x[0], weights[0], window_count(op.y, x[2]), window_count(op.x, x[3])});
  }

  TensorType operator()(const op::SeparableConv& op) const {
    const Shape& x = real(0, 4);
    const Shape& weights = constant(1, 4);
    const op::Conv& first = op.depthwise;
    expect(op.filter && op.filter_bias && first.groups == x[1] && x[1] > 0 &&
           op.filter->shape() == Shape{x[1], 1, first.y.size, first.x.size} &&
           op.filter_bias->shape() == Shape{x[1]} && weights == Shape{weights[0], x[1], 1, 1});
    return finished(op.epilogue,
                    {x[0], weights[0], window_count(first.y, x[2]), window_count(first.x, x[3])});
  }

  TensorType operator()(const op::Dense& op) const {
    const Shape& x = real(0);
    const Shape& weights = constant(1, 2);
    expect(!x.empty() && x.back() == weights[1] && x.back() > 0);
    return finished(op.epilogue, with_extent(x, x.size() - 1, weights[0]));
  }

  TensorType operator()(const op::MatMul& /*op*/) const {
    const Shape& a = real(0);
    const Shape& b = real(1, a.size());
    expect(a.size() >= 2 && a.back() == b[b.size() - 2] &&
           std::equal(a.begin(), a.end() - 2, b.begin()));
    return {with_extent(a, a.size() - 1, b.back())};
  }

  TensorType operator()(const op::Attention& op) const {
    const Shape& queries = real(0);
    expect(queries.size() >= 3);
    const size_t last = queries.size() - 1;
    const Shape& keys = real(1, queries.size());
    const Shape& values = real(2, queries.size());
    expect(with_extent(queries, last - 2, keys[last - 2]) == keys &&
           with_extent(values, last, keys[last]) == keys && element_count(keys) > 0);
    const Shape scores = with_extent(queries, last, keys[last - 2]);
    expect(inputs_.size() <= op::Attention::kBiasInput ||
           broadcast(real(op::Attention::kBiasInput), scores) == scores);
    if (!op.token_rows.empty()) {
      Shape rows = op.token_rows;
      std::ranges::sort(rows);
      expect(last == 3 && queries == keys && std::ssize(rows) == keys[0] * keys[1] &&
             rows[0] == 0 && rows.back() == std::ssize(rows) - 1 &&
             std::ranges::adjacent_find(rows) == rows.end());
    }
    return {with_extent(queries, last, values[last])};
  }

  TensorType operator()(const op::Squeeze& op) const {
    const Shape& x = real(0, 4);
    const Shape& weights = constant(1, 2);
    expect(x[0] == 1 && weights[1] == x[1] && op.slice_channels > 0 && op.bands > 0);
    return {{1, weights[0], ceil_div(x[1], op.slice_channels), op.bands}};
  }

  TensorType operator()(const op::Excite& op) const {
    const Shape& x = real(0, 4);
    const int64_t hidden = real(1, 4)[1];
    expect(x[0] == 1 && constant(2, 1)[0] == hidden && constant(3, 2) == Shape{x[1], hidden} &&
           constant(4, 1)[0] == x[1] && op.slice_channels > 0);
    return {x};
  }

  TensorType operator()(const op::Pool& op) const {
    const Shape& x = real(0, 4);
    return {{x[0], x[1], window_count(op.y, x[2], op.ceil_mode),
             window_count(op.x, x[3], op.ceil_mode)}};
  }

  TensorType operator()(const op::GridSample& /*op*/) const {
    const Shape& x = real(0, 4);
    const Shape& places = real(1, 4);
    expect(places[0] == x[0] && places[3] == 2 && x[2] > 0 && x[3] > 0);
    if (inputs_.size() == 2) return {{x[0], x[1], places[1], places[2]}};
    expect(real(2, 4) == Shape{x[0], 1, places[1], places[2]});
    return {{x[0], x[1], places[1], 1}};
  }

  TensorType operator()(const op::Resample& /*op*/) const {
    Shape shape = real(0, 4);
    for (const size_t axis : {2, 3}) {
      const size_t sources = 2 * axis - 3;
      expect(constant(sources, 2) == constant(sources + 1, 2) &&
             input(sources).numeric == Numeric::integer && real(sources + 1)[1] > 0);
      for (const int64_t source : std::get<op::Constant>(input(sources).op).tensor->integers()) {
        expect(source >= 0 && source < shape[axis]);
      }
      shape[axis] = input(sources).shape[0];
    }
    return {shape};
  }

  TensorType operator()(const op::Elementwise& op) const {
    Shape shape = input(0).shape;
    for (const Node* each : inputs_) shape = broadcast(shape, each->shape);
    check_operands(op.expression, 0);
    return {shape, op.expression.numeric()};
  }

  TensorType operator()(const op::Reduce& op) const {
    expect(extent(0, op.axis) > 0);
    const bool index = op.kind >= op::Reduce::Kind::arg_max;
    return {with_extent(input(0).shape, op.axis, 1), index ? Numeric::integer : input(0).numeric};
  }

  TensorType operator()(const op::Softmax& op) const {
    expect(op.axis < real(0).size());
    return {real(0)};
  }

  TensorType operator()(const op::Expectation& op) const {
    expect(extent(0, op.axis) > 0 && real(1, 1)[0] == extent(0, op.axis));
    return {with_extent(real(0), op.axis, 1)};
  }

  TensorType operator()(const op::LayerNorm& op) const {
    expect(real(1, 1)[0] == extent(0, op.axis) && real(2, 1) == real(1, 1));
    return {real(0)};
  }

  TensorType operator()(const op::TopIndices& op) const {
    require(op.count >= 0 && op.count <= extent(0, op.axis), "cannot take the top {} of {} values",
            op.count, extent(0, op.axis));
    return {with_extent(real(0), op.axis, op.count), Numeric::integer};
  }

  TensorType operator()(const op::Suppress& op) const {
    const Shape& scores = real(0, 4);
    expect(scores[3] == 1 && real(1) == with_extent(scores, 3, 4) && op.limit <= scores[2]);
    return {with_extent(scores, 2, op.limit), Numeric::integer};
  }

  TensorType operator()(const op::Gather& op) const {
    const Shape& data = input(0).shape;
    const Shape& indices = input(1).shape;
    expect(input(1).numeric == Numeric::integer && indices.size() == data.size() &&
           extent(0, op.axis) > 0);
    if (op.shares_indices) {
      expect(element_count(indices) == indices[op.axis]);
      return {with_extent(data, op.axis, indices[op.axis]), input(0).numeric};
    }
    for (size_t axis = 0; axis < data.size(); ++axis) {
      expect(axis == op.axis || indices[axis] <= data[axis]);
    }
    return {indices, input(0).numeric};
  }

  TensorType operator()(const op::Reshape& op) const {
    require(element_count(op.shape) == element_count(input(0).shape), "cannot reshape {} to {}",
            to_string(input(0).shape), to_string(op.shape));
    return {op.shape, input(0).numeric};
  }

  TensorType operator()(const op::Transpose& op) const {
    std::vector<size_t> axes(input(0).shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    require(std::is_permutation(axes.begin(), axes.end(), op.order.begin(), op.order.end()),
            "the order does not name each axis of {} once", to_string(input(0).shape));
    Shape shape;
    for (const size_t axis : op.order) shape.push_back(input(0).shape[axis]);
    return {shape, input(0).numeric};
  }

  TensorType operator()(const op::Slice& op) const {
    const Shape& x = input(0).shape;
    expect(op.starts.size() == x.size() && op.steps.size() == x.size() &&
           op.shape.size() == x.size());
    for (size_t axis = 0; element_count(op.shape) > 0 && axis < x.size(); ++axis) {
      const int64_t last = op.starts[axis] + (op.shape[axis] - 1) * op.steps[axis];
      require(std::min(op.starts[axis], last) >= 0 && std::max(op.starts[axis], last) < x[axis],
              "indices {} to {} lie outside axis {} of {}", op.starts[axis], last, axis,
              to_string(x));
    }
    return {op.shape, input(0).numeric};
  }

  TensorType operator()(const op::Expand& op) const {
    expect(broadcast(input(0).shape, op.shape) == op.shape);
    return {op.shape, input(0).numeric};
  }

  TensorType operator()(const op::Concat& op) const {
    int64_t total = 0;
    for (size_t i = 0; i < std::max<size_t>(inputs_.size(), 1); ++i) {
      total += extent(i, op.axis);
      expect(with_extent(input(i).shape, op.axis, 0) == with_extent(input(0).shape, op.axis, 0) &&
             input(i).numeric == input(0).numeric);
    }
    return {with_extent(input(0).shape, op.axis, total), input(0).numeric};
  }

  TensorType operator()(const op::Pad& op) const {
    Shape shape = input(0).shape;
    expect(op.before.size() == shape.size() && op.after.size() == shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const auto [least, most] = std::minmax(op.before[axis], op.after[axis]);
      require(least >= 0 && most <= kMaxElements, "the padding is out of range");
      shape[axis] += op.before[axis] + op.after[axis];
    }
    return {shape, input(0).numeric};
  }

  TensorType operator()(const op::BestClass& /*op*/) const {
    const Shape& scores = real(0, 2);
    expect(scores[1] > 0 && real(1) == Shape{scores[0], 1} && real(2) == Shape{1});
    return {{scores[0], 2}};
  }

  TensorType operator()(const op::KeepAbove& /*op*/) const {
    const Shape& payload = real(1, 2);
    expect(real(0) == Shape{payload[0], 2} && real(2) == Shape{1});
    return {{1 + payload[0], op::KeepAbove::kPayloadColumn + payload[1]}};
  }

  TensorType operator()(const op::Custom& op) const {
    require(!inputs_.empty(), "a custom operator needs an input");
    return {op.shape, op.numeric};
  }

 private:
  static constexpr size_t kAnyRank = -1;

  void expect(bool condition) const {
    if (condition) return;
    std::string shapes;
    for (const Node* each : inputs_) {
      shapes += fmt::format("{}{}{}", shapes.empty() ? "" : ", ", to_string(each->shape),
                            each->numeric == Numeric::integer ? " (integers)" : "");
    }
    fail("its inputs do not fit each other or its attributes: {}", shapes);
  }

  const Node& input(size_t number) const {
    require(number < inputs_.size(), "input {} is missing", number);
    return *inputs_[number];
  }

  int64_t extent(size_t number, size_t axis) const {
    expect(axis < input(number).shape.size());
    return input(number).shape[axis];
  }

  const Shape& real(size_t number, size_t rank = kAnyRank) const {
    const Node& node = input(number);
    expect(node.numeric == Numeric::real && (rank == kAnyRank || node.shape.size() == rank));
    return node.shape;
  }

  const Shape& constant(size_t number, size_t rank) const {
    const Node& node = input(number);
    if (!is<op::Constant>(node.op))
      throw NeedsConstant(fmt::format("input {} must be a constant of the model", number));
    expect(node.shape.size() == rank);
    return node.shape;
  }

  // Operand n is input n + `skipped`, but for an epilogue's operand 0.
  void check_operands(const Expression& expression, size_t skipped) const {
    for (const Instruction& each : expression.instructions()) {
      if (each.opcode != Opcode::operand) continue;
      expect(input(each.arguments[0] + skipped).numeric == each.numeric);
    }
  }

  TensorType finished(const Expression& epilogue, const Shape& shape) const {
    expect(constant(2, 1)[0] == real(1)[0] && real(2).size() == 1 && epilogue.is_all_real());
    check_operands(epilogue, kFirstEpilogueInput - 1);
    for (const Node* operand : inputs_.subspan(kFirstEpilogueInput)) {
      expect(broadcast(operand->shape, shape) == shape);
    }
    return {shape};
  }

  std::span<const Node* const> inputs_;
};

}  // namespace

TensorType infer_type(const Operator& op, std::span<const Node* const> inputs) {
  return std::visit(Rules(inputs), op);
}

}  // namespace clnn
