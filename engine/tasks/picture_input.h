#pragma once

#include "engine/onnx/import.h"
#include "engine/vision/recipe.h"

namespace clnn {

// The input of a model that takes the picture.
class PictureInput {
 public:
  // Throws Error unless there is one, and every other input is one whose meaning is known.
  explicit PictureInput(const OnnxModel& model);

  bool channels_last() const { return channels_last_; }
  bool is_grey() const { return channels_ == 1; }
  DataType type() const { return port_->type; }

  const std::string& name() const { return port_->name; }
  std::optional<Size> declared_size() const;

  // For each side the user's, else the file's, else `otherwise`.
  Size size(const RecipeOverrides& overrides, Size otherwise) const;

  // For import_onnx. The other inputs become constants that say that the picture is of this size.
  InputBindings bind(Size size) const;

 private:
  const OnnxModel& model_;
  const OnnxPort* port_ = nullptr;
  bool channels_last_ = false;
  int64_t channels_ = 3;
};

}  // namespace clnn
