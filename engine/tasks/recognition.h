#pragma once

#include "engine/tasks/family.h"

namespace clnn {

struct Recognised {
  const Family* family = nullptr;  // Null only for Task::raw.
  std::string reason;
};

// Throws Error, with the presets that fit, where the file is ambiguous or not one for the task.
Recognised recognise(const Evidence& evidence, const ModelHints& hints);

// Throws Error, with the presets that there are.
const Family& family_named(const std::string& preset);

}  // namespace clnn
