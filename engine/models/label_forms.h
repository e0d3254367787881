#pragma once

#include <optional>
#include <string>
#include <vector>

// The forms in which training tools leave their class names. Both functions throw Error.

namespace clnn {

// From YAML or JSON: a list, or a map between numbers and names, alone or under `names` or
// `id2label`.
std::vector<std::string> names_in_document(const std::string& text);

// The names in the lines of a file, without its comments, bullets or numbers, and without a first
// "background" that the model has no class for. A class that the numbers leave out gets no name.
std::vector<std::string> names_in_lines(std::vector<std::string> lines,
                                        std::optional<size_t> class_count);

}  // namespace clnn
