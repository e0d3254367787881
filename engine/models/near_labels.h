#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/models/vocabulary.h"

// Refuses a label that can match nothing, and says which ones the user may have meant.

namespace clnn {

struct KnownLabels {
  std::vector<std::shared_ptr<const Vocabulary>> vocabularies;
  std::vector<std::string> seen;  // On the frame.
  // If there may be others, only a label that differs from a known one in case or number is
  // refused.
  bool is_complete = true;
};

// Those of `all` that the user may have meant by `label`, the nearest first.
std::vector<std::string> near_names(const std::string& label, const std::vector<std::string>& all);

// `setting` names the place where the user wrote them. With no labels, any object will do.
void require_known(std::string_view setting, std::span<const std::string> labels,
                   const KnownLabels& known);

}  // namespace clnn
