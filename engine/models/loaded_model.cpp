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

void check_prompts(const ModelSettings& settings, const ModelDescription& model) {
  const std::string path = settings.options.model.string();
  const auto count = std::ssize(settings.prompts);
  require(model.max_prompts > 0,
          "The model {} takes no prompts. OWL-ViT, YOLO-World, CLIP and SigLIP do; for an image "
          "tower alone, set preset to clip or siglip. To keep some of a detector's classes, set "
          "classes.",
          path);
  require(settings.labels.empty(), "The prompts are the labels of {}. Leave labels out.", path);
  require(count > 0 || model.task != Task::detect,
          R"(The model {} finds what it is told to. Set prompts, such as "red backpack,dog".)",
          path);
  require(count <= model.max_prompts, "There are {} prompts, and the model {} takes {}.", count,
          path, model.max_prompts);
  require(count != 1 || !model.ranks_prompts,
          R"(The model {} only ranks prompts, so a single one would always score 1. Add what else )"
          R"(may be in the picture, such as "something else".)",
          path);
}

}  // namespace

std::vector<std::string> named_classes(const ModelSettings& settings,
                                       const ModelDescription& model) {
  if (model.max_prompts > 0 || !settings.prompts.empty()) {
    check_prompts(settings, model);
    return settings.prompts;
  }
  std::vector<std::string> labels =
      settings.labels.empty() ? model.labels : fitted_labels(settings, model);
  require(!model.blank || !labels.empty(),
          "The model {} reads text, but does not say what its {} characters are. Set labels-file "
          "to its dictionary.",
          settings.options.model.string(), model.class_count);
  return labels;
}

std::vector<std::string> all_classes(std::vector<std::string> named,
                                     const ModelDescription& model) {
  // A map of class numbers may not say how many there are.
  const size_t count =
      model.task == Task::segment && model.class_count == 0 ? 256 : model.class_count;
  named.resize(std::max(named.size(), count));
  for (size_t i = 0; i < named.size(); ++i)
    named[i] = named[i].empty() ? fmt::format("{}", i) : valid_text(named[i].c_str());
  return named;
}

LoadedModel::LoadedModel(const std::shared_ptr<Engine>& engine, ModelSettings settings,
                         std::optional<Size> picture)
    : settings_(std::move(settings)),
      model_(VisionModel::open(engine, settings_.options, picture)),
      name_(name_of_model(settings_.options.model)) {
  const ModelDescription& model = description();
  std::vector<std::string> named = named_classes(settings_, model);
  named_ = named.size();
  labels_ = std::make_shared<const std::vector<std::string>>(all_classes(std::move(named), model));
  if (model.task == Task::detect) classes_ = {settings_.classes, name_, *labels_};
  if (settings_.prompts.empty()) return;
  text_encoder_ = TextEncoder::open(engine, {settings_.options.model, settings_.text_model});
  prompts_ = text_encoder_->embed(settings_.prompts);
  require(
      std::ssize(prompts_->embeddings[0]) == model.embedding_length,
      "The text tower gives embeddings of length {}, but {} takes {}. Set text-model to its own.",
      prompts_->embeddings[0].size(), settings_.options.model.string(), model.embedding_length);
}

Selection LoadedModel::default_selection() const {
  Selection selection = model_->default_selection();
  selection.prompts = prompts_;
  return selection;
}

std::string LoadedModel::label(int class_index) const { return label(0, class_index); }

std::string LoadedModel::label(int first, int number) const {
  const int64_t index = int64_t{first} + number;
  return index >= 0 && std::cmp_less(index, named_) ? (*labels_)[index] : fmt::format("{}", number);
}

}  // namespace clnn
