#pragma once

#include <map>

#include "engine/models/box_layout.h"
#include "engine/models/evidence.h"

// Finds a layout's fields in a model's outputs, whatever their order and that of their axes.

namespace clnn {

// The grid of one stride.
struct Level {
  int stride = 1;
  Size cells;
  std::vector<BoxLayout::Anchor> anchors;

  int64_t rows() const { return int64_t{cells.width} * cells.height * std::ssize(anchors); }
};

struct BoxTable {
  BoxLayout layout;
  std::vector<Level> levels;
  // Each is [rows, its columns]. Rows go by level, then y, x and anchor. A centre and a size have
  // been joined to a box.
  std::map<BoxLayout::Field, Value> columns;
  bool by_level = false;  // Whether each level has outputs of its own.

  Value operator[](BoxLayout::Field field) const { return columns.at(field); }
  int64_t class_count() const;
};

// Nothing unless the layout explains every output.
std::optional<BoxTable> tabulate(const Evidence& evidence, const BoxLayout& layout);

}  // namespace clnn
