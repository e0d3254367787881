#include "engine/tasks/picture_input.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "engine/base/error.h"
#include "engine/graph/value.h"

namespace clnn {
namespace {

constexpr int kMaxSide = 8192;

bool is_channel_count(int64_t extent) { return extent == 3 || extent == 1; }

bool is_picture(const OnnxPort& port) {
  const Shape& shape = port.shape;
  return shape.size() == 4 &&
         (is_channel_count(shape[1]) || is_channel_count(shape[3]) || shape[1] == kDynamicExtent);
}

// The values that make a model give its boxes in the pixels of its input.
std::optional<HostTensor> companion(const OnnxPort& port, Size size) {
  const auto filled = [&](const Shape& shape, int first, int second) {
    HostTensor tensor(shape, numeric_of(port.type));
    for (int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, i % 2 == 0 ? first : second);
    return tensor;
  };
  const Shape pair = port.shape.size() == 1 ? Shape{2} : Shape{1, 2};
  if (port.name == "orig_target_sizes") return filled(pair, size.width, size.height);
  if (port.name == "im_shape" || port.name == "image_shape")
    return filled(pair, size.height, size.width);
  if (port.name == "scale_factor") return filled(pair, 1, 1);
  if (port.name != "pixel_mask" || port.shape.size() != 3) return {};
  return filled({1, port.shape[1] > 0 ? port.shape[1] : size.height,
                 port.shape[2] > 0 ? port.shape[2] : size.width},
                1, 1);
}

// What the first nodes have made of the first channel's pixels.
struct Treatment {
  double of_zero = 0;
  double of_one = 1;
  bool swapped = false;
};

bool reverses_channels(Value value) {
  if (const auto* slice = value.as<op::Slice>()) {
    for (size_t axis = 0; axis < value.rank(); ++axis) {
      if (value.extent(axis) == 3 && slice->steps[axis] == -1) return true;
    }
  } else if (const auto* gather = value.as<op::Gather>()) {
    Value indices = value.input(1);
    while (is<op::Expand, op::Reshape>(indices.node().op)) indices = indices.input(0);
    return value.extent(gather->axis) == 3 && indices.constant() && indices.constant()->at(0) == 2;
  } else if (const auto* concat = value.as<op::Concat>()) {
    const auto* first = value.input(0).as<op::Slice>();
    return value.extent(concat->axis) == 3 && first != nullptr && first->starts[concat->axis] == 2;
  }
  return false;
}

// Nothing once the node mixes pixels.
std::optional<Treatment> treat(Value value, const std::vector<std::optional<Treatment>>& earlier) {
  if (value.as<op::Input>() != nullptr) return Treatment{};
  const Operator& op = value.node().op;
  if (is<op::Slice, op::Concat, op::Gather, op::Transpose, op::Reshape, op::Resample>(op)) {
    std::optional<Treatment> moved = earlier[value.input(0).id()];
    if (moved && reverses_channels(value)) moved->swapped = !moved->swapped;
    return moved;
  }
  if (!is<op::Elementwise>(op)) return {};
  std::optional<Treatment> result;
  std::vector<double> zeros;
  std::vector<double> ones;
  for (const NodeId input : value.node().inputs) {
    const auto constant = value.topology().constant(input);
    if (constant ? constant->size() == 0 : !earlier[input]) return {};
    if (!constant) result = earlier[input];
    zeros.push_back(constant ? constant->at(0) : result.value().of_zero);
    ones.push_back(constant ? constant->at(0) : result.value().of_one);
  }
  if (!result) return {};
  std::vector<double> scratch;
  const Expression& expression = std::get<op::Elementwise>(op).expression;
  return Treatment{expression.evaluate(zeros, scratch), expression.evaluate(ones, scratch),
                   result->swapped};
}

}  // namespace

PictureInput::PictureInput(const OnnxModel& model) : model_(model) {
  std::vector<std::string> inputs;
  size_t unknown = 0;
  for (const OnnxPort& port : model.inputs) {
    inputs.push_back(fmt::format("\"{}\" {}", port.name, to_string(port.shape)));
    if (companion(port, {1, 1})) continue;
    ++unknown;
    port_ = &port;
  }
  require(unknown == 1 && is_picture(*port_),
          "it must take one picture, of three channels or one, but takes {}; export it with the "
          "picture as its only input",
          fmt::join(inputs, " and "));
  const Shape& shape = port_->shape;
  require(shape[0] <= 1,
          "it was exported for batches of {}; export it with a batch of 1, which runs in any batch",
          shape[0]);
  channels_last_ = !is_channel_count(shape[1]) && is_channel_count(shape[3]);
  if (shape[channels_last_ ? 3 : 1] == 1) channels_ = 1;
}

Size PictureInput::size(const RecipeOverrides& overrides, Size otherwise) const {
  const auto side = [&](std::string_view name, size_t axis, std::optional<int> wanted, int usual) {
    const int64_t fixed = port_->shape[channels_last_ ? axis - 1 : axis];
    require(fixed < 0 || !wanted || *wanted == fixed,
            "input-{0} is {1}, but the model's {0} is fixed at {2}; export it at that size, or "
            "with dynamic axes",
            name, wanted.value_or(0), fixed);
    const int64_t extent = fixed >= 0 ? fixed : wanted.value_or(usual);
    require(extent >= 1 && extent <= kMaxSide, "the input {} must be from 1 to {}, not {}", name,
            kMaxSide, extent);
    return static_cast<int>(extent);
  };
  return {side("width", 3, overrides.input_width, otherwise.width),
          side("height", 2, overrides.input_height, otherwise.height)};
}

InputBindings PictureInput::bind(Size size) const {
  InputBindings bindings{{port_->name, channels_last_
                                           ? Shape{1, size.height, size.width, channels_}
                                           : Shape{1, channels_, size.height, size.width}}};
  for (const OnnxPort& port : model_.inputs) {
    if (auto value = companion(port, size)) bindings.emplace(port.name, std::move(*value));
  }
  return bindings;
}

std::optional<std::string> leave_to_the_graph(const Topology& topology, Recipe& recipe) {
  Topology nodes = topology;
  std::vector<std::optional<Treatment>> treatments(nodes.size());
  Treatment last;
  for (NodeId id = 0; id < nodes.size() && !is<op::Conv, op::Dense>(nodes[id].op); ++id) {
    treatments[id] = treat({nodes, id}, treatments);
    last = treatments[id].value_or(last);
  }
  const double gain = std::abs(last.of_one - last.of_zero);
  const bool takes_bytes = (gain > 0 && gain < 0.1) || std::abs(last.of_zero) > 20;
  const bool takes_fractions = !takes_bytes && (gain > 100 || (gain > 1.5 && last.of_zero != 0));
  const bool normalises = takes_bytes || takes_fractions;
  if (normalises) {
    recipe.mean.fill(0);
    recipe.std.fill(gain > 100 || takes_fractions ? 255 : 1);
  }
  if (last.swapped) {
    recipe.color_order = recipe.color_order == ColorOrder::rgb ? ColorOrder::bgr : ColorOrder::rgb;
    std::swap(recipe.mean[0], recipe.mean[2]);
    std::swap(recipe.std[0], recipe.std[2]);
    return normalises ? "the graph swaps and normalises its channels itself"
                      : "the graph swaps its channels itself";
  }
  return normalises ? std::optional("the graph normalises its pixels itself") : std::nullopt;
}

}  // namespace clnn
