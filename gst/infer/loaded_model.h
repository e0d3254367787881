#pragma once

#include <map>

#include "engine/tasks/vision_model.h"
#include "gst/infer/class_choice.h"
#include "gst/infer/model_info.h"
#include "gst/support/element.h"

namespace clnn::gst {

// What an element's properties say about its model.
struct ModelSettings {
  ModelOptions options;
  std::vector<std::string> labels;
  std::string labels_file;  // If they are its lines.
  std::string classes;
  ModelInfo info;
};

// A shared model, as one element sees it. Immutable. Frames in flight keep theirs when the
// element goes on to another.
class LoadedModel {
 public:
  // Blocks while it is built. `picture` is as for VisionModel::open.
  LoadedModel(const std::shared_ptr<Engine>& engine, ModelSettings settings,
              std::optional<Size> picture);

  // Says on the bus what runs where, and how it is fed.
  void announce(const Element& element, const DeviceInfo& device) const;

  VisionModel& model() const { return *model_; }
  const ModelDescription& description() const { return model_->description(); }
  const ModelSettings& settings() const { return settings_; }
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
  std::string name_;
  std::shared_ptr<const std::vector<std::string>> labels_;
  ClassChoice classes_;
  size_t named_ = 0;  // How many of them are no numbers.
};

inline const char* name_of(Precision precision) {
  return precision == Precision::fp16 ? "fp16" : "fp32";
}

}  // namespace clnn::gst
