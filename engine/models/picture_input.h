#pragma once

#include "clnn/frame.hpp"
#include "engine/models/input_roles.h"
#include "engine/onnx/model.h"

namespace clnn {

// The input of a model that takes the picture.
class PictureInput {
 public:
  // Throws Error unless there is one, and every other input is one whose meaning is known or
  // stated.
  explicit PictureInput(const OnnxModel& model, const InputRoles& stated = {});

  bool channels_last() const { return channels_last_; }
  bool is_grey() const { return channels_ == 1; }
  DataType type() const { return port_->type; }

  const std::string& name() const { return port_->name; }
  std::optional<Size> declared_size() const;
  bool has_fixed_batch() const { return port_->shape[0] > 1; }
  const std::vector<StateLink>& states() const { return states_; }

  // For each side the user's, else the file's, else `otherwise`.
  Size size(const RecipeOverrides& overrides, Size otherwise) const;

  // For import_onnx. States get the shapes that they have at this size, and the other inputs become
  // constants.
  InputBindings bind(Size size) const;

 private:
  void bind_states(InputBindings& bindings, Size size) const;

  const OnnxModel& model_;
  InputRoles roles_;
  std::vector<StateLink> states_;
  const OnnxPort* port_ = nullptr;
  bool channels_last_ = false;
  int64_t channels_ = 3;
};

}  // namespace clnn
