#include "engine/tasks/recognition.h"

#include <fmt/ranges.h>

#include "engine/base/error.h"

namespace clnn {
namespace {

std::vector<const Family*> families(std::optional<Task> task) {
  std::vector<const Family*> all;
  for (const auto table :
       {yolo_families(), grid_families(), query_families(), ssd_families(), pose_families(),
        text_families(), vector_families(), semantic_families()}) {
    for (const Family& family : table) {
      if (!task || task == Task::raw || task == family.task) all.push_back(&family);
    }
  }
  return all;
}

std::string output_shapes(const Evidence& evidence) {
  std::vector<std::string> shapes;
  shapes.reserve(evidence.outputs.size());
  for (const Value& output : evidence.outputs) shapes.push_back(to_string(output.shape()));
  return fmt::format("{}", fmt::join(shapes, ", "));
}

// The families that fit best.
struct Ranking {
  Ranking(const Evidence& evidence, std::optional<Task> task, const std::string& prefix = {}) {
    for (const Family* family : families(task)) {
      const auto fit = family->preset.starts_with(prefix) ? family->fit(evidence) : std::nullopt;
      if (!fit || fit->strength < best.strength) continue;
      if (first == nullptr || fit->strength > best.strength) {
        presets.clear();
        first = family;
        best = *fit;
      }
      presets.push_back(family->preset);
    }
  }

  bool has_evidence() const { return best.strength > Fit::Strength::possible; }
  bool is_clear() const { return presets.size() == 1 && has_evidence(); }

  const Family* first = nullptr;
  Fit best;
  std::vector<std::string_view> presets;
};

Recognised by_name(const Evidence& evidence, const ModelHints& hints) {
  const Family& family = family_named(hints.preset);
  if (hints.task == Task::raw) return {&family, "the preset names it"};
  require(hints.task.value_or(family.task) == family.task, "the preset {} is one for {}",
          hints.preset, element_for(family.task));
  require(family.fit(evidence).has_value(),
          "its outputs ({}) do not fit the preset {}; leave the preset out, or name another",
          output_shapes(evidence), hints.preset);
  return {&family, "the preset names it"};
}

}  // namespace

std::vector<std::string> preset_names(std::optional<Task> task) {
  std::vector<std::string> names;
  for (const Family* family : families(task)) names.emplace_back(family->preset);
  return names;
}

const Family& family_named(const std::string& preset) {
  for (const Family* family : families({})) {
    if (family->preset == preset) return *family;
  }
  fail("there is no preset \"{}\"; the presets are {}", preset, fmt::join(preset_names(), ", "));
}

Recognised recognise(const Evidence& evidence, const ModelHints& hints) {
  if (!hints.preset.empty()) return by_name(evidence, hints);
  const std::string& prefix = hints.side_file.preset_prefix;
  const Ranking ranking(evidence, hints.task, prefix);
  if (!prefix.empty() && ranking.first != nullptr) return {ranking.first, "its side file names it"};
  if (ranking.is_clear()) return {ranking.first, ranking.best.reason};
  if (hints.task == Task::raw) return {nullptr, "its family is not known, so check the recipe"};

  const std::string shapes = output_shapes(evidence);
  require(prefix.empty(),
          "its side file calls it {}, but its outputs ({}) are not those of that family, or not "
          "for this task",
          prefix, shapes);
  if (const Ranking any(evidence, {}); !ranking.has_evidence() && any.is_clear()) {
    fail("its outputs ({}) are those of the family {}, as {}; give it to {}{}", shapes,
         any.first->preset, any.best.reason, element_for(any.first->task),
         ranking.first == nullptr
             ? ""
             : fmt::format(", or set the preset to one of: {}", fmt::join(ranking.presets, ", ")));
  }
  require(ranking.first != nullptr,
          "its outputs ({}) are not those of a supported family ({}); {} gives any model's outputs "
          "as they are",
          shapes, fmt::join(preset_names(hints.task), ", "), element_for(Task::raw));
  fail("its outputs ({}) do not tell its family; set the preset to one of those that fit: {}",
       shapes, fmt::join(ranking.presets, ", "));
}

}  // namespace clnn
