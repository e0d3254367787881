#pragma once

#include <optional>

#include "clnn/model_description.hpp"
#include "engine/onnx/model.h"

// Cuts a model that takes a picture and words into its image tower and its text tower. They meet in
// one product of their embeddings.

namespace clnn {

// The metadata of an image tower whose logit is scale x (its output . the text tower's) + bias.
constexpr const char* kLogitScale = "clnn.logit_scale";
constexpr const char* kLogitBias = "clnn.logit_bias";
// The metadata of a text tower whose output the file multiplied with the picture's, as it is.
constexpr const char* kIsOperand = "clnn.is_operand";

// Null if the model takes no tokens.
const OnnxPort* token_input(const OnnxModel& model);
bool has_both_towers(const OnnxModel& model);
// Whether it has both, or takes the text tower's embeddings. `stated` names inputs that are
// neither.
bool takes_words(const OnnxModel& model, const InputRoles& stated = {});

// For a model that takes_words(). A detector gets the input kPromptsInput, and any other model ends
// in its embedding. `picture` is the size of the input, if anything states it.
OnnxModel image_tower(OnnxModel model, std::optional<Size> picture);
// For a model that has both. Its one output has a row for each prompt.
OnnxModel text_tower(OnnxModel model, std::optional<Size> picture);

}  // namespace clnn
