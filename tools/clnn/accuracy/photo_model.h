#pragma once

#include "engine/models/loaded_model.h"
#include "gst/files/photo.h"
#include "tools/clnn/commands.h"

namespace clnn::tool {

// What the options and the side files say of the model.
ModelSettings settings_of(const Options& options);

// Runs a model on whole photos, as its element would. Throws Error.
class PhotoModel {
 public:
  PhotoModel(std::shared_ptr<Engine> engine, const ModelSettings& settings);

  const ModelDescription& description() const { return model_->description(); }
  const std::vector<std::string>& labels() const { return *model_->labels(); }

  // In the photo's stored pixels, even if the model is shown its mirror image.
  Results run(const gst::PhotoFrame& photo, std::optional<float> threshold, bool mirrored = false);

 private:
  std::shared_ptr<Engine> engine_;
  std::shared_ptr<const LoadedModel> model_;
};

}  // namespace clnn::tool
