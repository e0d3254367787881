#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clnn {

// The values of a Python dict or list of strings, as exporters write class names into a model:
// {0: 'person', 1: "child's bike"}.
std::vector<std::string> parse_class_names(std::string_view text);

// COCO's names for 80 classes, or for its 91 category numbers; none for any other count.
std::vector<std::string> coco_names(int class_count);

}  // namespace clnn
