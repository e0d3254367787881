// Operators that slide a window over a picture.

#include <algorithm>

#include "engine/onnx/node_context.h"

namespace clnn {
namespace {

using Windows = std::array<op::Window, 2>;

// A signal is a picture with one row.
Value as_picture(Value x) {
  require(x.rank() == 3 || x.rank() == 4, "only one or two spatial axes are supported, not {}",
          to_string(x.shape()));
  return x.rank() == 4 ? x : reshape(x, {x.extent(0), x.extent(1), 1, x.extent(2)});
}

Value like_input(NodeContext& node, Value picture) {
  if (node.input(0).rank() == 4) return picture;
  return reshape(picture, {picture.extent(0), picture.extent(1), picture.extent(3)});
}

// One number for each of the two axes, from a list that has `lists` numbers for each.
std::array<int64_t, 2> per_axis(NodeContext& node, const std::string& name, int64_t otherwise,
                                size_t list = 0, size_t lists = 1) {
  const size_t axes = node.input(0).rank() - 2;
  const Shape values = node.attribute(name, Shape(axes * lists, otherwise));
  require(values.size() == axes * lists &&
              std::all_of(values.begin(), values.end(),
                          [&](int64_t value) { return value >= otherwise && value < 1 << 20; }),
          "the attribute {} is out of range", name);
  return {axes == 2 ? values[list * axes] : otherwise, values[list * axes + axes - 1]};
}

std::string_view auto_pad(NodeContext& node) {
  return node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

void share_padding(NodeContext& node, op::Window& window, int64_t total) {
  const bool more_after = auto_pad(node) == "SAME_UPPER";
  window.pad_before = more_after ? total / 2 : total - total / 2;
  window.pad_after = total - window.pad_before;
}

bool pads_to_same(NodeContext& node) { return auto_pad(node).starts_with("SAME"); }

Windows stated_windows(NodeContext& node, std::array<int64_t, 2> size) {
  Windows windows;
  for (size_t i = 0; i < 2; ++i) {
    windows[i] = {size[i], per_axis(node, "strides", 1)[i], per_axis(node, "dilations", 1)[i]};
    if (auto_pad(node) != "NOTSET") continue;
    windows[i].pad_before = per_axis(node, "pads", 0, 0, 2)[i];
    windows[i].pad_after = per_axis(node, "pads", 0, 1, 2)[i];
  }
  return windows;
}

Windows sliding_windows(NodeContext& node, Value picture, std::array<int64_t, 2> size) {
  Windows windows = stated_windows(node, size);
  for (size_t i = 0; i < 2 && pads_to_same(node); ++i) {
    const int64_t extent = picture.extent(2 + i);
    const int64_t covered =
        round_up(extent, windows[i].stride) - windows[i].stride + windows[i].span();
    share_padding(node, windows[i], std::max<int64_t>(covered - extent, 0));
  }
  return windows;
}

Value bias_or_zeros(NodeContext& node, Value weights, int64_t channels) {
  return node.has_input(2) ? node.input(2) : weights.make_filled({channels}, 0);
}

Outputs conv(NodeContext& node) {
  const Value x = as_picture(node.input(0));
  const Value weights = as_picture(node.input(1));
  const auto [y_window, x_window] =
      sliding_windows(node, x, {weights.extent(2), weights.extent(3)});
  return like_input(node, add_node(op::Conv{y_window, x_window, node.integer("group", 1)},
                                   {x, weights, bias_or_zeros(node, weights, weights.extent(0))}));
}

// Where the outputs of neighbouring pixels do not overlap, each is a pointwise product.
Value spread_pointwise(Value x, Value weights, Value bias) {
  const Shape& in = x.shape();
  const Shape& w = weights.shape();
  const int64_t products = w[1] * w[2] * w[3];
  const Value blocks =
      add_node(op::Conv{}, {x, reshape(transpose(weights, {2, 3, 1, 0}), {products, w[0], 1, 1}),
                            reshape(expand(bias, {w[2] * w[3], w[1]}), {products})});
  return reshape(
      transpose(reshape(blocks, {in[0], w[2], w[3], w[1], in[2], in[3]}), {0, 3, 4, 1, 5, 2}),
      {in[0], w[1], in[2] * w[2], in[3] * w[3]});
}

// Puts stride - 1 zeros between the pixels along the axis, and `before` and `after` around them.
Value stuff_zeros(Value x, size_t axis, int64_t stride, int64_t before, int64_t after) {
  const Shape shape = x.shape();
  Shape apart(shape.size() + 1, 1);
  for (size_t i = 0; i < shape.size(); ++i) apart[i + (i > axis ? 1 : 0)] = shape[i];
  x = reshape(pad(reshape(x, apart), Shape(5, 0), with_extent(Shape(5, 0), axis + 1, stride - 1)),
              with_extent(shape, axis, shape[axis] * stride));
  after -= stride - 1;
  x = pad(x, with_extent(Shape(4, 0), axis, std::max<int64_t>(before, 0)),
          with_extent(Shape(4, 0), axis, std::max<int64_t>(after, 0)));
  return slice(x, axis, std::max<int64_t>(-before, 0), shape[axis] * stride + before + after);
}

Outputs conv_transpose(NodeContext& node) {
  Value x = as_picture(node.input(0));
  Value weights = as_picture(node.input(1));
  const Shape w = weights.shape();
  const int64_t groups = node.integer("group", 1);
  require(groups > 0 && w[0] % groups == 0, "the groups do not divide the channels");
  const Value bias = bias_or_zeros(node, weights, w[1] * groups);
  Windows windows = stated_windows(node, {w[2], w[3]});
  const auto extra = per_axis(node, "output_padding", 0);
  bool disjoint = groups == 1;
  for (size_t i = 0; i < 2; ++i) {
    op::Window& window = windows[i];
    const int64_t full = (x.extent(2 + i) - 1) * window.stride + window.span() + extra[i];
    if (node.has("output_shape") || pads_to_same(node)) {
      const int64_t wanted = node.has("output_shape") ? per_axis(node, "output_shape", 1)[i]
                                                      : x.extent(2 + i) * window.stride;
      share_padding(node, window, std::max<int64_t>(full - wanted, 0));
      window.pad_after -= std::max<int64_t>(wanted - full, 0);
    }
    window.pad_after -= extra[i];
    disjoint = disjoint && window == op::Window{window.size, window.size};
  }
  if (disjoint) return like_input(node, spread_pointwise(x, weights, bias));

  weights = transpose(reshape(weights, {groups, w[0] / groups, w[1], w[2], w[3]}), {0, 2, 1, 3, 4});
  weights = reshape(weights, {groups * w[1], w[0] / groups, w[2], w[3]});
  for (size_t i = 0; i < 2; ++i) {
    op::Window& window = windows[i];
    x = stuff_zeros(x, 2 + i, window.stride, window.span() - 1 - window.pad_before,
                    window.span() - 1 - window.pad_after);
    weights = slice(weights, 2 + i, window.size - 1, window.size, -1);
    window = {.size = window.size, .dilation = window.dilation};
  }
  return like_input(node, add_node(op::Conv{windows[0], windows[1], groups}, {x, weights, bias}));
}

Outputs pool(NodeContext& node, op::Pool::Kind kind) {
  require(node.has("kernel_shape"), "the attribute kernel_shape is missing");
  const Value x = as_picture(node.input(0));
  const auto [y_window, x_window] = sliding_windows(node, x, per_axis(node, "kernel_shape", 1));
  const Value pooled = add_node(op::Pool{kind, y_window, x_window, node.flag("ceil_mode")},
                                {convert(x, Numeric::real)});
  return like_input(node, convert(pooled, x.numeric()));
}

// The sum over neighbouring channels is a pool along the channel axis.
Outputs local_response_normalization(NodeContext& node) {
  const Value x = node.input(0);
  const int64_t size = node.attribute<int64_t>("size");
  const op::Window channels{.size = size, .pad_before = (size - 1) / 2, .pad_after = size / 2};
  const Value squares =
      reshape(x * x, {x.extent(0), 1, x.extent(1), element_count(x.shape(), 2, x.rank())});
  const Value mean = add_node(op::Pool{op::Pool::Kind::mean_with_padding, channels}, {squares});
  const Value base = reshape(mean, x.shape()) * node.real("alpha", 1e-4F) + node.real("bias", 1);
  return x / compute(Opcode::pow, {base, x.make_scalar(node.real("beta", 0.75F))});
}

}  // namespace

Lowerings filter_lowerings() {
  using Kind = op::Pool::Kind;
  return {
      {"AveragePool",
       [](NodeContext& node) {
         return pool(node, node.flag("count_include_pad") ? Kind::mean_with_padding : Kind::mean);
       }},
      {"Conv", conv},
      {"ConvTranspose", conv_transpose},
      {"LRN", local_response_normalization},
      {"MaxPool", [](NodeContext& node) { return pool(node, Kind::max); }},
  };
}

}  // namespace clnn
