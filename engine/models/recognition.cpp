#include "engine/models/recognition.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/stream/prompt_input.h"

namespace clnn {
namespace {

using Strength = Fit::Strength;

const std::vector<Family>& all_families() {
  static const std::vector<Family> all = [] {
    std::vector<Family> joined;
    for (const auto table :
         {yolo_families, raw_yolo_families, row_families, face_families, grid_families,
          query_families, ssd_families, pose_families, text_families, vector_families,
          keypoint_families, semantic_families, map_families, prompted_families}) {
      std::ranges::move(table(), std::back_inserter(joined));
    }
    return joined;
  }();
  return all;
}

bool is_for(const Family& family, std::optional<Task> task) {
  return !task || task == Task::raw || task == family.task;
}

std::string output_shapes(const Evidence& evidence) {
  std::vector<std::string> shapes;
  shapes.reserve(evidence.outputs.size());
  for (const Value& output : evidence.outputs) shapes.push_back(to_string(output.shape()));
  return fmt::format("{}", fmt::join(shapes, ", "));
}

// Ultralytics says what a model is for.
bool metadata_disagrees(const Evidence& evidence, const Family& family) {
  const std::string task = evidence.metadata("task");
  const std::string_view preset = family.preset;
  if (task == "classify") return !preset.starts_with("classifier");
  if (task.starts_with("sem")) return !preset.starts_with("semantic");
  if (task == "pose") return !preset.ends_with("-pose");
  if (task == "segment") return !preset.ends_with("-seg");
  if (task == "obb") return !preset.ends_with("-obb");
  return task == "detect" && family.task != Task::detect;
}

std::optional<Fit> fit_of(const Family& family, const Evidence& evidence) {
  const bool is_prompted =
      std::ranges::count(evidence.model.inputs, kPromptsInput, &OnnxPort::name) > 0;
  return is_prompted == family.takes_prompts_input ? family.fit(evidence) : std::nullopt;
}

// The families whose structure the graph has, the best first.
class Ranking {
 public:
  struct Entry {
    const Family* family;
    Fit fit;
  };

  Ranking(const Evidence& evidence, std::optional<Task> task, const std::string& prefix = {}) {
    for (const Family& family : all_families()) {
      if (!is_for(family, task) || !family.preset.starts_with(prefix) ||
          (family.is_second_use && task != family.task) || metadata_disagrees(evidence, family)) {
        continue;
      }
      std::optional<Fit> fit = fit_of(family, evidence);
      if (!fit) continue;
      if (std::ranges::count(family.fingerprints, evidence.architecture.fingerprint) > 0)
        fit = {Strength::known, "its layers are those of that published network"};
      if (fit->strength > Strength::unlikely || !prefix.empty())
        entries_.push_back({&family, *fit});
    }
    std::ranges::stable_sort(entries_, std::greater(),
                             [](const Entry& each) { return each.fit.strength; });
  }

  bool empty() const { return entries_.empty(); }
  const Entry& best() const { return entries_.at(0); }

  // Whether one family is at least so strong, and stronger than all others.
  bool is_clear(Strength least) const {
    return !empty() && best().fit.strength >= least &&
           (entries_.size() == 1 || entries_[1].fit.strength < best().fit.strength);
  }

  std::vector<const Family*> families() const {
    std::vector<const Family*> all;
    all.reserve(entries_.size());
    for (const Entry& each : entries_) all.push_back(each.family);
    return all;
  }

  std::string presets() const {
    std::vector<std::string_view> names;
    names.reserve(entries_.size());
    for (const Entry& each : entries_) names.push_back(each.family->preset);
    return fmt::format("{}", fmt::join(names, ", "));
  }

 private:
  std::vector<Entry> entries_;
};

Recognised by_name(const Evidence& evidence, const ModelHints& hints, const std::string& preset,
                   const char* reason) {
  const Family& family = family_named(preset);
  if (hints.task == Task::raw) return {&family, {Basis::stated, reason}};
  require(hints.task.value_or(family.task) == family.task, "the preset {} is one for {}", preset,
          element_for(family.task));
  if (!fit_of(family, evidence)) {
    const Ranking others(evidence, hints.task);
    fail("its outputs ({}) do not fit the preset {}{}{}", output_shapes(evidence), preset,
         evidence.side_file.decoder.empty() ? "" : " with the side file's decoder",
         others.empty() ? "" : "; those that fit are: " + others.presets());
  }
  return {&family, {Basis::stated, reason}};
}

// Channels of colour or brightness, for at least every pixel of the input.
enum class Picture { no, perhaps, yes };

Picture makes_picture(const Evidence& evidence) {
  const Value output = evidence.outputs[0];
  if (output.rank() != 4 || output.numeric() != Numeric::real || origin_of(output).softmax)
    return Picture::no;
  const bool is_last = output.extent(1) > 3;
  const int64_t channels = output.extent(is_last ? 3 : 1);
  const int64_t width = output.extent(is_last ? 2 : 3);
  if (channels != 1 && channels != 3) return Picture::no;
  if (2 * width >= int64_t{3} * evidence.input.width) return Picture::yes;
  return channels == 3 && width >= evidence.input.width ? Picture::perhaps : Picture::no;
}

constexpr const char* kRecipeAdvice =
    "mean, std, color-order and resize as in its training code (such as mean=0 std=255 "
    "color-order=rgb resize=stretch), or let clnn fit find them";

[[noreturn]] void refuse(const Evidence& evidence, const ModelHints& hints,
                         const Ranking& ranking) {
  const std::string shapes = output_shapes(evidence);
  const char* raw = element_for(Task::raw);
  const Picture picture = makes_picture(evidence);
  require(picture != Picture::yes, "it makes a picture ({}), not results; give it to {}", shapes,
          raw);
  const Ranking any(evidence, {});
  if (any.is_clear(Strength::telling_shape)) {
    const Family& family = *any.best().family;
    fail("its outputs ({}) are those of the family {}, as {}; give it to {}{}", shapes,
         family.preset, any.best().fit.reason, element_for(family.task),
         ranking.empty() ? "" : ", or set the preset to one of: " + ranking.presets());
  }
  if (ranking.empty() && !any.empty()) {
    fail("its outputs ({}) are not for {}; give it to {}, where the preset {} fits, or to {}",
         shapes, element_for(hints.task.value()), element_for(any.best().family->task),
         any.best().family->preset, raw);
  }
  require(!ranking.empty(),
          "its outputs ({}) fit no preset; {} gives any model's outputs as they are{}", shapes, raw,
          hints.task.value_or(Task::detect) == Task::detect
              ? ", and a side file's \"decoder\" can describe a detector's"
              : "");
  require(!ranking.is_clear(Strength::layout),
          "{}, but nothing tells how its pixels are prepared; set preset={} and {}",
          ranking.best().fit.reason, ranking.best().family->preset, kRecipeAdvice);
  const bool may_be_map =
      hints.task.value_or(Task::map) != Task::map && !Ranking(evidence, Task::map).empty();
  fail(
      "its outputs ({}) do not tell its family; {}{}set the preset to one of those that fit: {}; "
      "and "
      "unless it was trained as that preset's models were, set {}",
      shapes,
      may_be_map ? fmt::format("if it gives depth or a matte, give it to {}; else ",
                               element_for(Task::map))
                 : "",
      picture == Picture::perhaps ? fmt::format("if it makes a picture, give it to {}; else ", raw)
                                  : "",
      ranking.presets(), kRecipeAdvice);
}

}  // namespace

std::vector<std::string> preset_names(std::optional<Task> task) {
  std::vector<std::string> names;
  for (const Family& family : all_families()) {
    if (is_for(family, task)) names.emplace_back(family.preset);
  }
  return names;
}

const Family& family_named(std::string_view preset) {
  const auto found = std::ranges::find(all_families(), preset, &Family::preset);
  require(found != all_families().end(), "there is no preset \"{}\"; the presets are {}", preset,
          fmt::join(preset_names(), ", "));
  return *found;
}

std::vector<const Family*> fitting_families(const Evidence& evidence, std::optional<Task> task) {
  return Ranking(evidence, task).families();
}

void require_recipe(const Family& family) {
  fail("the preset {} does not tell how its pixels are prepared; set {}", family.preset,
       kRecipeAdvice);
}

Recognised recognise(const Evidence& evidence, const ModelHints& hints, bool knows_recipe) {
  const SideFile& side_file = hints.side_file;
  if (!hints.preset.empty()) return by_name(evidence, hints, hints.preset, "the preset names it");
  if (!side_file.preset.empty())
    return by_name(evidence, hints, side_file.preset, "its side file names it");
  const Ranking ranking(evidence, hints.task, side_file.preset_prefix);
  if (!side_file.preset_prefix.empty() && !ranking.empty())
    return {ranking.best().family, {Basis::stated, "its side file names it"}};
  require(side_file.preset_prefix.empty() || hints.task == Task::raw,
          "its side file calls it {}, but its outputs ({}) are not those of that family, or not "
          "for this task",
          side_file.preset_prefix, output_shapes(evidence));
  if (ranking.is_clear(knows_recipe ? Strength::layout : Strength::telling_shape)) {
    const auto& [family, fit] = ranking.best();
    const bool has_recipe = fit.strength > Strength::layout;
    if (has_recipe || hints.task != Task::raw)
      return {family,
              {fit.strength == Strength::known ? Basis::known : Basis::implied, fit.reason},
              has_recipe};
  }
  if (hints.task == Task::raw) return {nullptr, {Basis::unknown, "its family is not known"}, false};
  refuse(evidence, hints, ranking);
}

}  // namespace clnn
