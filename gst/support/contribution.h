#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/models/vocabulary.h"

namespace clnn::gst {

// What an element does with results, as the elements after it need to know.
struct Contribution {
  enum class Objects { none, of_vocabulary, of_any_label };

  bool stamps = false;  // Every frame leaves with this element's Stamp.
  Objects objects = Objects::none;
  std::shared_ptr<const Vocabulary> vocabulary;  // Null until the model is built.
  bool tracks = false;
  bool delivers = false;  // It draws or publishes them, which may be all that they were for.
  std::vector<std::string> hidden_labels;  // It blurs these in the picture; "*" is all.
  bool hides_background = false;
};

}  // namespace clnn::gst
