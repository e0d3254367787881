#pragma once

#include <list>

#include "engine/models/loaded_model.h"
#include "gst/site/site.h"

namespace clnn::tool {

// Finds what the elements would refuse at their first frame, with no device: a model of the wrong
// kind, a label that it lacks, a prompt that is too long. It remembers the models that it has read.
class ModelCheck {
 public:
  // Throws Error, with the line in the site's file.
  void check(const gst::Site& site, const gst::CameraSetup& camera);

 private:
  struct Known {
    ModelOptions options;
    std::filesystem::file_time_type written;
    ModelDescription description;
  };

  const ModelDescription& describe(const ModelOptions& options);
  const Tokenizer& tokenizer(const PromptedModel& files);
  void check_model(const gst::Stage& stage,
                   std::vector<std::shared_ptr<const Vocabulary>>& vocabularies,
                   const char*& subject);

  std::list<Known> models_;
  std::list<std::pair<PromptedModel, Tokenizer>> tokenizers_;
};

}  // namespace clnn::tool
