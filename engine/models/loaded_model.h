#pragma once

#include <map>

#include "engine/models/class_choice.h"
#include "engine/models/model_info.h"
#include "engine/models/vision_model.h"

namespace clnn {

// What a user says about a model.
struct ModelSettings {
  ModelOptions options;
  std::vector<std::string> labels;
  std::string labels_file;  // If they are its lines.
  std::string classes;
  ModelInfo info;
  std::vector<std::string> prompts;
  std::filesystem::path text_model;
};

// The names of a model's classes, which may be fewer than those. Throws Error if the user's labels
// or prompts do not suit it.
std::vector<std::string> named_classes(const ModelSettings& settings,
                                       const ModelDescription& model);
// One for each class. A class with no name has its number.
std::vector<std::string> all_classes(std::vector<std::string> named, const ModelDescription& model);

// A shared model, with one user's labels. Immutable. Frames in flight keep theirs when an element
// goes on to another.
class LoadedModel {
 public:
  // Blocks while it is built. `picture` is as for VisionModel::open.
  LoadedModel(const std::shared_ptr<Engine>& engine, ModelSettings settings,
              std::optional<Size> picture);

  VisionModel& model() const { return *model_; }
  const ModelDescription& description() const { return model_->description(); }
  const ModelSettings& settings() const { return settings_; }
  // The family's thresholds, and the prompts.
  Selection default_selection() const;
  // How many elements share it now.
  int users() const { return static_cast<int>(model_.use_count()); }
  // The file's name, without its extension.
  const std::string& name() const { return name_; }
  // One for each class. A class with no name has its number.
  const std::shared_ptr<const std::vector<std::string>>& labels() const { return labels_; }
  const ClassChoice& classes() const { return classes_; }
  std::string label(int class_index) const;
  // `number` counts from `first` in the list of labels.
  std::string label(int first, int number) const;

 private:
  ModelSettings settings_;
  std::shared_ptr<VisionModel> model_;
  std::shared_ptr<TextEncoder> text_encoder_;  // Held, so that the next words find it built.
  std::shared_ptr<const Prompts> prompts_;
  std::string name_;
  std::shared_ptr<const std::vector<std::string>> labels_;
  ClassChoice classes_;
  size_t named_ = 0;  // How many of them are no numbers.
};

inline const char* name_of(Precision precision) {
  return precision == Precision::fp16 ? "fp16" : "fp32";
}

}  // namespace clnn
