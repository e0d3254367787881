#include <algorithm>
#include <cmath>

#include "engine/base/error.h"
#include "engine/tasks/family.h"

namespace clnn {
namespace {

using Strength = Fit::Strength;

int64_t cells(Size input, int stride) {
  return ceil_div(input.width, stride) * ceil_div(input.height, stride);
}

// Whether so many cells make up the grids of some neighbouring strides, the first from `finest` to
// `coarsest`.
bool is_cell_count(int64_t count, Size input, int finest = 4, int coarsest = 64) {
  for (int first = finest; first <= coarsest; first *= 2) {
    int64_t total = 0;
    for (int stride = first; stride <= 64; stride *= 2) {
      total += cells(input, stride);
      if (total == count) return true;
    }
  }
  return false;
}

// The first output without its batch axis, if it is a matrix. Mask prototypes may follow it.
std::optional<Value> matrix_output(const Evidence& evidence) {
  const Value first = evidence.outputs[0];
  const bool alone = std::all_of(evidence.outputs.begin() + 1, evidence.outputs.end(),
                                 [](const Value& other) { return other.rank() >= 4; });
  if (!alone || first.rank() != 3 || first.extent(0) != 1 || first.numeric() != Numeric::real ||
      evidence.metadata("task") == "obb" || evidence.uses("GridSample")) {
    return {};
  }
  return reshape(first, {first.extent(1), first.extent(2)});
}

// Mask coefficients and keypoints follow the class scores.
int64_t class_count(const Evidence& evidence, int64_t columns) {
  const std::string task = evidence.metadata("task");
  const int64_t named = std::ssize(evidence.names);
  if ((task == "pose" || task == "segment") && named > 0 && named <= columns) return named;
  const bool prototypes = evidence.outputs.size() == 2 && evidence.outputs[1].rank() == 4;
  return prototypes && evidence.outputs[1].extent(1) < columns
             ? columns - evidence.outputs[1].extent(1)
             : columns;
}

// Whether nothing but moves and sigmoids lie between convolutions and the value.
bool is_raw(Value value) {
  const Operator& op = value.node().op;
  if (is<op::Conv>(op)) return true;
  const auto* elementwise = value.as<op::Elementwise>();
  if (elementwise != nullptr ? elementwise->expression.summary() != "sigmoid"
                             : !is<op::Reshape, op::Transpose, op::Concat>(op)) {
    return false;
  }
  const std::vector<NodeId>& inputs = value.node().inputs;
  return std::all_of(inputs.begin(), inputs.end(),
                     [&](NodeId id) { return is_raw({value.topology(), id}); });
}

std::optional<Value> rows_with_objectness(const Evidence& evidence) {
  const auto rows = matrix_output(evidence);
  return rows && rows->extent(1) > 5 ? rows : std::nullopt;
}

std::optional<Fit> fit_yolox(const Evidence& evidence) {
  const auto rows = rows_with_objectness(evidence);
  if (!rows || !is_cell_count(rows->extent(0), evidence.input, 8, 8)) return {};
  if (is_raw(*rows))
    return Fit{Strength::graph, "it has one row for each grid cell, straight from convolutions"};
  return Fit{Strength::shape, "it has one row for each grid cell"};
}

std::optional<Fit> fit_decoded_yolox(const Evidence& evidence) {
  const auto rows = rows_with_objectness(evidence);
  if (!rows) return {};
  if (!is_cell_count(rows->extent(0), evidence.input, 8, 8) || !evidence.uses("Exp")) return Fit{};
  return Fit{Strength::graph, "it has one row for each grid cell, and decodes boxes with Exp"};
}

std::optional<Fit> fit_yolov5(const Evidence& evidence) {
  constexpr int kAnchors = 3;
  const auto rows = rows_with_objectness(evidence);
  if (!rows) return {};
  const int64_t count = rows->extent(0);
  if (count % kAnchors == 0 && is_cell_count(count / kAnchors, evidence.input, 4, 16)) {
    return Fit{Strength::telling_shape, "it has three rows for each grid cell"};
  }
  if (!evidence.names.empty() && rows->extent(1) == 5 + std::ssize(evidence.names)) {
    return Fit{Strength::telling_shape, "each row has a box, an objectness and the named classes"};
  }
  return is_cell_count(count, evidence.input)
             ? Fit{Strength::shape, "it has one row for each grid cell"}
             : Fit{};
}

std::optional<Fit> fit_yolov8(const Evidence& evidence) {
  const auto columns = matrix_output(evidence);
  if (!columns || columns->extent(0) < 5) return {};
  if (!evidence.names.empty() &&
      class_count(evidence, columns->extent(0) - 4) == std::ssize(evidence.names) &&
      columns->extent(1) > 6 &&
      (columns->extent(1) > columns->extent(0) ||
       is_cell_count(columns->extent(1), evidence.input))) {
    return Fit{Strength::graph, "each column has a box and the named classes"};
  }
  if (!is_cell_count(columns->extent(1), evidence.input, 4, 32)) return Fit{};
  return Fit{Strength::telling_shape, "it has one column for each grid cell"};
}

std::optional<Fit> fit_end_to_end(const Evidence& evidence) {
  const auto rows = rows_with_objectness(evidence);
  if (!rows) return {};
  if (evidence.metadata("end2end") == "True")
    return Fit{Strength::graph, "its metadata says end2end"};
  if (evidence.uses("TopK")) return Fit{Strength::graph, "it picks its best rows with TopK"};
  return rows->extent(1) == 6 ? Fit{Strength::shape, "each row has a box, a score and a class"}
                              : Fit{};
}

// Logits, then boxes.
std::optional<std::pair<Value, Value>> query_outputs(const Evidence& evidence) {
  if (evidence.outputs.size() < 2) return {};
  std::pair pair(evidence.outputs[0], evidence.outputs[1]);
  if (pair.first.rank() != 3 || pair.first.extent(0) != 1) return {};
  const Shape boxes{1, pair.first.extent(1), 4};
  if (pair.second.shape() != boxes) std::swap(pair.first, pair.second);
  if (pair.second.shape() != boxes || pair.first.rank() != 3 ||
      with_extent(pair.first.shape(), 2, 4) != boxes || pair.first.extent(2) < 2) {
    return {};
  }
  return std::pair(reshape(pair.first, {boxes[1], pair.first.extent(2)}),
                   reshape(pair.second, {boxes[1], 4}));
}

std::optional<Fit> fit_detr(const Evidence& evidence) {
  if (!query_outputs(evidence)) return {};
  // Its deformable descendants have the same outputs, but score them with a sigmoid.
  const bool attends =
      evidence.uses("MatMul") && evidence.uses("Softmax") && !evidence.uses("GridSample");
  return attends
             ? Fit{Strength::graph, "it has plain attention, and logits and a box for each query"}
             : Fit{};
}

Head head_with_objectness(const Evidence& evidence) {
  const Value rows = matrix_output(evidence).value();
  return {slice(rows, 1, 5, class_count(evidence, rows.extent(1) - 5)), slice(rows, 1, 4, 1),
          slice(rows, 1, 0, 4)};
}

Head head_of_columns(const Evidence& evidence) {
  const Value rows = transpose(matrix_output(evidence).value(), {1, 0});
  return {slice(rows, 1, 4, class_count(evidence, rows.extent(1) - 4)), {}, slice(rows, 1, 0, 4)};
}

Head head_end_to_end(const Evidence& evidence) {
  const Value rows = matrix_output(evidence).value();
  return {slice(rows, 1, 4, 1), {}, slice(rows, 1, 0, 6)};
}

// The last class is "no object".
Head head_detr(const Evidence& evidence) {
  const auto [logits, boxes] = query_outputs(evidence).value();
  return {slice(add_node(op::Softmax{1}, {logits}), 1, 0, logits.extent(1) - 1), {}, boxes};
}

Detection centred(const Candidate& candidate, float x, float y, float width, float height) {
  return {{x - width / 2, y - height / 2, x + width / 2, y + height / 2},
          candidate.score,
          candidate.class_index};
}

Detection decode_pixels(const Candidate& candidate, Size /*input*/) {
  const std::span box = candidate.payload;
  return centred(candidate, box[0], box[1], box[2], box[3]);
}

Detection decode_fractions(const Candidate& candidate, Size input) {
  const std::span box = candidate.payload;
  const auto width = static_cast<float>(input.width);
  const auto height = static_cast<float>(input.height);
  return centred(candidate, box[0] * width, box[1] * height, box[2] * width, box[3] * height);
}

Detection decode_grid_offsets(const Candidate& candidate, Size input) {
  int64_t cell = candidate.row;
  int stride = 8;
  for (; cell >= cells(input, stride); stride *= 2) cell -= cells(input, stride);
  const auto [row, column] = std::div(cell, ceil_div(input.width, stride));
  const auto size = static_cast<float>(stride);
  const std::span box = candidate.payload;
  return centred(candidate, (static_cast<float>(column) + box[0]) * size,
                 (static_cast<float>(row) + box[1]) * size, std::exp(box[2]) * size,
                 std::exp(box[3]) * size);
}

Detection decode_corners(const Candidate& candidate, Size /*input*/) {
  const std::span row = candidate.payload;
  const float class_index = std::fmin(std::fmax(row[5], 0.0F), 1e6F);
  return {{row[0], row[1], row[2], row[3]},
          candidate.score,
          static_cast<int>(std::lround(class_index))};
}

constexpr Recipe kYoloxRecipe{
    .color_order = ColorOrder::bgr, .resize = ResizeMode::letterbox_top_left, .pad_value = 114};
constexpr Recipe kYoloRecipe{
    .std = {255, 255, 255}, .resize = ResizeMode::letterbox, .pad_value = 114};
constexpr Recipe kImageNetRecipe{.mean = {123.675F, 116.28F, 103.53F},
                                 .std = {58.395F, 57.12F, 57.375F}};

constexpr Family kFamilies[] = {
    {"yolox", kYoloxRecipe, 0.3F, 0.45F, fit_yolox, head_with_objectness, decode_grid_offsets},
    {"yolox-decoded", kYoloxRecipe, 0.3F, 0.45F, fit_decoded_yolox, head_with_objectness,
     decode_pixels},
    {"yolov5", kYoloRecipe, 0.25F, 0.45F, fit_yolov5, head_with_objectness, decode_pixels},
    {"yolov8", kYoloRecipe, 0.25F, 0.7F, fit_yolov8, head_of_columns, decode_pixels},
    {"yolo-end2end", kYoloRecipe, 0.25F, 1, fit_end_to_end, head_end_to_end, decode_corners},
    {"detr", kImageNetRecipe, 0.8F, 1, fit_detr, head_detr, decode_fractions},
};

}  // namespace

std::span<const Family> families() { return kFamilies; }

}  // namespace clnn
