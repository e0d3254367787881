// Operators that make constants, or move elements without changing them.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/onnx/node_context.h"

namespace clnn {
namespace {

Value integer_list(NodeContext& node, const Shape& values) {
  return node.make_constant(HostTensor::of_integers({std::ssize(values)}, values));
}

std::vector<size_t> normalize_axes(const Shape& axes, size_t rank) {
  std::vector<size_t> result;
  for (const int64_t axis : axes) result.push_back(normalize_axis(axis, rank));
  return result;
}

Shape counting(size_t count) {
  Shape values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

Outputs constant(NodeContext& node) {
  if (node.has("value_int")) return reshape(integer_list(node, {node.integer("value_int", 0)}), {});
  if (node.has("value_ints")) return integer_list(node, node.attribute<Shape>("value_ints"));
  if (node.has("value_float")) {
    return node.make_constant(HostTensor::of_reals({}, {node.attribute<float>("value_float")}));
  }
  if (node.has("value_floats")) {
    const auto& values = node.attribute<std::vector<float>>("value_floats");
    return node.make_constant(HostTensor::of_reals({std::ssize(values)}, values));
  }
  const auto& tensor = node.attribute<OnnxTensor>("value");
  node.set_output_type(tensor.type);
  return node.make_constant(tensor);
}

Outputs constant_of_shape(NodeContext& node) {
  const auto fill = node.attribute("value", OnnxTensor{std::make_shared<HostTensor>(Shape{})});
  node.set_output_type(fill.type);
  return expand(reshape(node.make_constant(fill), {}), node.constant(0).integers());
}

Outputs range(NodeContext& node) {
  const double start = node.scalar("", 0).value_or(0);
  const double step = node.scalar("", 2).value_or(0);
  const double count = std::max(std::ceil((node.scalar("", 1).value_or(0) - start) / step), 0.0);
  require(count <= kMaxElements, "the range is too long");
  node.count_folding({static_cast<int64_t>(count)});
  HostTensor values({static_cast<int64_t>(count)}, node.input(0).numeric());
  for (int64_t i = 0; i < values.size(); ++i) values.set(i, start + static_cast<double>(i) * step);
  return node.make_constant(std::move(values));
}

Outputs shape_of(NodeContext& node) {
  node.set_output_type(DataType::i64);
  const Shape shape = node.input(0).shape();
  const int64_t rank = std::ssize(shape);
  const auto bound = [&](int64_t at) {
    return std::clamp<int64_t>(at < 0 ? at + rank : at, 0, rank);
  };
  const int64_t first = bound(node.integer("start", 0));
  const int64_t last = std::max(first, bound(node.integer("end", rank)));
  return integer_list(node, Shape(shape.begin() + first, shape.begin() + last));
}

Outputs reshape_to(NodeContext& node) {
  const Value x = node.input(0);
  Shape shape = node.constant(1).integers();
  for (size_t axis = 0; axis < shape.size() && !node.flag("allowzero"); ++axis) {
    if (shape[axis] == 0) shape[axis] = x.extent(axis);
  }
  if (const auto free = std::find(shape.begin(), shape.end(), -1); free != shape.end()) {
    *free = 1;
    *free = x.size() / std::max<int64_t>(element_count(shape), 1);
  }
  const Value result = reshape(x, shape);
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    const auto moved_to = std::ranges::find(shape, x.extent(axis)) - shape.begin();
    if (element_count(shape, 0, moved_to) != element_count(x.shape(), 0, axis))
      node.require_fixed_length(axis);
  }
  return result;
}

Outputs flatten(NodeContext& node) {
  const Value x = node.input(0);
  const size_t axis = node.integer("axis", 1) == std::ssize(x.shape()) ? x.rank() : node.axis(1);
  return reshape(x, {element_count(x.shape(), 0, axis), element_count(x.shape(), axis, x.rank())});
}

Outputs squeeze(NodeContext& node) {
  const Value x = node.input(0);
  const auto axes = normalize_axes(node.integers("axes", 1).value_or(Shape{}), x.rank());
  Shape shape;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    const bool named = std::find(axes.begin(), axes.end(), axis) != axes.end();
    if (axes.empty() ? x.extent(axis) != 1 : !named) shape.push_back(x.extent(axis));
  }
  return reshape(x, shape);
}

Outputs unsqueeze(NodeContext& node) {
  Shape shape = node.input(0).shape();
  const Shape named = node.integers("axes", 1).value_or(Shape{});
  auto axes = normalize_axes(named, shape.size() + named.size());
  std::sort(axes.begin(), axes.end());
  require(std::ranges::adjacent_find(axes) == axes.end(), "an axis is named twice");
  for (const size_t axis : axes) shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), 1);
  return reshape(node.input(0), shape);
}

Outputs transpose_axes(NodeContext& node) {
  const Value x = node.input(0);
  Shape reversed = counting(x.rank());
  std::reverse(reversed.begin(), reversed.end());
  return transpose(x, normalize_axes(node.attribute("perm", reversed), x.rank()));
}

Outputs slice_axes(NodeContext& node) {
  Value x = node.input(0);
  const Shape starts = node.integers("starts", 1).value_or(Shape{});
  const Shape ends = node.integers("ends", 2).value_or(Shape{});
  const auto axes =
      normalize_axes(node.integers("axes", 3).value_or(counting(starts.size())), x.rank());
  const Shape steps = node.integers("steps", 4).value_or(Shape(starts.size(), 1));
  require(
      ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
      "its starts, ends, axes and steps differ in length");
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t extent = x.extent(axes[i]);
    const int64_t step = std::clamp(steps[i], -kMaxElements, kMaxElements);
    require(step != 0, "a step is 0");
    if (step < 0) node.require_fixed_length(axes[i]);
    const auto bound = [&](int64_t at, int64_t least) {
      return std::min(std::max(at < 0 ? at + extent : at, least), step > 0 ? extent : extent - 1);
    };
    const int64_t start = bound(starts[i], 0);
    const int64_t distance = step > 0 ? bound(ends[i], 0) - start : start - bound(ends[i], -1);
    x = slice(x, axes[i], start, ceil_div(std::max<int64_t>(distance, 0), std::abs(step)), step);
  }
  return x;
}

Outputs split(NodeContext& node) {
  const Value x = node.input(0);
  const size_t axis = node.axis(0);
  const auto count = static_cast<int64_t>(node.output_count());
  require(count > 0, "it has no outputs");
  require(node.integer("num_outputs", count) == count, "num_outputs is not its {} outputs", count);
  Shape even(count, ceil_div(x.extent(axis), count));
  even.back() = x.extent(axis) - even[0] * (count - 1);
  std::vector<Value> parts;
  int64_t start = 0;
  for (const int64_t size : node.integers("split", 1).value_or(even)) {
    require(size >= 0 && size <= x.extent(axis), "a part of {} does not fit", size);
    parts.push_back(slice(x, axis, start, size));
    start += size;
  }
  require(start == x.extent(axis) && std::ssize(parts) == count,
          "{} parts with {} entries in all do not fit {} outputs and an axis of {}", parts.size(),
          start, count, x.extent(axis));
  return parts;
}

Outputs tile(NodeContext& node) {
  const Value x = node.input(0);
  const Shape& repeats = node.constant(1).integers();
  require(repeats.size() == x.rank(), "it needs one repeat count for each axis");
  Shape single;
  Shape repeated;
  Shape result;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    single.insert(single.end(), {1, x.extent(axis)});
    repeated.insert(repeated.end(), {repeats[axis], x.extent(axis)});
    result.push_back(element_count({repeats[axis], x.extent(axis)}));
  }
  return reshape(expand(reshape(x, single), repeated), result);
}

Outputs gather(NodeContext& node) {
  const Value x = node.input(0);
  const Value indices = node.input(1);
  const size_t axis = node.axis(0);
  Shape shape = x.shape();
  const auto at = shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));
  shape.insert(at, indices.shape().begin(), indices.shape().end());
  return reshape(take(x, axis, reshape(indices, {indices.size()})), shape);
}

// Only constants can be checked. The device clamps the others.
void require_within(Value indices, int64_t extent) {
  const auto known = indices.constant();
  if (!known) return;
  for (const int64_t index : known->integers()) {
    require(index >= -extent && index < extent, "index {} is outside an axis of {}", index, extent);
  }
}

Outputs gather_elements(NodeContext& node) {
  const size_t axis = node.axis(0);
  require_within(node.input(1), node.input(0).extent(axis));
  return add_node(op::Gather{axis}, {node.input(0), node.input(1)});
}

// The index tuples, folded into one index over the axes of x that they name, from `first` on.
Value flat_indices(Value x, Value tuples, size_t first) {
  const size_t tuple_axis = normalize_axis(-1, tuples.rank());
  const size_t last = first + tuples.extent(tuple_axis);
  require(last <= x.rank(), "its index tuples are longer than the data has axes");
  Value flat = tuples.make_scalar(0);
  for (size_t axis = first; axis < last; ++axis) {
    const auto extent = static_cast<double>(x.extent(axis));
    const Value index = slice(tuples, tuple_axis, static_cast<int64_t>(axis - first), 1);
    require_within(index, x.extent(axis));
    flat = flat * extent + compute(Opcode::fmod, {index + extent, index.make_scalar(extent)});
  }
  return flat;
}

// PyTorch exports an assignment to a slice so. Each row of the result is the data's or an update.
Outputs scatter_nd(NodeContext& node) {
  node.choice("reduction", {"none"});
  require(node.constant(1).numeric() == Numeric::integer, "its indices must be integers");
  const Value x = node.input(0);
  const Shape targets = flat_indices(x, node.input(1), 0).constant()->integers();
  const auto named_axes = static_cast<size_t>(node.input(1).shape().back());
  const int64_t rows = element_count(x.shape(), 0, named_axes);
  const int64_t inner = element_count(x.shape(), named_axes, x.rank());
  const Value updates = reshape(node.input(2), {std::ssize(targets), inner});
  node.count_folding({rows});
  Shape sources(rows);
  std::iota(sources.begin(), sources.end(), 0);
  for (int64_t i = 0; i < std::ssize(targets); ++i) sources[targets[i]] = rows + i;
  return reshape(take(concat({reshape(x, {rows, inner}), updates}, 0), 0,
                      node.make_constant(HostTensor::of_integers({rows}, std::move(sources)))),
                 x.shape());
}

Outputs gather_nd(NodeContext& node) {
  const Value x = node.input(0);
  const Value indices = node.input(1);
  const size_t tuple_axis = normalize_axis(-1, indices.rank());
  const size_t first = normalize_axis(node.integer("batch_dims", 0), indices.rank());
  const size_t last = first + indices.extent(tuple_axis);
  const Value flat = flat_indices(x, indices, first);
  const int64_t batches = element_count(x.shape(), 0, first);
  const int64_t tuples = element_count(indices.shape(), first, tuple_axis);
  const int64_t inner = element_count(x.shape(), last, x.rank());
  const Value picked = add_node(
      op::Gather{1}, {reshape(x, {batches, element_count(x.shape(), first, last), inner}),
                      expand(reshape(flat, {batches, tuples, 1}), {batches, tuples, inner})});
  Shape shape(indices.shape().begin(), indices.shape().end() - 1);
  shape.insert(shape.end(), x.shape().begin() + static_cast<ptrdiff_t>(last), x.shape().end());
  return reshape(picked, shape);
}

int64_t padded_source(std::string_view mode, int64_t at, int64_t extent) {
  const auto wrap = [at](int64_t period) { return (at % period + period) % period; };
  if (mode == "edge" || extent == 1) return std::clamp<int64_t>(at, 0, extent - 1);
  if (mode == "wrap") return wrap(extent);
  return std::min(wrap(2 * extent - 2), 2 * extent - 2 - wrap(2 * extent - 2));
}

Outputs pad_axes(NodeContext& node) {
  Value x = node.input(0);
  const Shape pads = node.integers("pads", 1).value_or(Shape{});
  const auto axes = normalize_axes(node.integers("", 3).value_or(counting(x.rank())), x.rank());
  require(pads.size() == 2 * axes.size(), "it needs two pads for each axis");
  const std::string_view mode = node.choice("mode", {"constant", "reflect", "edge", "wrap"});
  Shape before(x.rank(), 0);
  Shape after(x.rank(), 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t axis = axes[i];
    const int64_t front = std::clamp(pads[i], -kMaxElements, kMaxElements);
    const int64_t back = std::clamp(pads[i + axes.size()], -kMaxElements, kMaxElements);
    before[axis] = std::max<int64_t>(front, 0);
    after[axis] = std::max<int64_t>(back, 0);
    const int64_t cut_front = before[axis] - front;
    x = slice(x, axis, cut_front, x.extent(axis) - cut_front - (after[axis] - back));
    if (mode == "constant") continue;
    const int64_t extent = x.extent(axis);
    require(extent > 0 && before[axis] + after[axis] < 1 << 20, "the padding is out of range");
    node.count_folding({before[axis] + extent + after[axis]});
    Shape sources;
    for (int64_t at = -before[axis]; at < extent + after[axis]; ++at) {
      sources.push_back(padded_source(mode, at, extent));
    }
    x = take(x, axis, integer_list(node, sources));
  }
  return mode == "constant" ? pad(x, before, after, node.scalar("value", 2).value_or(0)) : x;
}

int64_t block_size(NodeContext& node) {
  const int64_t block = node.attribute<int64_t>("blocksize");
  require(node.input(0).rank() == 4 && block > 0 && block < 1 << 15, "the block size does not fit");
  return block;
}

Outputs depth_to_space(NodeContext& node) {
  const Value x = node.input(0);
  const int64_t block = block_size(node);
  const Shape& in = x.shape();
  const int64_t channels = in[1] / (block * block);
  const Value spread =
      node.choice("mode", {"DCR", "CRD"}) == "DCR"
          ? transpose(reshape(x, {in[0], block, block, channels, in[2], in[3]}), {0, 3, 4, 1, 5, 2})
          : transpose(reshape(x, {in[0], channels, block, block, in[2], in[3]}),
                      {0, 1, 4, 2, 5, 3});
  return reshape(spread, {in[0], channels, in[2] * block, in[3] * block});
}

Outputs space_to_depth(NodeContext& node) {
  const Value x = node.input(0);
  const int64_t block = block_size(node);
  const Shape& in = x.shape();
  const Value blocks = reshape(x, {in[0], in[1], in[2] / block, block, in[3] / block, block});
  const bool depth_first = node.choice("mode", {"DCR", "CRD"}) == "DCR";
  return reshape(
      depth_first ? transpose(blocks, {0, 3, 5, 1, 2, 4}) : transpose(blocks, {0, 1, 3, 5, 2, 4}),
      {in[0], in[1] * block * block, in[2] / block, in[3] / block});
}

}  // namespace

Lowerings shape_lowerings() {
  using Node = NodeContext;
  return {
      {"Concat", [](Node& node) -> Outputs { return concat(node.inputs(), node.axis(1)); }},
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"DepthToSpace", depth_to_space},
      {"Expand",
       [](Node& node) -> Outputs {
         return expand(node.input(0),
                       broadcast(node.input(0).shape(), node.constant(1).integers()));
       }},
      {"Flatten", flatten},
      {"Gather", gather},
      {"GatherElements", gather_elements},
      {"GatherND", gather_nd},
      {"Pad", pad_axes},
      {"Range", range},
      {"Reshape", reshape_to},
      {"ScatterND", scatter_nd},
      {"Shape", shape_of},
      {"Size",
       [](Node& node) -> Outputs {
         node.set_output_type(DataType::i64);
         return reshape(integer_list(node, {node.input(0).size()}), {});
       }},
      {"Slice", slice_axes},
      {"SpaceToDepth", space_to_depth},
      {"Split", split},
      {"Squeeze", squeeze},
      {"Tile", tile},
      {"Transpose", transpose_axes},
      {"Unsqueeze", unsqueeze},
  };
}

}  // namespace clnn
