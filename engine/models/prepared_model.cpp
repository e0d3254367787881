#include "engine/models/prepared_model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <sstream>

#include "engine/base/error.h"
#include "engine/models/class_names.h"
#include "engine/models/input_scale.h"
#include "engine/models/own_preprocessing.h"
#include "engine/models/own_suppression.h"
#include "engine/models/picture_input.h"
#include "engine/models/prompts/towers.h"
#include "engine/models/recognition.h"
#include "engine/models/single_picture.h"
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

// The user's, and where there is none the side file's.
RecipeOverrides stated_recipe(const ModelHints& hints) {
  RecipeOverrides all = hints.overrides;
  const RecipeOverrides& side_file = hints.side_file.recipe;
  const auto fill = [&](auto member) {
    if (!(all.*member)) all.*member = side_file.*member;
  };
  using Self = RecipeOverrides;
  std::apply([&](auto... members) { (fill(members), ...); },
             std::tuple(&Self::input_width, &Self::input_height, &Self::color_order, &Self::mean,
                        &Self::std, &Self::resize, &Self::pad_value, &Self::crop_fraction,
                        &Self::crop_scale));
  return all;
}

InputRoles stated_inputs(const ModelHints& hints) {
  InputRoles all = hints.inputs;
  all.insert(hints.side_file.inputs.begin(), hints.side_file.inputs.end());
  return all;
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
  if (const auto declared = port.declared_size(); declared && *declared != tried[0]) {
    fail(
        "input-width and input-height ask for {} x {}, but its graph is fixed at {} x {}; export "
        "it "
        "at that size, or with dynamic axes",
        tried[0].width, tried[0].height, declared->width, declared->height);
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

bool is_state(const PictureInput& port, const OnnxPort& output) {
  return std::ranges::count(port.states(), output.name, &StateLink::output) > 0;
}

Evidence evidence_of(const OnnxModel& model, Imported& imported, const PictureInput& port,
                     const ModelHints& hints) {
  Evidence evidence{model, imported.input, port.channels_last(), hints.label_count};
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    if (i > 0 && hints.task != Task::raw && is_state(port, model.outputs[i])) break;
    evidence.outputs.emplace_back(imported.topology, imported.topology.outputs()[i].node);
  }
  evidence.names = hints.side_file.labels.empty() ? parse_class_names(evidence.metadata("names"))
                                                  : hints.side_file.labels;
  evidence.architecture = Architecture(imported.topology);
  evidence.side_file = hints.side_file;
  return evidence;
}

// What settles the scale of the pixels, if anything but the family does.
std::optional<std::string> stated_scale(const Imported& imported, const PictureInput& port,
                                        const ModelHints& hints) {
  if (hints.overrides.mean || hints.overrides.std) return "mean and std are given";
  if (hints.side_file.mean || hints.side_file.std)
    return "its side file gives the range of its pixels";
  if (own_preprocessing(imported.topology).divisor) return "the graph normalises its pixels itself";
  if (numeric_of(port.type()) == Numeric::integer) return "it takes bytes";
  return {};
}

// From the family's recipe, through what the file and the side file say, to the user's.
void settle_recipe(Recipe& recipe, const Imported& imported, const PictureInput& port,
                   const ModelHints& hints) {
  const bool one_scale = recipe.mean[0] == recipe.mean[2];
  const OwnPreprocessing own = own_preprocessing(imported.topology);
  const bool takes_bytes = numeric_of(port.type()) == Numeric::integer;
  if (own.divisor || takes_bytes || (port.is_grey() && !one_scale)) {
    recipe.mean.fill(0);
    recipe.std.fill(takes_bytes ? 1 : own.divisor.value_or(255));
  }
  if (own.swaps_channels) {
    recipe.color_order = recipe.color_order == ColorOrder::rgb ? ColorOrder::bgr : ColorOrder::rgb;
    std::swap(recipe.mean[0], recipe.mean[2]);
    std::swap(recipe.std[0], recipe.std[2]);
  }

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
  recipe.crop_fraction = user.crop_fraction.value_or(recipe.crop_fraction);
  recipe.crop_scale = user.crop_scale.value_or(recipe.crop_scale);
  require(std::ranges::all_of(recipe.std, [](float each) { return std::isnormal(each); }),
          "std must not be 0");
}

ModelDescription describe(const Recognised& found, const std::optional<std::string>& scale,
                          const ModelHints& hints) {
  ModelDescription description{
      .family_grounds = found.grounds,
      .recipe_grounds = {Basis::unknown, "it is fed unit RGB, so check the recipe"},
      .recipe = kUnitRecipe};
  if (scale) description.recipe_grounds = {Basis::stated, *scale};
  const Family* family = found.family;
  if (family == nullptr) return description;
  require(hints.side_file.decoder.empty() || family->takes_decoder,
          R"(the preset {} takes no "decoder"; set "preset" to "described" in its side file)",
          family->preset);
  description.task = hints.task.value_or(family->task);
  description.preset = family->preset;
  description.recipe = family->recipe;
  description.threshold = hints.side_file.threshold.value_or(family->threshold);
  description.iou_threshold = hints.side_file.iou_threshold.value_or(family->iou_threshold);
  if (found.with_recipe && !family->needs_recipe) {
    if (!scale) description.recipe_grounds = {found.grounds.basis, "it is the family's"};
    return description;
  }
  if (!scale && hints.task != Task::raw) require_recipe(*family);
  // What is not stated is left undone, not taken from the family's other models.
  if (scale)
    description.recipe = {.input = family->recipe.input,
                          .resize = family->recipe.resize == ResizeMode::crop
                                        ? ResizeMode::stretch
                                        : family->recipe.resize,
                          .pad_value = family->recipe.pad_value,
                          .crop_scale = family->recipe.crop_scale,
                          .bicubic = family->recipe.bicubic};
  return description;
}

// For a model that leaves its size open, or only seems to fix it.
void settle_size(PreparedModel& prepared, Imported& imported, const OnnxModel& model,
                 const PictureInput& port, const ModelHints& hints, std::optional<Size> picture) {
  constexpr int kNominalSide = 32;
  const Recipe usual = prepared.description.recipe;
  if (usual.input == Size{} || stated_size(model, hints)) return;
  const bool follows =
      usual.resize == ResizeMode::shrink || usual.resize == ResizeMode::shrink_to_multiple;
  // Sides that neither the user nor the file fixes are 1 here.
  const bool is_nominal = follows && port.declared_size() == Size{kNominalSide, kNominalSide};
  const Size fixed = is_nominal ? Size{hints.overrides.input_width.value_or(1),
                                       hints.overrides.input_height.value_or(1)}
                                : port.size(hints.overrides, {1, 1});
  const auto wanted_for = [=](std::optional<Size> other) {
    const Size size = follows ? size_for(other, usual) : usual.input;
    return Size{fixed.width == 1 ? size.width : fixed.width,
                fixed.height == 1 ? size.height : fixed.height};
  };
  const Size input = wanted_for(picture);
  try {
    if (input != imported.input) imported = {input, import_onnx(model, port.bind(input))};
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // Its sizes are not as open as it says, and the first one works.
  }
  if (!follows) return;
  prepared.input_for = [wanted_for, input, used = imported.input](std::optional<Size> other) {
    return wanted_for(other) == input ? used : wanted_for(other);
  };
}

// From the side file or the metadata, if they have as many as the head has classes.
std::vector<std::string> labels_of(const Head& head, const Evidence& evidence) {
  std::vector<std::string> names = evidence.names;
  if (head.blank && evidence.side_file.labels.empty()) return head.labels;
  // Paddle's classifiers keep their names where its readers keep their alphabet.
  std::istringstream lines(names.empty() ? evidence.metadata("character") : "");
  for (std::string line; std::getline(lines, line);) names.push_back(line);
  if (std::ssize(names) + 1 == head.class_count && (head.has_background || head.blank))
    names.insert(names.begin() + head.blank.value_or(0), head.blank ? "" : "background");
  if (std::ssize(names) == head.class_count + 1 && names[0].find("ackground") != std::string::npos)
    names.erase(names.begin());
  if (std::ssize(names) == head.class_count) return names;
  require(evidence.side_file.labels.empty() || head.class_count == 0,
          "its side file has {} labels, but it has {} classes", evidence.side_file.labels.size(),
          head.class_count);
  if (!head.labels.empty() || head.class_count != 1 || !head.skeleton) return head.labels;
  const size_t points = head.skeleton->names.size();
  return points == 17  ? std::vector<std::string>{"person"}
         : points == 5 ? std::vector<std::string>{"face"}
                       : head.labels;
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
  description.labels = labels_of(head, evidence);
  description.has_background = head.has_background;
  description.blank = head.blank;
  description.skeleton = head.skeleton;
  description.map_kind = head.map_kind;
  description.max_prompts = head.max_prompts;
  description.embedding_length = head.embedding_length;
  description.ranks_prompts = head.ranks_prompts;
  prepared.decode = std::move(head.decode);
}

// The outputs that are fed back. Throws Error unless each can stand in for its input.
std::vector<Port> next_states(const Topology& topology, const PictureInput& port) {
  std::vector<Port> states;
  for (const StateLink& link : port.states()) {
    const Port& input = port_named(topology.inputs(), link.input);
    const Node& before = topology[input.node];
    const NodeId next = port_named(topology.outputs(), link.output).node;
    require(
        topology[next].shape == before.shape && topology[next].numeric == before.numeric,
        R"(its output "{}" {} cannot be fed back to its input "{}" {}, as their shapes or types differ; check inputs)",
        link.output, to_string(topology[next].shape), link.input, to_string(before.shape));
    states.push_back({link.input + ":next", next, input.type});
  }
  return states;
}

OnnxModel runnable(OnnxModel model, const ModelHints& hints) {
  if (hints.task != Task::raw) model = without_own_suppression(std::move(model));
  refuse_unsupported_operators(model);
  require(!model.outputs.empty(), "it has no outputs");
  const InputRoles stated = stated_inputs(hints);
  if (hints.task != Task::raw && takes_words(model, stated)) {
    const auto& [width, height] =
        std::tie(hints.overrides.input_width, hints.overrides.input_height);
    model = image_tower(std::move(model),
                        width && height ? Size{*width, *height} : hints.side_file.input);
  }
  const PictureInput port(model, stated);
  if (stated.empty() && port.states().empty()) return for_single_picture(std::move(model));
  require(!port.has_fixed_batch(),
          "it has side inputs and a fixed batch; export it with a batch of 1");
  // Families read the others.
  if (hints.task != Task::raw)
    std::ranges::stable_partition(model.outputs,
                                  [&](const OnnxPort& each) { return !is_state(port, each); });
  return model;
}

}  // namespace

std::string to_string(const Recipe& recipe) {
  return fmt::format(
      "input-width={} input-height={} resize={} pad-value={} color-order={} mean={} std={}",
      recipe.input.width, recipe.input.height, name_of(recipe.resize), recipe.pad_value,
      name_of(recipe.color_order), fmt::join(recipe.mean, ","), fmt::join(recipe.std, ","));
}

std::string reason_for(const ModelDescription& description) {
  const auto& [basis, reason] = description.recipe_grounds;
  const bool has_own = basis != description.family_grounds.basis || basis == Basis::unknown;
  return description.family_grounds.reason + (has_own ? "; " + reason : "");
}

std::vector<std::string> fitting_presets(OnnxModel model, const ModelHints& hints) {
  model = runnable(std::move(model), hints);
  const PictureInput port(model, stated_inputs(hints));
  Imported imported = import_at_first_size(model, port, hints);
  std::vector<std::string> presets;
  for (const Family* family :
       fitting_families(evidence_of(model, imported, port, hints), hints.task))
    presets.emplace_back(family->preset);
  return presets;
}

PreparedModel prepare_model(OnnxModel model, ModelHints hints, std::optional<Size> picture) {
  if (!hints.preset.empty()) family_named(hints.preset);
  hints.overrides = stated_recipe(hints);
  model = runnable(std::move(model), hints);
  const PictureInput port(model, stated_inputs(hints));
  Imported imported = import_at_first_size(model, port, hints);
  const std::optional<std::string> scale = stated_scale(imported, port, hints);
  // The nodes that families add to try the outputs stay on a copy.
  Imported trial = imported;
  const Recognised found =
      recognise(evidence_of(model, trial, port, hints), hints, scale.has_value());
  const Family* family = found.family;

  PreparedModel prepared{.description = describe(found, scale, hints),
                         .channels_last = port.channels_last()};
  ModelDescription& description = prepared.description;
  if (family != nullptr && family->stretches_if_fixed && port.declared_size())
    description.recipe.resize = ResizeMode::stretch;
  settle_size(prepared, imported, model, port, hints, picture);
  settle_recipe(description.recipe, imported, port, hints);

  const Evidence evidence = evidence_of(model, imported, port, hints);
  description.fingerprint = evidence.architecture.fingerprint;
  check_input_scale(imported.topology, evidence.architecture, description.recipe);
  for (size_t i = 0; i < evidence.outputs.size(); ++i)
    description.outputs.push_back(
        {evidence.output_name(i), evidence.outputs[i].shape(), evidence.outputs[i].numeric()});
  const std::vector<Port> states = next_states(imported.topology, port);
  if (description.task == Task::raw) {
    prepared.decode = raw_decoder(imported.topology);
  } else {
    require(family->fit(evidence).has_value(),
            "its outputs do not fit the preset {} at {} x {}; set input-width and input-height",
            family->preset, imported.input.width, imported.input.height);
    attach_head(prepared, *family, evidence, imported.topology);
  }
  require(states.empty() || imported.topology.inputs().size() == 1 + states.size(),
          "the preset {} keeps no recurrent state; give the model to {}", description.preset,
          element_for(Task::raw));
  for (const Port& state : states) imported.topology.add_output(state.name, state.node, state.type);
  for (const StateLink& link : port.states()) prepared.state_inputs.push_back(link.input);
  prepared.topology = std::move(imported.topology);
  return prepared;
}

}  // namespace clnn
