#pragma once

#include <string>
#include <vector>

namespace clnn {

// The labels that a detector can give its objects.
struct Vocabulary {
  std::string model;
  std::vector<std::string> given;
  std::vector<std::string> left_out;  // The model has these too, but the user has turned them off.
};

}  // namespace clnn
