#pragma once

#include "engine/models/box_table.h"
#include "engine/models/family.h"

namespace clnn {

// A family of detectors whose outputs a BoxLayout describes.
struct TableRow {
  std::string_view preset;
  Recipe recipe;
  float threshold = 0;
  float iou_threshold = 1;
  // The first that explains the outputs is taken. A side file's fields are put over each.
  std::function<std::vector<BoxLayout>(const Evidence&)> layouts;
  // How well such outputs tell this family from others.
  std::function<Fit(const Evidence&, const BoxTable&)> tells;
  const char* label = nullptr;  // Of its class, if it has only one.
};

Family table_family(const TableRow& row);

// Whether all the columns come from one layer, as a field does unless it is really two.
bool has_one_origin(Value columns);

}  // namespace clnn
