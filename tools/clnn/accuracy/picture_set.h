#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/clnn/accuracy/coco_metric.h"

// The user's pictures, and what is true of them. The functions throw Error.

namespace clnn::tool {

struct PictureSet {
  struct Picture {
    std::filesystem::path file;
    int64_t id = 0;
    Size stated_size;                // That its boxes are for, if it is stated.
    std::optional<int> class_index;  // From its folder.
  };
  struct Class {
    std::string name;
    int64_t id = 0;
  };

  std::vector<Picture> pictures;
  std::vector<Class> classes;  // None if the pictures have no labels.
  std::vector<CocoBox> boxes;  // By the places of picture and class above.
  bool has_boxes = false;
};

// COCO's format for instances. The pictures are in the order of their ids.
PictureSet parse_coco(std::string_view text, const std::filesystem::path& folder);
PictureSet read_coco(const std::filesystem::path& file, const std::filesystem::path& folder);

// A folder with a folder of photos for each class, in the order of their names.
PictureSet read_class_folders(const std::filesystem::path& folder);

// Photos, and folders of them.
PictureSet read_unlabelled(std::span<const std::filesystem::path> named);

// For each of a model's labels, its class in the set. They are matched by name or, where the names
// do not tell and the counts agree, by their order.
std::vector<std::optional<int>> match_classes(const std::vector<std::string>& labels,
                                              const PictureSet& set);

}  // namespace clnn::tool
