#pragma once

#include "clnn/prompts.hpp"

// Where the parts of a model that takes words are. Both throw Error with what is missing.

namespace clnn {

// The ONNX file that should hold the text tower.
std::filesystem::path text_tower_file(const PromptedModel& files);
std::filesystem::path tokenizer_folder(const PromptedModel& files);

}  // namespace clnn
