#include <algorithm>

#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

namespace clnn {
namespace {

using Match = std::optional<Value>;

// value = x * scale + shift, with constants that vary along one axis of x at most.
struct Affine {
  Value x;
  Value scale;
  Value shift;
};

std::optional<Affine> as_affine(Value value, size_t axis) {
  if (value.node().inputs.size() != 2 || axis >= value.rank()) return {};
  const bool constant_first = value.input(0).constant() != nullptr;
  const Value x = value.input(constant_first ? 1 : 0);
  const Value constant = value.input(constant_first ? 0 : 1);
  const Shape line = with_extent(Shape(value.rank(), 1), axis, value.extent(axis));
  if (value.as<op::Elementwise>() == nullptr || !constant.constant() ||
      x.shape() != value.shape() || broadcast(constant.shape(), line) != line) {
    return {};
  }
  const Value values = reshape(expand(constant, line), {line[axis]});
  const Value zero = x.make_scalar(0);
  const Value one = x.make_scalar(1);
  if (computes(value, Opcode::add)) return Affine{x, one, values};
  if (computes(value, Opcode::mul)) return Affine{x, values, zero};
  if (constant_first) return {};
  if (computes(value, Opcode::sub)) return Affine{x, one, -values};
  if (computes(value, Opcode::div)) return Affine{x, one / values, zero};
  return {};
}

// Multiplies each entry of the first axis by its scale.
Value scale_rows(Value weights, Value scale) {
  if (scale.rank() == 0) return weights;
  std::vector<float> scaled = weights.constant()->reals();
  const std::vector<float>& factors = scale.constant()->reals();
  const size_t row = scaled.size() / factors.size();
  for (size_t i = 0; i < scaled.size(); ++i) scaled[i] *= factors[i / row];
  return weights.make_constant(HostTensor::of_reals(weights.shape(), std::move(scaled)));
}

Match fold_affine(Value value, const Readers& readers) {
  if (value.as<op::Elementwise>() == nullptr) return {};
  for (size_t i = 0; i < value.node().inputs.size(); ++i) {
    const Value layer = value.input(i);
    const Operator& op = layer.node().op;
    const auto* norm = layer.as<op::LayerNorm>();
    const bool linear = epilogue_of(op) != nullptr && epilogue_of(op)->is_identity();
    if (!readers.only_one(layer) || (!linear && norm == nullptr) || !layer.input(1).constant())
      continue;
    const auto affine = as_affine(value, linear ? channel_axis(op, layer.rank()) : norm->axis);
    if (!affine) continue;
    value.topology().name_next_nodes(layer.node().name);
    return add_node(op, {layer.input(0), scale_rows(layer.input(1), affine->scale),
                         layer.input(2) * affine->scale + affine->shift});
  }
  return {};
}

Match fold_padding(Value value, const Readers& /*readers*/) {
  if (value.as<op::Conv>() == nullptr) return {};
  const auto* pad = value.input(0).as<op::Pad>();
  if (pad == nullptr || pad->value != 0 ||
      pad->before[0] + pad->before[1] + pad->after[0] + pad->after[1] != 0) {
    return {};
  }
  op::Conv conv = *value.as<op::Conv>();
  conv.y.pad_before += pad->before[2];
  conv.y.pad_after += pad->after[2];
  conv.x.pad_before += pad->before[3];
  conv.x.pad_after += pad->after[3];
  return rebuilt_layer(value, conv, {value.input(0).input(0)});
}

// A convolution of the four interleaved quarters of a picture (the "focus" stem of YOLOv5 and
// YOLOX) is a convolution of the picture itself, with a window and a stride twice as large.
Match fold_space_to_depth(Value value, const Readers& /*readers*/) {
  const auto* conv = value.as<op::Conv>();
  if (conv == nullptr || conv->groups != 1 || conv->y.dilation != 1 || conv->x.dilation != 1)
    return {};
  const Value stack = value.input(0);
  if (stack.as<op::Concat>() == nullptr || stack.node().inputs.size() != 4 ||
      stack.input(0).as<op::Slice>() == nullptr) {
    return {};
  }
  const Value picture = stack.input(0).input(0);
  const int64_t channels = picture.extent(1);
  if (picture.shape() !=
          Shape{stack.extent(0), channels, 2 * stack.extent(2), 2 * stack.extent(3)} ||
      stack.extent(1) != 4 * channels) {
    return {};
  }
  Shape part_of_phase(4, -1);
  for (int64_t part = 0; part < 4; ++part) {
    const auto* quarter = stack.input(part).as<op::Slice>();
    if (quarter == nullptr || stack.input(part).input(0).id() != picture.id() ||
        quarter->steps != Shape{1, 1, 2, 2} ||
        quarter->shape != with_extent(stack.shape(), 1, channels)) {
      return {};
    }
    part_of_phase[2 * quarter->starts[2] + quarter->starts[3]] = part;
  }
  if (std::count(part_of_phase.begin(), part_of_phase.end(), -1) > 0) return {};

  const Shape w = value.input(1).shape();
  Value weights = take(reshape(value.input(1), {w[0], 4, channels, w[2], w[3]}), 1,
                       value.make_constant(HostTensor::of_integers({4}, part_of_phase)));
  weights = transpose(reshape(weights, {w[0], 2, 2, channels, w[2], w[3]}), {0, 3, 4, 1, 5, 2});
  const auto doubled = [](const op::Window& window) {
    return op::Window{2 * window.size, 2 * window.stride, 1, 2 * window.pad_before,
                      2 * window.pad_after};
  };
  const op::Conv wider{doubled(conv->y), doubled(conv->x), 1, conv->epilogue};
  return rebuilt_layer(value, wider,
                       {picture, reshape(weights, {w[0], channels, 2 * w[2], 2 * w[3]})});
}

// The tap of `window` that reads the same pixels as the one tap of `point`.
std::optional<int64_t> tap_at(const op::Window& window, const op::Window& point) {
  const int64_t tap = window.pad_before / window.dilation;
  const bool fits = point == op::Window{1, window.stride} && tap < window.size &&
                    window.pad_before % window.dilation == 0;
  return fits ? std::optional(tap) : std::nullopt;
}

// The sum of a convolution and a 1 x 1 one of the same input, as in RepVGG, is one convolution.
Match add_parallel_convs(Value value, const Readers& readers) {
  if (!computes(value, Opcode::add)) return {};
  for (const size_t side : {0, 1}) {
    const Value branch = value.input(side);
    const auto* conv = branch.as<op::Conv>();
    if (conv == nullptr || !conv->epilogue.is_identity() || !readers.only_one(branch) ||
        branch.shape() != value.shape())
      return {};
  }
  const size_t larger = value.input(0).input(1).size() < value.input(1).input(1).size() ? 1 : 0;
  const Value wide = value.input(larger);
  const Value point = value.input(1 - larger);
  const op::Conv& conv = *wide.as<op::Conv>();
  const auto y = tap_at(conv.y, point.as<op::Conv>()->y);
  const auto x = tap_at(conv.x, point.as<op::Conv>()->x);
  if (!y || !x || wide.input(0).id() != point.input(0).id() ||
      conv.groups != point.as<op::Conv>()->groups)
    return {};
  value.topology().name_next_nodes(wide.node().name);
  const Value centred =
      pad(point.input(1), {0, 0, *y, *x}, {0, 0, conv.y.size - 1 - *y, conv.x.size - 1 - *x});
  return add_node(conv, {wide.input(0), wide.input(1) + centred, wide.input(2) + point.input(2)});
}

// Exports resize a picture to the size that it has.
Match drop_idle_resample(Value value, const Readers& /*readers*/) {
  if (value.as<op::Resample>() == nullptr || value.shape() != value.input(0).shape()) return {};
  for (const size_t input : {1, 3}) {
    const HostTensor& sources = *value.input(input).constant();
    const HostTensor& weights = *value.input(input + 1).constant();
    const int64_t taps = sources.shape()[1];
    for (int64_t line = 0; line < sources.shape()[0]; ++line) {
      double own = 0;
      for (int64_t i = line * taps; i < (line + 1) * taps; ++i) {
        if (sources.integers()[i] != line && weights.at(i) != 0) return {};
        own += weights.at(i);
      }
      if (own != 1) return {};
    }
  }
  return value.input(0);
}

// The radius of a square max pool that keeps the picture's size, else 0.
int64_t max_pool_radius(Value value) {
  const auto* pool = value.as<op::Pool>();
  if (pool == nullptr || pool->kind != op::Pool::Kind::max) return 0;
  const int64_t radius = pool->x.pad_before;
  return pool->x == pool->y && pool->x == op::Window{2 * radius + 1, 1, 1, radius, radius} ? radius
                                                                                           : 0;
}

// The large windows of a pooling pyramid follow from the smaller ones just before them.
Match chain_max_pools(Value value, const Readers& /*readers*/) {
  const int64_t radius = max_pool_radius(value);
  if (radius == 0 || value.id() == 0) return {};
  const Value smaller(value.topology(), value.id() - 1);
  int64_t covered = 0;
  Value source = smaller;
  for (; source.id() != value.input(0).id(); source = source.input(0)) {
    if (max_pool_radius(source) == 0 || covered >= radius) return {};
    covered += max_pool_radius(source);
  }
  if (covered == 0 || covered >= radius) return {};
  const int64_t rest = radius - covered;
  const op::Window window{2 * rest + 1, 1, 1, rest, rest};
  return add_node(op::Pool{op::Pool::Kind::max, window, window}, {smaller});
}

bool is_mean(Value value) {
  return value.as<op::Reduce>() != nullptr &&
         value.as<op::Reduce>()->kind == op::Reduce::Kind::mean;
}

bool is_deviation(Value value) {
  return computes(value, Opcode::sub) && is_mean(value.input(1)) &&
         value.input(1).input(0).id() == value.input(0).id();
}

// Exporters before opset 17 write (x - mean) / sqrt(mean((x - mean)^2) + epsilon).
Match recognise_layer_norm(Value value, const Readers& /*readers*/) {
  if (!computes(value, Opcode::div) || !is_deviation(value.input(0)) ||
      !computes(value.input(1), Opcode::sqrt)) {
    return {};
  }
  const Value deviation = value.input(0);
  const Value sum = value.input(1).input(0);
  if (!computes(sum, Opcode::add) || !is_mean(sum.input(0)) || !sum.input(1).constant() ||
      sum.input(1).size() != 1 || value.shape() != deviation.shape()) {
    return {};
  }
  const Value square = sum.input(0).input(0);
  const size_t axis = deviation.input(1).as<op::Reduce>()->axis;
  if (!computes(square, Opcode::mul) || square.node().inputs != std::vector(2, deviation.id()) ||
      sum.input(0).as<op::Reduce>()->axis != axis) {
    return {};
  }
  const Shape line{value.extent(axis)};
  return add_node(op::LayerNorm{axis, sum.input(1).constant()->reals()[0]},
                  {deviation.input(0), value.make_filled(line, 1), value.make_filled(line, 0)});
}

}  // namespace

Topology simplify(const Topology& topology) {
  constexpr Rule kRules[] = {fold_affine,         fold_padding,       fold_space_to_depth,
                             add_parallel_convs,  drop_idle_resample, chain_max_pools,
                             recognise_layer_norm};
  return rewrite(topology, kRules);
}

}  // namespace clnn
