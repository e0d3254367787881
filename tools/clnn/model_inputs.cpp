#include "tools/clnn/model_inputs.h"

#include <algorithm>
#include <regex>

#include "engine/base/error.h"
#include "engine/models/model_info.h"
#include "engine/models/prepared_model.h"
#include "engine/models/prompts/towers.h"

namespace clnn::tool {

std::pair<const OnnxPort&, std::string> split_assignment(const OnnxModel& model,
                                                         const std::string& text) {
  std::string names;
  for (const OnnxPort& port : model.inputs) {
    if (text.starts_with(port.name + "=")) return {port, text.substr(port.name.size() + 1)};
    names += fmt::format("{}\"{}\"", names.empty() ? "" : ", ", port.name);
  }
  require(model.inputs.size() == 1 && text.find('=') == std::string::npos,
          "\"{}\" does not start with the name of an input and \"=\"; the inputs are {}", text,
          names);
  return {model.inputs[0], text};
}

InputBindings input_shapes(const OnnxModel& model, const std::vector<std::string>& assignments) {
  constexpr int64_t kDefaultSide = 640;
  InputBindings bindings;
  for (const OnnxPort& port : model.inputs) {
    Shape shape = port.shape;
    if (!shape.empty()) std::replace(shape.begin() + 1, shape.end(), kDynamicExtent, kDefaultSide);
    bindings.emplace(port.name, shape);
  }
  for (const std::string& assignment : assignments) {
    const auto [port, text] = split_assignment(model, assignment);
    require(std::regex_match(text, std::regex(R"(\d{1,9}(x\d{1,9})*)")),
            "\"{}\" is not a shape like 1x3x640x640", text);
    bindings.insert_or_assign(port.name, parse_extents(text));
  }
  return bindings;
}

Topology network_of(const OnnxModel& model, const std::filesystem::path& path,
                    const std::vector<std::string>& assignments) {
  if (!takes_words(model) || !assignments.empty())
    return import_onnx(model, input_shapes(model, assignments));
  return prepare_model(model, {.side_file = read_model_info(path).side_file}).topology;
}

Shape parse_extents(const std::string& text) {
  const std::regex number(R"(\d{1,18})");
  Shape shape;
  for (std::sregex_iterator match(text.begin(), text.end(), number), end; match != end; ++match) {
    shape.push_back(std::stoll(match->str()));
  }
  return shape;
}

}  // namespace clnn::tool
