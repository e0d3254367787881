#include "engine/models/class_names.h"

#include <algorithm>
#include <nlohmann/json.hpp>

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

// The classes of PASCAL VOC (Everingham et al.), and of Cityscapes (Cordts et al.).
constexpr std::string_view kVocNames[] = {
    "background", "aeroplane", "bicycle",     "bird",  "boat",        "bottle", "bus",
    "car",        "cat",       "chair",       "cow",   "diningtable", "dog",    "horse",
    "motorbike",  "person",    "pottedplant", "sheep", "sofa",        "train",  "tvmonitor"};
constexpr std::string_view kCityscapesNames[] = {
    "road",         "sidewalk",   "building", "wall",       "fence",  "pole",  "traffic light",
    "traffic sign", "vegetation", "terrain",  "sky",        "person", "rider", "car",
    "truck",        "bus",        "train",    "motorcycle", "bicycle"};

// Python and JSON spell some letters as \xa0 or \u200c. Text that is neither stays as it is.
std::string unescaped(std::string_view spelled) {
  std::string json = "\"";
  for (size_t at = 0; at < spelled.size(); ++at) {
    const std::string_view rest = spelled.substr(at);
    if (rest.starts_with("\\x")) {
      json += "\\u00";
    } else if (rest.starts_with("\\'")) {
      json += '\'';
    } else {
      json += rest[0] == '"' ? "\\\"" : rest.substr(0, rest[0] == '\\' ? 2 : 1);
    }
    if (rest[0] == '\\') ++at;
  }
  const auto text = nlohmann::json::parse(json + '"', nullptr, /*allow_exceptions=*/false);
  return text.is_string() ? text.get<std::string>() : std::string(spelled);
}

}  // namespace

std::vector<std::string> parse_class_names(std::string_view text) {
  std::vector<std::string> names;
  for (size_t at = text.find_first_of("'\""); at < text.size();
       at = text.find_first_of("'\"", at)) {
    const char quote = text[at];
    const size_t first = ++at;
    while (at < text.size() && text[at] != quote) at += text[at] == '\\' ? 2 : 1;
    std::string name = unescaped(text.substr(first, at - first));
    at = text.find_first_not_of(' ', at + 1);
    const bool is_key = at < text.size() && text[at] == ':';
    if (!is_key) names.push_back(std::move(name));
  }
  return names;
}

std::vector<std::string> usual_names(int64_t class_count) {
  if (class_count == std::ssize(kVocNames)) return {std::begin(kVocNames), std::end(kVocNames)};
  std::vector<std::string> names;
  if (class_count == std::ssize(kCocoNames) + 1) names.emplace_back("background");
  for (const auto& name : kCocoNames) names.emplace_back(name);
  if (class_count == std::ssize(names)) return names;
  for (const int gap : kCocoGaps) names.insert(names.begin() + gap, std::to_string(gap));
  return class_count == std::ssize(names) ? names : std::vector<std::string>();
}

std::vector<std::string> usual_pixel_names(int64_t class_count) {
  if (class_count == 2) return {"background", "foreground"};
  if (class_count != std::ssize(kCityscapesNames)) return usual_names(class_count);
  return {std::begin(kCityscapesNames), std::end(kCityscapesNames)};
}

std::shared_ptr<const Skeleton> usual_skeleton(int64_t keypoint_count) {
  Skeleton skeleton;
  if (keypoint_count == 5) {
    skeleton.names = {"right_eye", "left_eye", "nose", "right_mouth_corner", "left_mouth_corner"};
  } else if (keypoint_count == 17) {
    skeleton.names = {"nose"};
    for (const std::string joint :
         {"eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle"}) {
      skeleton.names.push_back("left_" + joint);
      skeleton.names.push_back("right_" + joint);
    }
    skeleton.edges = {{0, 1},  {0, 2},  {1, 3},  {2, 4},   {5, 6},   {5, 7},   {7, 9},   {6, 8},
                      {8, 10}, {5, 11}, {6, 12}, {11, 12}, {11, 13}, {13, 15}, {12, 14}, {14, 16}};
  }
  return std::make_shared<const Skeleton>(std::move(skeleton));
}

}  // namespace clnn
