#include "engine/models/box_table.h"

#include <algorithm>
#include <numeric>
#include <span>

namespace clnn {
namespace {

using Field = BoxLayout::Field;

// Padding decides whether a stride that does not divide the input gets a last cell.
std::vector<Level> levels_of(const BoxLayout& layout, Size input, bool rounds_up) {
  std::vector<Level> levels;
  for (size_t i = 0; i < layout.strides.size(); ++i) {
    const int stride = layout.strides[i];
    const int extra = rounds_up ? stride - 1 : 0;
    const auto side = static_cast<float>(stride);
    levels.push_back({stride,
                      {(input.width + extra) / stride, (input.height + extra) / stride},
                      layout.anchors.empty() ? std::vector{BoxLayout::Anchor{side, side}}
                                             : layout.anchors.at(i)});
  }
  return levels;
}

// A matrix with so many rows or columns, and perhaps a batch axis, as [rows, columns].
std::optional<Value> as_matrix(Value output, int64_t rows) {
  const Shape& shape = output.shape();
  if (rows == 0 || output.size() % rows != 0) return {};
  const int64_t columns = output.size() / rows;
  Shape kept;
  std::ranges::copy_if(shape, std::back_inserter(kept), [](int64_t extent) { return extent != 1; });
  if (kept.size() > 2 || (kept.size() == 2 && kept[0] != rows && kept[1] != rows)) return {};
  if (kept.size() < 2 && columns != 1 && rows != 1) return {};
  if (kept.size() < 2 || kept[0] == rows) return reshape(output, {rows, columns});
  return transpose(reshape(output, {columns, rows}), {1, 0});
}

Value by_cell(Value rows, const Level& level) {
  const int64_t anchors = std::ssize(level.anchors);
  return reshape(
      transpose(reshape(rows, {anchors, level.rows() / anchors, rows.extent(1)}), {1, 0, 2}),
      rows.shape());
}

std::optional<Value> rows_of_level(Value output, const Level& level, const BoxLayout& layout,
                                   bool channels_last) {
  if (level.rows() == 0 || output.size() % level.rows() != 0) return {};
  const int64_t anchors = std::ssize(level.anchors);
  const int64_t columns = output.size() / level.rows();
  const int64_t height = level.cells.height;
  const int64_t width = level.cells.width;
  const Shape rows{level.rows(), columns};
  const auto is = [&](Shape shape) {
    if (output.shape() == shape) return true;
    shape.insert(shape.begin(), 1);
    return output.shape() == shape;
  };
  const bool is_last = is({height, width, anchors * columns});
  if (is({anchors * columns, height, width}) && !(is_last && channels_last))
    return reshape(transpose(reshape(output, {anchors * columns, height * width}), {1, 0}), rows);
  if (is({anchors, height, width, columns}) || is({anchors, height * width, columns}))
    return by_cell(reshape(output, rows), level);
  if (is_last || is({height, width, anchors, columns})) return reshape(output, rows);
  if (output.rank() > 3) return {};
  const std::optional<Value> matrix = as_matrix(output, level.rows());
  return matrix && layout.anchors_first ? by_cell(*matrix, level) : matrix;
}

// Outputs that hold all levels.
std::vector<Value> whole_parts(const Evidence& evidence, const BoxTable& table) {
  int64_t rows = 0;
  for (const Level& level : table.levels) rows += level.rows();
  // With no grid, there are more candidates than anything else.
  if (table.levels.empty()) {
    const Shape& first = evidence.outputs[0].shape();
    rows = first.empty() ? 0 : std::ranges::max(first);
  }
  std::vector<Value> parts;
  for (const Value& output : evidence.outputs) {
    std::optional<Value> matrix = as_matrix(output, rows);
    if (!matrix) return {};
    if (table.layout.anchors_first && !table.levels.empty()) {
      std::vector<Value> levels;
      int64_t first = 0;
      for (const Level& level : table.levels) {
        levels.push_back(by_cell(slice(*matrix, 0, first, level.rows()), level));
        first += level.rows();
      }
      matrix = concat(levels, 0);
    }
    parts.push_back(*matrix);
  }
  return parts;
}

// Each level has outputs of the same widths. Those of one width keep their order.
std::vector<Value> parts_by_level(const Evidence& evidence, const BoxTable& table) {
  if (table.levels.empty() || evidence.outputs.size() % table.levels.size() != 0) return {};
  const size_t each = evidence.outputs.size() / table.levels.size();
  std::vector<std::vector<Value>> found(table.levels.size());
  for (const Value& output : evidence.outputs) {
    // A coarse level's rows may also divide a fine one's output, so the finest chooses first.
    std::optional<Value> rows;
    for (size_t level = 0; level < found.size() && !rows; ++level) {
      if (found[level].size() == each) continue;
      rows = rows_of_level(output, table.levels[level], table.layout, evidence.channels_last);
      if (rows) found[level].push_back(*rows);
    }
    if (!rows) return {};
  }
  std::vector<Value> parts;
  for (const Value& first : found[0]) {
    std::vector levels{first};
    for (std::vector<Value>& level : std::span(found).subspan(1)) {
      const auto same =
          std::ranges::find(level, first.extent(1), [](Value v) { return v.extent(1); });
      if (same == level.end()) return {};
      levels.push_back(*same);
      level.erase(same);
    }
    parts.push_back(concat(levels, 0));
  }
  return parts;
}

// 0 for the scores.
int64_t fixed_width(Field field, const BoxLayout& layout) {
  switch (field) {
    case Field::box: return int64_t{4} * layout.bins;
    case Field::centre:
    case Field::size: return 2;
    case Field::keypoints: return int64_t{layout.keypoints} * layout.keypoint_values;
    case Field::objectness:
    case Field::unused: return 1;
    case Field::scores: break;
  }
  return 0;
}

// Whether a box has been taken for scores, or the reverse.
bool is_plausible(Field field, Value columns, const BoxLayout& layout) {
  const Origin origin = origin_of(columns);
  if (field == Field::scores || field == Field::objectness || field == Field::unused)
    return !origin.softmax || layout.scores == BoxLayout::Scores::softmax;
  const bool is_decoded =
      layout.box == BoxLayout::Box::corners || layout.box == BoxLayout::Box::centred;
  if (is_decoded) return !origin.is_raw() && !origin.softmax;
  return !origin.softmax && !origin.exp &&
         (!origin.sigmoid || layout.box == BoxLayout::Box::yolo_v5);
}

// The fields run through the parts in this order, and none may lie in two of them.
bool assign(BoxTable& table, const std::vector<Value>& parts, const std::vector<size_t>& order,
            int64_t score_columns) {
  table.columns.clear();
  auto next = order.begin();
  int64_t first = 0;
  for (const Field field : table.layout.fields) {
    const int64_t width = field == Field::scores ? score_columns : fixed_width(field, table.layout);
    if (next == order.end() || first + width > parts[*next].extent(1)) return false;
    const Value columns = slice(parts[*next], 1, first, width);
    if (width == 0 || !is_plausible(field, columns, table.layout)) return false;
    table.columns.insert_or_assign(field, columns);
    first += width;
    if (first == parts[*next].extent(1)) {
      ++next;
      first = 0;
    }
  }
  if (table.columns.contains(Field::centre) && table.columns.contains(Field::size))
    table.columns.insert_or_assign(Field::box,
                                   concat({table[Field::centre], table[Field::size]}, 1));
  return table.columns.contains(Field::box) && table.columns.contains(Field::scores);
}

bool assign_in_any_order(BoxTable& table, const std::vector<Value>& parts) {
  const BoxLayout& layout = table.layout;
  if (parts.empty() || parts.size() > layout.fields.size()) return false;
  int64_t left = 0;
  for (const Value& part : parts) left += part.extent(1);
  for (const Field field : layout.fields) left -= fixed_width(field, layout);
  const int64_t classes = left - (layout.scores == BoxLayout::Scores::softmax ? 1 : 0);
  if (classes < 1 || (layout.classes != 0 && classes != layout.classes)) return false;
  std::vector<size_t> order(parts.size());
  std::iota(order.begin(), order.end(), 0);
  bool more = true;
  while (more && !assign(table, parts, order, left))
    more = std::ranges::next_permutation(order).found;
  return more;
}

}  // namespace

int64_t BoxTable::class_count() const {
  return (*this)[Field::scores].extent(1) - (layout.scores == BoxLayout::Scores::softmax ? 1 : 0);
}

std::optional<BoxTable> tabulate(const Evidence& evidence, const BoxLayout& layout) {
  const auto is_usable = [](Value output) {
    return output.numeric() == Numeric::real && output.size() > 0;
  };
  const bool needs_grid =
      layout.box != BoxLayout::Box::corners && layout.box != BoxLayout::Box::centred;
  if (!std::ranges::all_of(evidence.outputs, is_usable) || (needs_grid && layout.strides.empty()) ||
      (!layout.anchors.empty() && layout.anchors.size() != layout.strides.size())) {
    return {};
  }
  for (const bool rounds_up : {true, false}) {
    BoxTable table{layout, levels_of(layout, evidence.input, rounds_up)};
    if (assign_in_any_order(table, whole_parts(evidence, table))) return table;
    table.by_level = true;
    if (assign_in_any_order(table, parts_by_level(evidence, table))) return table;
  }
  return {};
}

}  // namespace clnn
