#include "engine/models/loaded_model.h"

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/models/label_forms.h"

namespace clnn {
namespace {

// Dictionaries leave out CTC's blank and the model's own last space, and a space on their last line
// cannot be told from a blank line.
constexpr int kUnlistedCharacters = 3;

std::vector<std::string> alphabet_from(std::vector<std::string> listed, int class_count,
                                       int blank) {
  if (std::ssize(listed) != class_count)
    listed.insert(listed.begin() + std::min<ptrdiff_t>(blank, std::ssize(listed)), " ");
  if (std::ssize(listed) > class_count - kUnlistedCharacters) listed.resize(class_count);
  std::ranges::replace(listed, std::string(), std::string(" "));
  return listed;
}

std::string name_of_model(const std::filesystem::path& path) {
  std::error_code absent;
  const bool is_folder = std::filesystem::is_directory(path, absent);
  return valid_text(
      (is_folder ? std::filesystem::canonical(path).filename() : path.stem()).c_str());
}

// One line too few or too many would give every class after it its neighbour's name.
std::vector<std::string> fitted_labels(const ModelSettings& settings,
                                       const ModelDescription& model) {
  const std::optional<size_t> count = model.class_count > 0 && !model.class_count_is_assumed
                                          ? std::optional<size_t>(model.class_count)
                                          : std::nullopt;
  const std::string source = settings.labels_file.empty() ? "labels" : settings.labels_file;
  std::vector<std::string> labels = settings.labels;
  if (model.blank) {
    labels = alphabet_from(std::move(labels), model.class_count, *model.blank);
  } else if (!settings.labels_file.empty()) {
    labels = with_context("Cannot use the labels file " + source,
                          [&] { return names_in_lines(std::move(labels), count); });
  }
  if (model.has_background && labels.size() + 1 == count)
    labels.insert(labels.begin(), "background");
  const bool is_too_long = model.blank && settings.labels.size() > labels.size();
  require(!count || (labels.size() == count && !is_too_long),
          "{} has {} names, but the model {} has {} classes. Give one for each class, in the "
          "model's order{}.",
          source, model.blank ? settings.labels.size() : labels.size(),
          settings.options.model.string(), model.class_count,
          labels.size() + 1 == count ? "; its first class may be the background" : "");
  return labels;
}

}  // namespace

LoadedModel::LoadedModel(const std::shared_ptr<Engine>& engine, ModelSettings settings,
                         std::optional<Size> picture)
    : settings_(std::move(settings)),
      model_(VisionModel::open(engine, settings_.options, picture)),
      name_(name_of_model(settings_.options.model)) {
  const ModelDescription& model = description();
  std::vector<std::string> labels =
      settings_.labels.empty() ? model.labels : fitted_labels(settings_, model);
  if (model.blank) {
    require(!labels.empty(),
            "The model {} reads text, but does not say what its {} characters are. Set labels-file "
            "to its dictionary.",
            settings_.options.model.string(), model.class_count);
  }
  named_ = labels.size();
  // A map of class numbers may not say how many there are.
  const size_t count =
      model.task == Task::segment && model.class_count == 0 ? 256 : model.class_count;
  labels.resize(std::max(named_, count));
  for (size_t i = 0; i < labels.size(); ++i) {
    labels[i] = labels[i].empty() ? fmt::format("{}", i) : valid_text(labels[i].c_str());
  }
  if (model.task == Task::detect) classes_ = {settings_.classes, name_, labels};
  labels_ = std::make_shared<const std::vector<std::string>>(std::move(labels));
}

std::string LoadedModel::label(int class_index) const { return label(0, class_index); }

std::string LoadedModel::label(int first, int number) const {
  const int64_t index = int64_t{first} + number;
  return index >= 0 && std::cmp_less(index, named_) ? (*labels_)[index] : fmt::format("{}", number);
}

}  // namespace clnn
