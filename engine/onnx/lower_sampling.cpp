// Operators that read a picture between its pixels.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/graph/resampling.h"
#include "engine/onnx/node_context.h"

namespace clnn {
namespace {

struct AxisChange {
  int64_t from = 1;
  int64_t to = 1;
  double scale = 1;

  // The part of the axis to keep, from 0 to 1, for tf_crop_and_resize.
  double crop_start = 0;
  double crop_end = 1;

  bool changes() const { return from != to || scale != 1 || crop_start != 0 || crop_end != 1; }
};

// Before opset 11 there was one way to map coordinates, and one to round them.
bool is_modern(NodeContext& node) { return node.opset() >= 11; }

std::string_view coordinate_mode(NodeContext& node) {
  if (!is_modern(node)) return "asymmetric";
  return node.choice("coordinate_transformation_mode",
                     {"half_pixel", "asymmetric", "pytorch_half_pixel", "align_corners",
                      "tf_crop_and_resize", "tf_half_pixel_for_nn", "half_pixel_symmetric"});
}

bool crops(NodeContext& node) { return coordinate_mode(node) == "tf_crop_and_resize"; }

double source_position(NodeContext& node, const AxisChange& axis, double at) {
  const std::string_view mode = coordinate_mode(node);
  const auto from = static_cast<double>(axis.from);
  const auto to = static_cast<double>(axis.to);
  const double centred = (at + 0.5) / axis.scale - 0.5;
  if (mode == "half_pixel") return centred;
  if (mode == "asymmetric") return at / axis.scale;
  if (mode == "pytorch_half_pixel") return to > 1 ? centred : 0;
  if (mode == "align_corners") return to > 1 ? at * (from - 1) / (to - 1) : 0;
  if (mode == "tf_crop_and_resize")
    return std::lerp(axis.crop_start, axis.crop_end, to > 1 ? at / (to - 1) : 0.5) * (from - 1);
  if (mode == "tf_half_pixel_for_nn") return centred + 0.5;
  return centred + (from - to / axis.scale) / 2;
}

double nearest(NodeContext& node, const AxisChange& axis, double position) {
  // A position that is meant to be whole or a half must not round by the last bit of a quotient.
  position = std::round(position * 0x1p16) / 0x1p16;
  if (!is_modern(node)) return axis.scale < 1 ? std::ceil(position) : std::floor(position);
  const std::string_view mode =
      node.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  if (mode == "floor") return std::floor(position);
  if (mode == "ceil") return std::ceil(position);
  return mode == "round_prefer_ceil" ? std::floor(position + 0.5) : std::ceil(position - 0.5);
}

Sampling sampling_of(NodeContext& node, const AxisChange& axis) {
  using Filter = Sampling::Filter;
  if (!axis.changes()) return {axis.to, std::identity(), Filter::nearest};
  const auto position = [&node, axis](double at) { return source_position(node, axis, at); };
  const std::string_view mode = node.choice("mode", {"nearest", "linear", "bilinear", "cubic"});
  if (mode == "nearest") {
    return {axis.to,
            [&node, axis, position](double at) { return nearest(node, axis, position(at)); },
            Filter::nearest};
  }
  return {.count = axis.to,
          .position = position,
          .filter = mode == "cubic" ? Filter::cubic : Filter::linear,
          .cubic_coefficient = node.real("cubic_coeff_a", -0.75F),
          .widening = node.flag("antialias") ? std::max(1 / axis.scale, 1.0) : 1,
          .excludes_outside = node.flag("exclude_outside")};
}

Value resample(NodeContext& node, Value picture, const AxisChange& y, const AxisChange& x) {
  return resample(picture, sampling_of(node, y), sampling_of(node, x));
}

std::vector<AxisChange> axis_changes(NodeContext& node) {
  const Value x = node.input(0);
  std::vector<AxisChange> changes;
  for (const int64_t extent : x.shape()) changes.push_back({extent, extent});
  Shape axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  axes = node.attribute("axes", axes);

  const Shape sizes = node.integers("", 3).value_or(Shape{});
  require(sizes.size() <= axes.size(), "it has more sizes than axes");
  std::vector<double> scales;
  for (size_t i = 0; i < sizes.size(); ++i) {
    scales.push_back(static_cast<double>(sizes[i]) /
                     static_cast<double>(x.extent(normalize_axis(axes[i], x.rank()))));
  }
  if (sizes.empty()) {
    const auto& stated = node.has("scales") ? node.attribute<std::vector<float>>("scales")
                                            : node.constant(is_modern(node) ? 2 : 1).reals();
    scales.assign(stated.begin(), stated.end());
  }
  require(scales.size() == axes.size() && !axes.empty(), "it needs a scale or size for each axis");
  const std::string_view policy =
      node.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (!sizes.empty() && policy != "stretch") {
    const auto [least, most] = std::minmax_element(scales.begin(), scales.end());
    scales.assign(scales.size(), double{policy == "not_larger" ? *least : *most});
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    AxisChange& change = changes[normalize_axis(axes[i], x.rank())];
    const double length = scales[i] * static_cast<double>(change.from);
    require(change.from > 0 && length >= 1 && length < 1 << 20, "the new size is out of range");
    change.scale = scales[i];
    if (crops(node)) {
      const HostTensor& region = node.constant(1);
      require(region.size() == 2 * std::ssize(axes), "it needs a start and an end for each axis");
      change.crop_start = region.at(static_cast<int64_t>(i));
      change.crop_end = region.at(static_cast<int64_t>(i + axes.size()));
      // The operator's text scales the crop, and ONNX's reference the whole picture.
      require(!sizes.empty() || change.crop_end - change.crop_start == 1,
              "the size of a crop is ambiguous with scales; give sizes");
    }
    change.to =
        sizes.empty() ? static_cast<int64_t>(static_cast<float>(length)) : std::lround(length);
  }
  return changes;
}

// Replaces what a crop took from outside the picture.
Value extrapolate(NodeContext& node, Value x, const std::vector<AxisChange>& axes) {
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (!axes[axis].changes()) continue;
    HostTensor inside({axes[axis].to}, Numeric::integer);
    for (int64_t at = 0; at < inside.size(); ++at) {
      const double position = source_position(node, axes[axis], static_cast<double>(at));
      inside.set(at, position >= 0 && position <= static_cast<double>(axes[axis].from - 1) ? 1 : 0);
    }
    const Value mask = along_axis(node.make_constant(std::move(inside)), axis, x.rank());
    x = compute(Opcode::where, {mask, x, x.make_scalar(node.real("extrapolation_value", 0))});
  }
  return x;
}

Outputs resize(NodeContext& node) {
  const std::vector<AxisChange> axes = axis_changes(node);
  Value x = convert(node.input(0), Numeric::real);
  if (x.rank() == 4 && !axes[0].changes() && !axes[1].changes()) {
    x = resample(node, x, axes[2], axes[3]);
  } else if (x.rank() == 4 && !axes[0].changes() && !axes[3].changes()) {
    x = move_axis(resample(node, move_axis(x, 3, 1), axes[1], axes[2]), 1, 3);
  } else {
    for (size_t axis = 0; axis < x.rank(); ++axis) {
      if (!axes[axis].changes()) continue;
      const Shape shape = x.shape();
      const Value column = reshape(x, {element_count(shape, 0, axis), 1, shape[axis],
                                       element_count(shape, axis + 1, shape.size())});
      x = reshape(resample(node, column, axes[axis], {column.extent(3), column.extent(3)}),
                  with_extent(shape, axis, axes[axis].to));
    }
  }
  if (crops(node)) x = extrapolate(node, x, axes);
  if (node.input(0).numeric() == Numeric::real) return x;
  // Truncating would turn a flat 255 into 254 wherever the weights add up to just below 1.
  return convert(saturate(compute(Opcode::round, {x}), node.input_type(0)), Numeric::integer);
}

// The grid in pixels of a picture of `shape`.
Value grid_places(NodeContext& node, const Shape& shape) {
  const Value size = node.make_constant(
      HostTensor::of_reals({2}, {static_cast<float>(shape[3]), static_cast<float>(shape[2])}));
  const Value last = size - 1;
  const double margin = node.flag("align_corners") ? 0 : 0.5;
  const Value span = last + 2 * margin;
  Value places = node.input(1) * (span * 0.5) + last * 0.5;
  const std::string_view padding = node.choice("padding_mode", {"zeros", "border", "reflection"});
  if (padding == "zeros") return places;
  if (padding == "reflection") {
    const Value folded =
        compute(Opcode::fmod, {compute(Opcode::abs, {places + margin}), max(span, 1) * 2});
    places = span - margin - compute(Opcode::abs, {folded - span});
  }
  return compute(Opcode::min, {max(places, 0), last});
}

Outputs grid_sample(NodeContext& node) {
  const Value x = node.real_input(0);
  const std::string_view mode =
      node.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  require(x.rank() == 4 && !mode.ends_with("cubic"),
          "only nearest and linear 2D sampling is supported");
  const Value places = grid_places(node, x.shape());
  return add_node(op::GridSample{},
                  {x, mode == "nearest" ? compute(Opcode::round, {places}) : places});
}

}  // namespace

Lowerings sampling_lowerings() {
  return {{"GridSample", grid_sample}, {"Resize", resize}, {"Upsample", resize}};
}

}  // namespace clnn
