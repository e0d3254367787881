#include "engine/models/input_roles.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "engine/base/error.h"

namespace clnn {
namespace {

constexpr int64_t kMostElements = int64_t{1} << 28;

const OnnxPort* find_port(const std::vector<OnnxPort>& ports, const std::string& name) {
  const auto found = std::ranges::find(ports, name, &OnnxPort::name);
  return found == ports.end() ? nullptr : &*found;
}

void require_port(const std::vector<OnnxPort>& ports, const std::string& name, const char* kind) {
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const OnnxPort& port : ports) names.push_back(port.name);
  require(find_port(ports, name) != nullptr, R"(inputs names "{}", but its {} are: {})", name, kind,
          fmt::join(names, ", "));
}

// Robust Video Matting's r1i comes from r1o. Others mark both ends with a word, but so do pictures:
// image_in and image_out are no state.
std::string paired_output(const std::string& input) {
  if (input.size() == 3 && input[0] == 'r' &&
      std::isdigit(static_cast<unsigned char>(input[1])) != 0 && input[2] == 'i')
    return input.substr(0, 2) + 'o';
  const auto says = [&](const char* word) { return input.find(word) != std::string::npos; };
  if (!says("state") && !says("hidden")) return {};
  if (input.ends_with("_in")) return input.substr(0, input.size() - 2) + "out";
  if (input.starts_with("in_")) return "out" + input.substr(2);
  return input + "_out";
}

}  // namespace

InputRoles input_roles(const OnnxModel& model, const InputRoles& stated) {
  for (const auto& [name, role] : stated) {
    require_port(model.inputs, name, "inputs");
    if (!role.output.empty()) require_port(model.outputs, role.output, "outputs");
  }
  InputRoles roles = stated;
  if (model.inputs.size() == 1) return roles;
  for (const OnnxPort& input : model.inputs) {
    const std::string output = paired_output(input.name);
    if (!output.empty() && find_port(model.outputs, output) != nullptr)
      roles.emplace(input.name, InputRole{.output = output});
  }
  return roles;
}

Shape closed_shape(const OnnxPort& port, Size grid, bool channels_last) {
  Shape shape = port.shape;
  if (shape.size() >= 3) {
    const size_t height = channels_last && shape.size() == 4 ? 1 : shape.size() - 2;
    if (shape[height] < 0) shape[height] = grid.height;
    if (shape[height + 1] < 0) shape[height + 1] = grid.width;
  }
  for (int64_t& extent : shape) extent = extent < 0 ? 1 : extent;
  return shape;
}

HostTensor constant_for(const OnnxPort& port, const std::vector<double>& values, Size picture,
                        bool channels_last) {
  Shape shape = closed_shape(port, picture, channels_last);
  // A list of open length is as long as it is given.
  if (element_count(shape) == 1 && !shape.empty() && port.shape.back() < 0)
    shape.back() = std::ssize(values);
  const int64_t count = element_count(shape);
  require(count <= kMostElements, R"(its input "{}" {} is too large for a constant)", port.name,
          to_string(shape));
  require(values.size() == 1 || std::ssize(values) == count,
          R"(inputs has {} numbers for "{}" {}; give one, or {})", values.size(), port.name,
          to_string(shape), count);
  HostTensor tensor(shape, numeric_of(port.type));
  for (int64_t i = 0; i < count; ++i) tensor.set(i, values[i % std::ssize(values)]);
  return tensor;
}

const Port& port_named(const std::vector<Port>& ports, const std::string& name) {
  return ports.at(std::ranges::find(ports, name, &Port::name) - ports.begin());
}

}  // namespace clnn
