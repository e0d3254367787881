#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "clnn/results.hpp"

namespace clnn {

// The values of a Python dict or list of strings, as exporters write class names into a model:
// {0: 'person', 1: "child's bike"}.
std::vector<std::string> parse_class_names(std::string_view text);

// The names of the data set that has so many classes: COCO (80, or its 91 category numbers, or 81
// with a background), PASCAL VOC (21, with a background). None for any other count.
std::vector<std::string> usual_names(int64_t class_count);
// The same for classes of pixels, where there is also Cityscapes (19).
std::vector<std::string> usual_pixel_names(int64_t class_count);

// COCO's 17 joints and their limbs, or a face's five landmarks. Empty for any other count.
std::shared_ptr<const Skeleton> usual_skeleton(int64_t keypoint_count);

}  // namespace clnn
