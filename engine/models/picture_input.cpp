#include "engine/models/picture_input.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/stream/prompt_input.h"

namespace clnn {
namespace {

constexpr int kMaxSide = 8192;

bool is_channel_count(int64_t extent) { return extent == 3 || extent == 1; }

bool is_picture(const OnnxPort& port) {
  const Shape& shape = port.shape;
  return shape.size() == 4 &&
         (is_channel_count(shape[1]) || is_channel_count(shape[3]) || shape[1] == kDynamicExtent);
}

// A mask has a picture's shape too, but one channel.
int likeness_to_picture(const OnnxPort* port) {
  if (!is_picture(*port)) return 0;
  return port->shape[1] == 3 || port->shape[3] == 3 ? 2 : 1;
}

// The side inputs whose names tell their values. Most make a model give its boxes in the pixels of
// its input.
std::optional<HostTensor> companion(const OnnxPort& port, Size size) {
  const auto filled = [&](const Shape& shape, int first, int second) {
    HostTensor tensor(shape, numeric_of(port.type));
    for (int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, i % 2 == 0 ? first : second);
    return tensor;
  };
  if (port.name == "downsample_ratio") {
    constexpr float kCoarseSide = 512;  // At which Robust Video Matting's network works best.
    const auto side = static_cast<float>(std::max(size.width, size.height));
    return HostTensor::of_reals(Shape(port.shape.size(), 1), {std::min(kCoarseSide / side, 1.0F)});
  }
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

}  // namespace

PictureInput::PictureInput(const OnnxModel& model, const InputRoles& stated)
    : model_(model), roles_(input_roles(model, stated)) {
  std::vector<std::string> inputs;
  std::vector<const OnnxPort*> unknown;
  for (const OnnxPort& port : model.inputs) {
    inputs.push_back(fmt::format("\"{}\" {}", port.name, to_string(port.shape)));
    const auto role = roles_.find(port.name);
    if (role == roles_.end()) {
      if (!companion(port, {1, 1}) && port.name != kPromptsInput) unknown.push_back(&port);
    } else if (!role->second.output.empty()) {
      states_.push_back({port.name, role->second.output});
    }
  }
  const auto picture = std::ranges::max_element(unknown, {}, likeness_to_picture);
  require(picture != unknown.end() && is_picture(**picture),
          "it must take one picture, of three channels or one, but takes {}; {}",
          fmt::join(inputs, " and "),
          stated.empty() ? "export it with the picture as its only input"
                         : "leave the picture out of inputs");
  port_ = *picture;
  unknown.erase(picture);
  std::vector<std::string> examples;
  examples.reserve(unknown.size());
  for (const OnnxPort* port : unknown) examples.push_back(port->name + "=1");
  require(unknown.empty(),
          "it takes {}, and only one picture is fed; set inputs={} with the constant that each "
          "needs in place of 1, or for a state the name of the output to feed back",
          fmt::join(inputs, " and "), fmt::join(examples, ","));
  const Shape& shape = port_->shape;
  channels_last_ = !is_channel_count(shape[1]) && is_channel_count(shape[3]);
  if (shape[channels_last_ ? 3 : 1] == 1) channels_ = 1;
}

Size PictureInput::size(const RecipeOverrides& overrides, Size otherwise) const {
  const auto side = [&](std::string_view name, size_t axis, std::optional<int> wanted, int usual) {
    const int64_t fixed = port_->shape[channels_last_ ? axis - 1 : axis];
    const int64_t extent = wanted ? *wanted : fixed >= 0 ? fixed : usual;
    require(extent >= 1 && extent <= kMaxSide, "the input {} must be from 1 to {}, not {}", name,
            kMaxSide, extent);
    return static_cast<int>(extent);
  };
  return {side("width", 3, overrides.input_width, otherwise.width),
          side("height", 2, overrides.input_height, otherwise.height)};
}

std::optional<Size> PictureInput::declared_size() const {
  const size_t height = channels_last_ ? 1 : 2;
  const Shape& shape = port_->shape;
  if (shape[height] < 0 || shape[height + 1] < 0) return {};
  return size({}, {});
}

InputBindings PictureInput::bind(Size size) const {
  InputBindings bindings{{port_->name, channels_last_
                                           ? Shape{1, size.height, size.width, channels_}
                                           : Shape{1, channels_, size.height, size.width}}};
  for (const OnnxPort& port : model_.inputs) {
    if (const auto role = roles_.find(port.name); role == roles_.end()) {
      if (auto value = companion(port, size)) bindings.emplace(port.name, std::move(*value));
    } else if (role->second.output.empty()) {
      bindings.emplace(port.name, constant_for(port, role->second.values, size, channels_last_));
    }
  }
  bind_states(bindings, size);
  return bindings;
}

// Where a state's size is open, the graph tells it: by what it makes of a single element that it
// broadcasts, or else of one for each pixel.
void PictureInput::bind_states(InputBindings& bindings, Size size) const {
  bool is_open = false;
  const auto start_at = [&](Size grid) {
    for (const StateLink& state : states_) {
      const OnnxPort& port = *std::ranges::find(model_.inputs, state.input, &OnnxPort::name);
      const Shape shape = closed_shape(port, grid, channels_last_);
      is_open |= shape != port.shape;
      bindings.insert_or_assign(state.input, shape);
    }
  };
  start_at({1, 1});
  if (!is_open) return;
  Topology trial;
  try {
    trial = import_onnx(model_, bindings);
  } catch (const Error&) {
    start_at(size);
    trial = import_onnx(model_, bindings);
  }
  for (const StateLink& state : states_)
    bindings.insert_or_assign(state.input,
                              trial[port_named(trial.outputs(), state.output).node].shape);
}

}  // namespace clnn
