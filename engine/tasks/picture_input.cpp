#include "engine/tasks/picture_input.h"

#include <fmt/ranges.h>

#include "engine/base/error.h"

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
    if (auto value = companion(port, size)) bindings.emplace(port.name, std::move(*value));
  }
  return bindings;
}

}  // namespace clnn
