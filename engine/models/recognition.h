#pragma once

#include "engine/models/family.h"

namespace clnn {

struct Recognised {
  const Family* family = nullptr;  // Null only for Task::raw.
  Grounds grounds;
  bool with_recipe = true;  // Whether the grounds cover the family's pre-processing too.
};

// `knows_recipe` says that the user or the graph settles the pre-processing. Throws Error, with
// what to set, where anything would have to be guessed.
Recognised recognise(const Evidence& evidence, const ModelHints& hints, bool knows_recipe);

// Those that the graph's structure allows, the likeliest first.
std::vector<const Family*> fitting_families(const Evidence& evidence, std::optional<Task> task);

// Throws Error, with the presets that there are.
const Family& family_named(std::string_view preset);

// For a family that stands for no pre-processing, when nothing else tells it.
[[noreturn]] void require_recipe(const Family& family);

}  // namespace clnn
