#pragma once

#include <filesystem>

namespace clnn {

// Throws Error, which says what the file is and what to do, if it is empty or starts as a
// download's placeholder does. Any other bytes may be weights.
void refuse_placeholder(const std::filesystem::path& path);

// The same, also for text and for the model formats of other runtimes.
void refuse_foreign_model(const std::filesystem::path& path);

}  // namespace clnn
