#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/models/vocabulary.h"

// The classes that a detector is to keep.

namespace clnn {

class ClassChoice {
 public:
  // Keeps all.
  ClassChoice() = default;
  // A list whose items are `LABEL` or `LABEL:THRESHOLD`, or a JSON object of thresholds. `labels`
  // has one for each class of the model. Throws Error for a label that is not among them.
  ClassChoice(const std::string& list, const std::string& model,
              const std::vector<std::string>& labels);

  // The lowest score to keep for each class, as in Selection. `usual` is for those that have none.
  std::vector<float> thresholds(float usual) const;
  const std::shared_ptr<const Vocabulary>& vocabulary() const { return vocabulary_; }

 private:
  std::vector<std::optional<float>> thresholds_;
  std::shared_ptr<const Vocabulary> vocabulary_;
};

}  // namespace clnn
