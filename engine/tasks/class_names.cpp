#include "engine/tasks/class_names.h"

#include <algorithm>

namespace clnn {
namespace {

// The categories of the COCO data set (Lin et al.).
constexpr std::string_view kCocoNames[] = {"person",        "bicycle",      "car",
                                           "motorcycle",    "airplane",     "bus",
                                           "train",         "truck",        "boat",
                                           "traffic light", "fire hydrant", "stop sign",
                                           "parking meter", "bench",        "bird",
                                           "cat",           "dog",          "horse",
                                           "sheep",         "cow",          "elephant",
                                           "bear",          "zebra",        "giraffe",
                                           "backpack",      "umbrella",     "handbag",
                                           "tie",           "suitcase",     "frisbee",
                                           "skis",          "snowboard",    "sports ball",
                                           "kite",          "baseball bat", "baseball glove",
                                           "skateboard",    "surfboard",    "tennis racket",
                                           "bottle",        "wine glass",   "cup",
                                           "fork",          "knife",        "spoon",
                                           "bowl",          "banana",       "apple",
                                           "sandwich",      "orange",       "broccoli",
                                           "carrot",        "hot dog",      "pizza",
                                           "donut",         "cake",         "chair",
                                           "couch",         "potted plant", "bed",
                                           "dining table",  "toilet",       "tv",
                                           "laptop",        "mouse",        "remote",
                                           "keyboard",      "cell phone",   "microwave",
                                           "oven",          "toaster",      "sink",
                                           "refrigerator",  "book",         "clock",
                                           "vase",          "scissors",     "teddy bear",
                                           "hair drier",    "toothbrush"};

// Category numbers that the data set does not use.
constexpr int kCocoGaps[] = {0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83};

}  // namespace

std::vector<std::string> parse_class_names(std::string_view text) {
  std::vector<std::string> names;
  for (size_t at = text.find_first_of("'\""); at < text.size();
       at = text.find_first_of("'\"", at)) {
    const char quote = text[at];
    std::string name;
    for (++at; at < text.size() && text[at] != quote; ++at) {
      const bool escaped = text[at] == '\\' && at + 1 < text.size() &&
                           std::string_view("\\'\"").find(text[at + 1]) != std::string_view::npos;
      name += text[escaped ? ++at : at];
    }
    at = text.find_first_not_of(' ', at + 1);
    const bool is_key = at < text.size() && text[at] == ':';
    if (!is_key) names.push_back(std::move(name));
  }
  return names;
}

std::vector<std::string> coco_names(int class_count) {
  std::vector<std::string> names(std::begin(kCocoNames), std::end(kCocoNames));
  if (class_count == std::ssize(names)) return names;
  for (const int gap : kCocoGaps) names.insert(names.begin() + gap, std::to_string(gap));
  return class_count == std::ssize(names) ? names : std::vector<std::string>();
}

}  // namespace clnn
