#pragma once

#include <string>
#include <string_view>
#include <vector>

// Class names as users give them. Both functions throw Error for text that is empty or not UTF-8.

namespace clnn {

// One name a line, with any line ending. A byte-order mark, spaces around a name and blank lines at
// the end are dropped; a blank line elsewhere keeps its place. A YAML or JSON file gives its names.
std::vector<std::string> read_labels_file(const std::string& path);

// `a,b,c`, `<a,b,c>` or a JSON array.
std::vector<std::string> parse_label_list(std::string_view list);

// The items of such a list, trimmed.
std::vector<std::string> split_list(std::string_view list);

std::string_view trimmed(std::string_view text);

}  // namespace clnn
