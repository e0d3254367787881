// Operators whose results depend on whole axes.

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "engine/onnx/node_context.h"

namespace clnn {
namespace {

using Kind = op::Reduce::Kind;
using Axes = std::set<size_t>;

// Makes one axis of those from `first` up to `last`.
Value merge_axes(Value x, size_t first, size_t last) {
  Shape shape = with_extent(x.shape(), first, element_count(x.shape(), first, last));
  shape.erase(shape.begin() + static_cast<ptrdiff_t>(first) + 1,
              shape.begin() + static_cast<ptrdiff_t>(last));
  return reshape(x, shape);
}

Axes axes_from(size_t first, size_t rank) {
  Axes axes;
  for (size_t axis = first; axis < rank; ++axis) axes.insert(axis);
  return axes;
}

// The result for no elements.
double identity(Kind kind) {
  switch (kind) {
    case Kind::sum: return 0;
    case Kind::product: return 1;
    case Kind::max: return -INFINITY;
    case Kind::min: return INFINITY;
    default: return NAN;
  }
}

// Neighbouring axes are reduced together. The axes stay, with an extent of 1.
Value reduce(Value x, Kind kind, Axes axes) {
  if (x.size() == 0) {
    Shape shape = x.shape();
    for (const size_t axis : axes) shape[axis] = 1;
    return x.make_filled(shape, identity(kind));
  }
  while (!axes.empty()) {
    const size_t first = *axes.begin();
    Shape shape = x.shape();
    size_t last = first;
    while (axes.erase(last) > 0) shape[last++] = 1;
    x = reshape(add_node(op::Reduce{kind, first}, {merge_axes(x, first, last)}), shape);
  }
  return x;
}

Value drop_unless_kept(NodeContext& node, Value x, const Axes& axes) {
  if (node.flag("keepdims", true)) return x;
  Shape shape;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    if (!axes.contains(axis)) shape.push_back(x.extent(axis));
  }
  return reshape(x, shape);
}

Axes reduced_axes(NodeContext& node) {
  const size_t rank = node.input(0).rank();
  Axes axes;
  for (const int64_t axis : node.integers("axes", 1).value_or(Shape{})) {
    axes.insert(normalize_axis(axis, rank));
  }
  return axes.empty() && !node.flag("noop_with_empty_axes") ? axes_from(0, rank) : axes;
}

Value reduction(NodeContext& node, Kind kind, Value x) {
  const Axes axes = reduced_axes(node);
  return drop_unless_kept(node, reduce(x, kind, axes), axes);
}

template <Kind kind>
Outputs plain_reduction(NodeContext& node) {
  const Value result = reduction(node, kind, node.input(0));
  // The extreme of no integers is the type's own.
  return node.input(0).size() == 0 ? saturate(result, node.input_type(0)) : result;
}

template <Kind kind>
Outputs global_pool(NodeContext& node) {
  return reduce(node.input(0), kind, axes_from(2, node.input(0).rank()));
}

template <Kind kind>
Outputs arg_reduction(NodeContext& node) {
  node.set_output_type(DataType::i64);
  const size_t axis = node.axis(0);
  const int64_t extent = node.input(0).extent(axis);
  const bool last = node.flag("select_last_index");
  const Value x = last ? slice(node.input(0), axis, extent - 1, extent, -1) : node.input(0);
  const Value index = add_node(op::Reduce{kind, axis}, {x});
  return drop_unless_kept(node, last ? -index + static_cast<double>(extent - 1) : index, {axis});
}

Value log_sum_exp(Value x, const Axes& axes) {
  // An infinity less itself would be NaN.
  constexpr double kFinite = std::numeric_limits<float>::max();
  const Value largest = min(max(reduce(x, Kind::max, axes), -kFinite), kFinite);
  return log(reduce(exp(x - largest), Kind::sum, axes)) + largest;
}

// The largest value is not added back, where it would swallow the small logarithm.
Value log_softmax(Value x, size_t axis) {
  const Value shifted = x - reduce(x, Kind::max, {axis});
  return shifted - log(reduce(exp(shifted), Kind::sum, {axis}));
}

// Before opset 13, softmax took all axes from `axis` on as one.
Outputs softmax(NodeContext& node, bool logarithm) {
  const Value x = node.input(0);
  const size_t axis = node.axis(node.opset() < 13 ? 1 : -1);
  const Value lines = node.opset() < 13 ? merge_axes(x, axis, x.rank()) : x;
  return reshape(logarithm ? log_softmax(lines, axis) : add_node(op::Softmax{axis}, {lines}),
                 x.shape());
}

Value normalize(NodeContext& node, Value lines, Value scale, Value bias) {
  const auto epsilon = static_cast<float>(node.real("epsilon", 1e-5F));
  return add_node(op::LayerNorm{lines.rank() - 1, epsilon}, {lines, scale, bias});
}

Outputs layer_normalization(NodeContext& node) {
  const Value x = node.input(0);
  const size_t axis = node.axis(-1);
  const Shape shape(x.shape().begin() + static_cast<ptrdiff_t>(axis), x.shape().end());
  const auto normalized = [&](Value scale, Value bias) {
    const auto flat = [&](Value each) {
      return reshape(expand(each, shape), {element_count(shape)});
    };
    return reshape(normalize(node, merge_axes(x, axis, x.rank()), flat(scale), flat(bias)),
                   x.shape());
  };
  const Value scale = node.input(1);
  const Value bias = node.has_input(2) ? node.input(2) : x.make_scalar(0);
  // The primitive's scale and bias are the same for every line, but these need not be.
  const Value result = std::max(scale.rank(), bias.rank()) <= shape.size()
                           ? normalized(scale, bias)
                           : normalized(x.make_scalar(1), x.make_scalar(0)) * scale + bias;
  const Axes axes = axes_from(axis, x.rank());
  const Value mean = reduce(x, Kind::mean, axes);
  const Value variance = reduce((x - mean) * (x - mean), Kind::mean, axes);
  return std::vector{result, mean, x.make_scalar(1) / sqrt(variance + node.real("epsilon", 1e-5F))};
}

Outputs group_normalization(NodeContext& node, int64_t groups) {
  const Value x = node.input(0);
  require(groups > 0 && x.extent(1) % groups == 0, "the groups do not divide the channels");
  const int64_t length = element_count(x.shape(), 1, x.rank()) / groups;
  const Value normal = normalize(node, reshape(x, {x.extent(0), groups, length}),
                                 x.make_filled({length}, 1), x.make_filled({length}, 0));
  // Opset 18 has one scale for each group, and later ones one for each channel.
  const auto per_channel = [&](Value each) {
    const Shape spread{each.size(), x.extent(1) / std::max<int64_t>(each.size(), 1)};
    return along_axis(expand(reshape(each, {each.size(), 1}), spread), 1, x.rank());
  };
  return reshape(normal, x.shape()) * per_channel(node.input(1)) + per_channel(node.input(2));
}

// Each round adds the sums that lie twice as far back as in the round before.
Outputs cumulative_sum(NodeContext& node) {
  Value x = node.input(0);
  const Shape axes = node.integers("", 1).value_or(Shape{});
  require(axes.size() == 1, "the axis must be one integer");
  const size_t axis = normalize_axis(axes[0], x.rank());
  const int64_t length = x.extent(axis);
  const bool reverse = node.flag("reverse");
  if (reverse) node.require_fixed_length(axis);
  const auto shifted = [&](Value sums, int64_t distance) {
    const Shape none(x.rank(), 0);
    const Shape zeros = with_extent(none, axis, distance);
    return slice(pad(sums, reverse ? none : zeros, reverse ? zeros : none), axis,
                 reverse ? distance : 0, length);
  };
  for (int64_t distance = 1; distance < length; distance *= 2) x = x + shifted(x, distance);
  return node.flag("exclusive") ? shifted(x, 1) : x;
}

Outputs top_k(NodeContext& node) {
  const Value x = node.input(0);
  const size_t axis = node.axis(-1);
  const Shape count =
      node.has("k") ? Shape{node.integer("k", 0)} : node.integers("", 1).value_or(Shape{});
  require(count.size() == 1, "k must be one integer");
  node.set_output_type(DataType::i64, 1);
  const Value keys = convert(x, Numeric::real);
  const Value indices =
      add_node(op::TopIndices{axis, count[0]}, {node.flag("largest", true) ? keys : -keys});
  return std::vector{add_node(op::Gather{axis}, {x, indices}), indices};
}

}  // namespace

Lowerings reduction_lowerings() {
  using Node = NodeContext;
  return {
      {"ArgMax", arg_reduction<Kind::arg_max>},
      {"ArgMin", arg_reduction<Kind::arg_min>},
      {"CumSum", cumulative_sum},
      {"GlobalAveragePool", global_pool<Kind::mean>},
      {"GlobalMaxPool", global_pool<Kind::max>},
      {"GroupNormalization",
       [](Node& node) { return group_normalization(node, node.attribute<int64_t>("num_groups")); }},
      {"InstanceNormalization",
       [](Node& node) { return group_normalization(node, node.input(0).extent(1)); }},
      {"LayerNormalization", layer_normalization},
      {"LogSoftmax", [](Node& node) { return softmax(node, true); }},
      {"ReduceL1",
       [](Node& node) -> Outputs {
         return reduction(node, Kind::sum, compute(Opcode::abs, {node.input(0)}));
       }},
      {"ReduceL2",
       [](Node& node) -> Outputs {
         return sqrt(reduction(node, Kind::sum, node.real_input(0) * node.input(0)));
       }},
      {"ReduceLogSum",
       [](Node& node) -> Outputs { return log(reduction(node, Kind::sum, node.real_input(0))); }},
      {"ReduceLogSumExp",
       [](Node& node) -> Outputs {
         const Axes axes = reduced_axes(node);
         return drop_unless_kept(node, log_sum_exp(node.real_input(0), axes), axes);
       }},
      {"ReduceMax", plain_reduction<Kind::max>},
      {"ReduceMean", plain_reduction<Kind::mean>},
      {"ReduceMin", plain_reduction<Kind::min>},
      {"ReduceProd", plain_reduction<Kind::product>},
      {"ReduceSum", plain_reduction<Kind::sum>},
      {"ReduceSumSquare",
       [](Node& node) -> Outputs {
         return reduction(node, Kind::sum, node.input(0) * node.input(0));
       }},
      {"Softmax", [](Node& node) { return softmax(node, false); }},
      {"TopK", top_k},
  };
}

}  // namespace clnn
