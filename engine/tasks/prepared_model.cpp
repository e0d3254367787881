#include "engine/tasks/prepared_model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "engine/base/error.h"
#include "engine/tasks/class_names.h"
#include "engine/tasks/own_preprocessing.h"
#include "engine/tasks/own_suppression.h"
#include "engine/tasks/picture_input.h"
#include "engine/tasks/recognition.h"
#include "engine/vision/placement.h"

namespace clnn {
namespace {

// Where the file leaves its size open, it is first read at one of these, to learn its family.
constexpr Size kDetectorSize{640, 640};
constexpr Size kClassifierSizes[] = {{224, 224}, {320, 48}, {320, 32}, {256, 256}, {384, 384}};

struct Imported {
  Size input;
  Topology topology;
};

// What the side file or the exporter says.
std::optional<Size> stated_size(const OnnxModel& model, const ModelHints& hints) {
  Size size;
  const bool exported = std::sscanf(Evidence{model}.metadata("imgsz").c_str(), "[%5d, %5d]",
                                    &size.height, &size.width) == 2;
  return hints.side_file.input || !exported ? hints.side_file.input : size;
}

Imported import_at_first_size(const OnnxModel& model, const PictureInput& port,
                              const ModelHints& hints) {
  std::vector sizes(std::begin(kClassifierSizes), std::end(kClassifierSizes));
  sizes.insert(hints.task == Task::classify ? sizes.end() : sizes.begin(), kDetectorSize);
  if (const auto stated = stated_size(model, hints)) sizes = {*stated};
  std::exception_ptr first_failure;
  std::vector<Size> tried;
  for (const Size size : sizes) {
    const Size input = port.size(hints.overrides, size);
    if (std::ranges::count(tried, input) > 0) continue;
    tried.push_back(input);
    try {
      return {input, import_onnx(model, port.bind(input))};
    } catch (const Error&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  std::rethrow_exception(first_failure);
}

// Models that never enlarge a picture need an input that is just large enough for it.
Size size_for(std::optional<Size> picture, const Recipe& recipe) {
  if (!picture) return recipe.input;
  const Rect whole{0, 0, picture->width, picture->height};
  Recipe shrinking = resized(recipe, ResizeMode::shrink, recipe.input);
  Rect placed = place(whole, {}, 1, shrinking).picture;
  if (recipe.resize == ResizeMode::shrink_to_multiple)
    placed = place({0, 0, placed.width, placed.height}, {}, 1, recipe).picture;
  return {static_cast<int>(round_up(placed.width, kSideMultiple)),
          static_cast<int>(round_up(placed.height, kSideMultiple))};
}

Evidence evidence_of(const OnnxModel& model, Imported& imported, const PictureInput& port,
                     const ModelHints& hints) {
  Evidence evidence{model, imported.input, port.channels_last(), hints.has_labels};
  for (size_t i = 0; i < model.outputs.size(); ++i)
    evidence.outputs.emplace_back(imported.topology, imported.topology.outputs()[i].node);
  evidence.names = parse_class_names(evidence.metadata("names"));
  return evidence;
}

// From the family's recipe, through what the file and the side file say, to the user's.
void settle_recipe(ModelDescription& description, const Imported& imported,
                   const PictureInput& port, const ModelHints& hints) {
  Recipe& recipe = description.recipe;
  const bool one_scale = recipe.mean[0] == recipe.mean[2];
  if (numeric_of(port.type()) == Numeric::integer || (port.is_grey() && !one_scale)) {
    recipe.mean.fill(0);
    recipe.std.fill(numeric_of(port.type()) == Numeric::integer ? 1 : 255);
  }
  if (const auto found = leave_to_the_graph(imported.topology, recipe))
    description.reason += "; " + *found;

  const RecipeOverrides& user = hints.overrides;
  recipe.color_order =
      port.is_grey() ? ColorOrder::grey : user.color_order.value_or(recipe.color_order);
  const auto settle = [&](auto& values, auto side_file, const auto& users) {
    if (side_file && recipe.color_order == ColorOrder::bgr) std::ranges::reverse(*side_file);
    values = users.value_or(side_file.value_or(values));
    if (port.is_grey()) values.fill(float{values[0]});
  };
  settle(recipe.mean, hints.side_file.mean, user.mean);
  settle(recipe.std, hints.side_file.std, user.std);
  recipe.input = imported.input;
  recipe.resize = user.resize.value_or(recipe.resize);
  recipe.pad_value = user.pad_value.value_or(recipe.pad_value);
  require(std::ranges::all_of(recipe.std, [](float each) { return std::isnormal(each); }),
          "std must not be 0");
}

Decoder raw_decoder(const Topology& topology) {
  std::vector<std::pair<Port, Shape>> outputs;
  for (const Port& port : topology.outputs()) outputs.emplace_back(port, topology[port.node].shape);
  return [outputs](const Job& job, const Selection& /*selection*/) {
    Results results;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const auto& [port, shape] = outputs[i];
      HostTensor value = HostTensor::from_bytes(shape, port.type, job.outputs[i]);
      const auto sized =
          std::ranges::find_if(results.tensors, [&, &name = port.name](const NamedTensor& earlier) {
            return shape_output_name(earlier.name) == name;
          });
      if (sized != results.tensors.end()) {
        sized->value = sized->value.cropped(value.integers());
      } else {
        results.tensors.push_back({port.name, std::move(value)});
      }
    }
    return results;
  };
}

void attach_head(PreparedModel& prepared, const Family& family, const Evidence& evidence,
                 Topology& topology) {
  topology.name_next_nodes("decoding");
  Head head = family.head(evidence);
  topology.clear_outputs();
  for (const Value& output : head.outputs) {
    topology.add_output(fmt::format("decoded {}", topology.outputs().size()), output.id(),
                        output.numeric() == Numeric::real ? DataType::f32 : DataType::u8);
  }
  ModelDescription& description = prepared.description;
  description.class_count = static_cast<int>(head.class_count);
  description.class_count_is_assumed = head.class_count_is_assumed;
  description.labels =
      std::ssize(evidence.names) == head.class_count ? evidence.names : head.labels;
  description.reads_text = head.reads_text;
  description.skeleton = head.skeleton;
  prepared.decode = std::move(head.decode);
}

}  // namespace

std::string to_string(const Recipe& recipe) {
  return fmt::format(
      "input-width={} input-height={} resize={} pad-value={} color-order={} mean={} std={}",
      recipe.input.width, recipe.input.height, name_of(recipe.resize), recipe.pad_value,
      name_of(recipe.color_order), fmt::join(recipe.mean, ","), fmt::join(recipe.std, ","));
}

PreparedModel prepare_model(OnnxModel model, const ModelHints& hints, std::optional<Size> picture) {
  if (!hints.preset.empty()) family_named(hints.preset);
  if (hints.task != Task::raw) model = without_own_suppression(std::move(model));
  refuse_unsupported_operators(model);
  require(!model.outputs.empty(), "it has no outputs");
  const PictureInput port(model);
  Imported imported = import_at_first_size(model, port, hints);
  const auto [family, reason] = recognise(evidence_of(model, imported, port, hints), hints);

  PreparedModel prepared{.description = {Task::raw, "", reason, kUnitRecipe},
                         .channels_last = port.channels_last()};
  ModelDescription& description = prepared.description;
  if (family != nullptr) {
    description = {hints.task.value_or(family->task), std::string(family->preset), reason,
                   family->recipe};
    description.threshold = family->threshold;
    description.iou_threshold = family->iou_threshold;
  }
  if (const Recipe usual = description.recipe;
      usual.input != Size{} && !stated_size(model, hints)) {
    const bool follows =
        (usual.resize == ResizeMode::shrink || usual.resize == ResizeMode::shrink_to_multiple);
    const Size input = port.size(hints.overrides, follows ? size_for(picture, usual) : usual.input);
    try {
      if (input != imported.input) imported = {input, import_onnx(model, port.bind(input))};
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // Its sizes are not as open as it says, and the first one works.
    }
    if (follows) {
      prepared.input_for = [usual, input, used = imported.input,
                            fixed = port.size(hints.overrides, {1, 1})](std::optional<Size> other) {
        Size wanted = size_for(other, usual);
        if (fixed.width != 1) wanted.width = fixed.width;
        if (fixed.height != 1) wanted.height = fixed.height;
        return wanted == input ? used : wanted;
      };
    }
  }
  settle_recipe(description, imported, port, hints);

  const Evidence evidence = evidence_of(model, imported, port, hints);
  for (size_t i = 0; i < evidence.outputs.size(); ++i)
    description.outputs.push_back(
        {evidence.output_name(i), evidence.outputs[i].shape(), evidence.outputs[i].numeric()});
  if (description.task == Task::raw) {
    prepared.decode = raw_decoder(imported.topology);
  } else {
    require(family->fit(evidence).has_value(),
            "its outputs do not fit the preset {} at {} x {}; set input-width and input-height",
            family->preset, imported.input.width, imported.input.height);
    attach_head(prepared, *family, evidence, imported.topology);
  }
  prepared.topology = std::move(imported.topology);
  return prepared;
}

}  // namespace clnn
