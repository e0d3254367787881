#include "engine/tasks/detection_model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "engine/base/error.h"
#include "engine/onnx/import.h"
#include "engine/tasks/class_names.h"
#include "engine/tasks/family.h"

namespace clnn {
namespace {

constexpr int kDefaultSide = 640;
constexpr int kMaxSide = 8192;

const OnnxPort& picture_port(const OnnxModel& model) {
  std::vector<std::string> inputs;
  for (const OnnxPort& port : model.inputs)
    inputs.push_back(fmt::format("\"{}\" {}", port.name, to_string(port.shape)));
  const Shape shape = inputs.size() == 1 ? model.inputs[0].shape : Shape{};
  require(shape.size() == 4 && (shape[1] == 3 || shape[3] == 3 || shape[1] == kDynamicExtent),
          "a detector must have one input, a picture with three channels, but this model takes {}; "
          "export it with the picture as its only input",
          fmt::join(inputs, " and "));
  require(shape[0] <= 1,
          "it was exported for batches of {}; export it with a batch of 1, which runs in any batch",
          shape[0]);
  return model.inputs[0];
}

Size input_size(const OnnxModel& model, Size stated, const RecipeOverrides& overrides) {
  Size exported{kDefaultSide, kDefaultSide};
  if (const auto found = model.metadata.find("imgsz"); found != model.metadata.end()) {
    std::sscanf(found->second.c_str(), "[%5d, %5d]", &exported.height, &exported.width);
  }
  const auto side = [](std::string_view name, int fixed, std::optional<int> wanted, int otherwise) {
    require(fixed < 0 || wanted.value_or(fixed) == fixed,
            "input-{0} is {1}, but the model's {0} is fixed at {2}; export it at that size, or "
            "with dynamic axes",
            name, wanted.value_or(0), fixed);
    const int size = fixed >= 0 ? fixed : wanted.value_or(otherwise);
    require(size >= 1 && size <= kMaxSide, "the input {} must be from 1 to {}, not {}", name,
            kMaxSide, size);
    return size;
  };
  return {side("width", stated.width, overrides.input_width, exported.width),
          side("height", stated.height, overrides.input_height, exported.height)};
}

std::string output_shapes(const Evidence& evidence) {
  std::vector<std::string> shapes;
  for (const Value& output : evidence.outputs) shapes.push_back(to_string(output.shape()));
  return fmt::format("{}", fmt::join(shapes, ", "));
}

std::pair<const Family*, std::string> named_family(const Evidence& evidence,
                                                   const std::string& preset) {
  for (const Family& family : families()) {
    if (family.preset != preset) continue;
    require(family.fit(evidence).has_value(),
            "its outputs ({}) do not fit the preset {}; leave the preset out, or name another",
            output_shapes(evidence), preset);
    return {&family, "the preset names it"};
  }
  fail("there is no preset \"{}\"; the presets are {}", preset, fmt::join(preset_names(), ", "));
}

std::pair<const Family*, std::string> recognise(const Evidence& evidence) {
  Fit best;
  const Family* chosen = nullptr;
  std::vector<std::string_view> tied;
  for (const Family& family : families()) {
    const auto fit = family.fit(evidence);
    if (!fit || fit->strength < best.strength) continue;
    if (fit->strength > best.strength) tied.clear();
    tied.push_back(family.preset);
    best = *fit;
    chosen = &family;
  }
  require(chosen != nullptr,
          "its outputs ({}) are not those of a supported detector; use a model of one of these "
          "families: {}",
          output_shapes(evidence), fmt::join(preset_names(), ", "));
  require(tied.size() == 1 && best.strength > Fit::Strength::possible,
          "its outputs ({}) do not tell its family; set the preset to one of those that fit: {}",
          output_shapes(evidence), fmt::join(tied, ", "));
  return {chosen, best.reason};
}

Recipe recipe_of(const Family& family, Size input, DataType type,
                 const RecipeOverrides& overrides) {
  Recipe recipe = family.recipe;
  if (numeric_of(type) == Numeric::integer) {  // The model takes bytes, and normalises for itself.
    recipe.mean = Recipe{}.mean;
    recipe.std = Recipe{}.std;
  }
  recipe = {input,
            overrides.color_order.value_or(recipe.color_order),
            overrides.mean.value_or(recipe.mean),
            overrides.std.value_or(recipe.std),
            overrides.resize.value_or(recipe.resize),
            overrides.pad_value.value_or(recipe.pad_value)};
  require(std::all_of(recipe.std.begin(), recipe.std.end(),
                      [](float each) { return std::isnormal(each); }),
          "std must not be 0");
  return recipe;
}

void append_score_filter(Topology& topology, const Head& head) {
  const Value threshold(topology, topology.add_input("threshold", {1}));
  topology.name_next_nodes("score filter");
  const Value factors =
      head.factors ? *head.factors : threshold.make_filled({head.scores.extent(0), 1}, 1);
  const Value best = add_node(op::BestClass{}, {head.scores, factors, threshold});
  topology.clear_outputs();
  topology.add_output("candidates",
                      add_node(op::KeepAbove{}, {best, head.payload, threshold}).id());
}

}  // namespace

std::string Evidence::metadata(const std::string& key) const {
  const auto found = model.metadata.find(key);
  return found != model.metadata.end() ? found->second : "";
}

bool Evidence::uses(std::string_view operator_type) const {
  return std::any_of(model.nodes.begin(), model.nodes.end(),
                     [&](const OnnxNode& node) { return node.type == operator_type; });
}

std::vector<std::string> preset_names() {
  std::vector<std::string> names;
  for (const Family& family : families()) names.emplace_back(family.preset);
  return names;
}

DetectionModel prepare_detection_model(const OnnxModel& model, const std::string& preset,
                                       const RecipeOverrides& overrides) {
  refuse_unsupported_operators(model);
  const OnnxPort& port = picture_port(model);
  const bool channels_last = port.shape[1] != 3 && port.shape[3] == 3;
  const auto extent = [&](size_t axis) {
    return static_cast<int>(std::min(port.shape[channels_last ? axis - 1 : axis], kMaxElements));
  };
  const Size input = input_size(model, {extent(3), extent(2)}, overrides);
  const Shape shape = channels_last ? Shape{1, input.height, input.width, 3}
                                    : Shape{1, 3, input.height, input.width};
  DetectionModel result{{}, import_onnx(model, {{port.name, shape}}), channels_last};

  Evidence evidence{model, input};
  for (const Port& output : result.topology.outputs())
    evidence.outputs.emplace_back(result.topology, output.node);
  evidence.names = parse_class_names(evidence.metadata("names"));
  const auto [family, reason] =
      preset.empty() ? recognise(evidence) : named_family(evidence, preset);
  const Head head = family->head(evidence);

  // An end-to-end model does not say how many classes it has; unnamed, it is most likely COCO's.
  const bool class_in_payload = head.payload.extent(1) > 4;
  auto classes = static_cast<int>(head.scores.extent(1));
  if (class_in_payload)
    classes = evidence.names.empty() ? 80 : static_cast<int>(evidence.names.size());
  result.description = {
      family,
      std::string(family->preset),
      reason,
      recipe_of(*family, input, port.type, overrides),
      classes,
      std::ssize(evidence.names) == classes ? evidence.names : coco_names(classes),
      family->threshold,
      family->iou_threshold};
  append_score_filter(result.topology, head);
  return result;
}

}  // namespace clnn
