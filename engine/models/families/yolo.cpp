// YOLOs that decode their own boxes: one matrix with a candidate in each row or
// column, and for masks a second output of prototypes.

#include <algorithm>

#include "engine/models/candidates.h"
#include "engine/models/class_names.h"
#include "engine/vision/instance_mask.h"
#include "engine/vision/placement.h"

namespace clnn {
namespace {

using Strength = Fit::Strength;

// What a candidate starts with.
enum class Layout {
  objectness,  // Centre, size, objectness and class scores, in a row.
  columns,     // Centre, size and class scores, in a column.
  end_to_end,  // Corners, score and class, in a row.
};

// What it ends with.
enum class Extra { none, mask, pose, angle };

constexpr int64_t first_class(Layout layout) { return layout == Layout::objectness ? 5 : 4; }

std::optional<Value> prototypes_of(const Evidence& evidence) {
  if (evidence.outputs.size() < 2) return {};
  const Value last = evidence.outputs.back();
  const bool fits = last.rank() == 4 && last.extent(0) == 1 && last.numeric() == Numeric::real;
  return fits ? std::optional(last) : std::nullopt;
}

// Old exports have their raw heads as further outputs.
std::optional<Value> rows_of(const Evidence& evidence, Layout layout) {
  std::optional<Value> rows = as_rows(evidence.outputs[0]);
  const bool alone = std::all_of(evidence.outputs.begin() + 1, evidence.outputs.end(),
                                 [](const Value& other) { return other.rank() >= 4; });
  if (!rows || !alone || evidence.uses("GridSample")) return {};
  if (layout == Layout::columns) rows = transpose(*rows, {1, 0});
  return rows->extent(1) > (layout == Layout::columns ? 4 : 5) ? rows : std::nullopt;
}

// How many values end a row, after its classes: by the names, else by where the sigmoids end.
int64_t values_after_classes(const Evidence& evidence, Value rows, Layout layout) {
  if (layout == Layout::end_to_end) return rows.extent(1) - 6;
  const int64_t room = rows.extent(1) - first_class(layout);
  int64_t classes = std::ssize(evidence.names);
  if (classes == 0) {
    while (classes < room && origin_of(rows, {0, first_class(layout) + classes}).is_score())
      ++classes;
  }
  return classes > 0 && classes <= room ? room - classes : 0;
}

Extra extra_of(const Evidence& evidence, Value rows, Layout layout) {
  const std::string task = evidence.metadata("task");
  if (task == "detect") return Extra::none;
  if (task == "pose") return Extra::pose;
  if (task == "obb") return Extra::angle;
  if (prototypes_of(evidence)) return Extra::mask;
  if (layout != Layout::end_to_end && !evidence.names.empty()) return Extra::none;
  const int64_t count = values_after_classes(evidence, rows, layout);
  return count == 0 ? Extra::none : count == 1 ? Extra::angle : Extra::pose;
}

// Nothing if the rows have no room for it.
std::optional<int64_t> extra_count(const Evidence& evidence, Value rows, Layout layout,
                                   Extra extra) {
  const int64_t room = rows.extent(1) - (layout == Layout::columns ? 5 : 6);
  int64_t count = extra == Extra::none ? 0 : 1;
  if (extra == Extra::mask) {
    const auto prototypes = prototypes_of(evidence);
    if (!prototypes) return {};
    count = prototypes->extent(1);
  } else if (extra == Extra::pose) {
    count = values_after_classes(evidence, rows, layout);
    if (count == 0) count = room;  // One class.
    if (count == 0 || (count % 3 != 0 && count % 2 != 0)) return {};
  }
  return count <= room ? std::optional(count) : std::nullopt;
}

std::optional<Fit> fit_decoded_yolox(const Evidence& evidence) {
  const auto rows = rows_of(evidence, Layout::objectness);
  if (!rows || origin_of(*rows, {0, 2}).is_raw()) return {};
  const bool is_grid = is_cell_count(rows->extent(0), evidence.input, 8, 8);
  return is_grid && origin_of(*rows, {0, 2}).exp
             ? Fit{Strength::graph, "it has one row for each grid cell, and decodes boxes with Exp"}
             : offered_if(is_grid);
}

Fit fit_with_objectness(const Evidence& evidence, Value rows, int64_t extras) {
  constexpr int kAnchors = 3;
  const int64_t count = rows.extent(0);
  const Origin objectness = origin_of(rows, {0, 4});
  const Origin first_class = origin_of(rows, {0, 5});
  // Raw offsets, a class's number, or landmarks before the classes.
  if (origin_of(rows, {0, 2}).is_raw() || first_class.is_whole ||
      (objectness.is_score() && !first_class.sigmoid)) {
    return {};
  }
  if (count % kAnchors == 0 && is_cell_count(count / kAnchors, evidence.input, 4, 16))
    return {Strength::telling_shape, "it has three rows for each grid cell"};
  if (!evidence.names.empty() && rows.extent(1) == 5 + std::ssize(evidence.names) + extras)
    return {Strength::telling_shape, "each row has a box, an objectness and the named classes"};
  if (is_cell_count(count, evidence.input) && is<op::Constant>(objectness.layer->op) &&
      first_class.sigmoid)
    return {Strength::telling_shape,
            "it has one row for each grid cell with a fixed objectness, as YOLOv6 has"};
  return {};
}

Fit fit_columns(const Evidence& evidence, Value rows, int64_t extras) {
  // Through TensorFlow Lite the boxes may go from 0 to 1, and nothing shows whether they do.
  if (evidence.channels_last) return {};
  const bool grid = is_cell_count(rows.extent(0), evidence.input, 4, 32);
  if (rows.extent(1) == 4 + std::ssize(evidence.names) + extras && !evidence.names.empty() &&
      evidence.metadata("end2end") != "True" && rows.extent(0) > 6 &&
      (rows.extent(0) > rows.extent(1) || grid)) {
    return {Strength::graph, "each column has a box and the named classes"};
  }
  return grid ? Fit{Strength::telling_shape, "it has one column for each grid cell"} : Fit{};
}

Fit fit_end_to_end(const Evidence& evidence, Value rows) {
  if (evidence.metadata("end2end") == "True") return {Strength::graph, "its metadata says end2end"};
  if (evidence.uses("TopK") && rows.extent(0) <= 1000)
    return {Strength::graph, "it picks its best rows with TopK"};
  return {};
}

template <Layout kLayout, Extra kExtra>
std::optional<Fit> fit(const Evidence& evidence) {
  const auto rows = rows_of(evidence, kLayout);
  const auto extras = rows ? extra_count(evidence, *rows, kLayout, kExtra) : std::nullopt;
  if (!rows || !extras) return {};
  // A box has fewer values than there are candidates, unless a few have been picked.
  if (kLayout == Layout::end_to_end
          ? kExtra == Extra::none && rows->extent(1) != 6
          : rows->extent(1) > 8 * rows->extent(0) && evidence.names.empty()) {
    return {};
  }
  const int64_t count = rows->extent(0);
  const bool has_usual_rows = kLayout == Layout::end_to_end
                                  ? count % 100 == 0 && count <= 1000
                                  : is_cell_count(count, evidence.input) ||
                                        (kLayout == Layout::objectness && count % 3 == 0 &&
                                         is_cell_count(count / 3, evidence.input));
  if (extra_of(evidence, *rows, kLayout) != kExtra)
    return offered_if(has_usual_rows && !origin_of(*rows, {0, 4}).is_score());
  Fit found = kLayout == Layout::objectness ? fit_with_objectness(evidence, *rows, *extras)
              : kLayout == Layout::columns  ? fit_columns(evidence, *rows, *extras)
                                            : fit_end_to_end(evidence, *rows);
  if (found.strength == Strength::possible)
    return offered_if(has_usual_rows && !origin_of(*rows, {0, 2}).is_raw());
  constexpr const char* kEndings[] = {"", ", and mask prototypes", ", with keypoints",
                                      ", with an angle"};
  found.reason += kEndings[static_cast<int>(kExtra)];
  return found;
}

void add_keypoints(Detection& kept, std::span<const float> values, size_t values_each) {
  for (size_t at = 0; at < values.size(); at += values_each)
    kept.keypoints.push_back({{values[at], values[at + 1]}, values_each == 3 ? values[at + 2] : 1});
}

Head make_head(const Evidence& evidence, Layout layout, Extra extra, const DecodeBox& decode) {
  const Value rows = rows_of(evidence, layout).value();
  const int64_t extras = extra_count(evidence, rows, layout, extra).value();
  const int64_t end = rows.extent(1) - extras;
  Candidates candidates{slice(rows, 1, 4, 1), {}, rows};
  if (layout != Layout::end_to_end) {
    if (layout == Layout::objectness) candidates.factors = candidates.scores;
    candidates.scores = slice(rows, 1, first_class(layout), end - first_class(layout));
    candidates.payload = slice(rows, 1, 0, 4);
    if (extras > 0)
      candidates.payload = concat({candidates.payload, slice(rows, 1, end, extras)}, 1);
  }

  const auto prototypes = extra == Extra::mask ? prototypes_of(evidence) : std::nullopt;
  const int64_t values_each =
      extras % 3 == 0 && !evidence.metadata("kpt_shape").ends_with(" 2]") ? 3 : 2;
  FinishBox finish;
  if (prototypes) {
    const Size size{static_cast<int>(prototypes->extent(3)),
                    static_cast<int>(prototypes->extent(2))};
    finish = [extras, size, input = evidence.input](Detection& kept, const Candidate& candidate,
                                                    const Job& job) {
      kept.mask =
          instance_mask({job.output(1), size, input}, candidate.payload.last(extras), kept.box);
    };
  } else if (extra == Extra::pose) {
    finish = [extras, values_each](Detection& kept, const Candidate& candidate,
                                   const Job& /*job*/) {
      add_keypoints(kept, candidate.payload.last(extras / values_each * values_each), values_each);
    };
  }
  Head head = box_head(candidates, decode, finish);
  if (prototypes) head.outputs.push_back(*prototypes);
  if (extra == Extra::pose) head.skeleton = usual_skeleton(extras / values_each);
  if (layout == Layout::end_to_end) assume_classes(head, evidence, extra == Extra::pose ? 1 : 80);
  return head;
}

// For its own suppression, an export may skip making a centre out of the two sides' distances.
bool has_corners(const Evidence& evidence, Layout layout) {
  return layout == Layout::end_to_end ||
         (evidence.was_exported_with_nms() && origin_of(evidence.outputs[0]).is_linear_layer());
}

template <Layout kLayout, Extra kExtra>
Head head(const Evidence& evidence) {
  return make_head(
      evidence, kLayout, kExtra, [corners = has_corners(evidence, kLayout)](Candidate candidate) {
        const std::span row = candidate.payload;
        if (kLayout == Layout::end_to_end) candidate.class_index = class_number(row[5]);
        if (kExtra != Extra::angle)
          return corners ? from_corners(candidate) : from_centre(candidate);
        const RotatedBox rotated{{row[0], row[1]}, row[2], row[3], row.back()};
        return Detection{bounds(rotated), candidate.score, candidate.class_index, rotated};
      });
}

// Exports that pass through TensorFlow Lite have boxes from 0 to 1, which nothing in them shows.
std::optional<Fit> fit_normalized(const Evidence& evidence) {
  const std::optional<Fit> plain = fit<Layout::columns, Extra::none>(evidence);
  return plain ? std::optional(offered_if(plain->strength > Strength::unlikely)) : std::nullopt;
}

Head head_normalized(const Evidence& evidence) {
  return make_head(evidence, Layout::columns, Extra::none,
                   [input = evidence.input](const Candidate& candidate) {
                     return from_centre(candidate, input);
                   });
}

template <Layout kLayout, Extra kExtra = Extra::none>
Family yolo(std::string_view preset, float iou_threshold) {
  return {preset,        Task::detect,         kYoloRecipe,          0.25F,
          iou_threshold, fit<kLayout, kExtra>, head<kLayout, kExtra>};
}

}  // namespace

std::vector<Family> yolo_families() {
  return {
      {"yolox-decoded", Task::detect, kYoloxRecipe, 0.3F, 0.45F, fit_decoded_yolox,
       head<Layout::objectness, Extra::none>},
      yolo<Layout::objectness>("yolov5", 0.45F),
      yolo<Layout::objectness, Extra::mask>("yolov5-seg", 0.45F),
      yolo<Layout::objectness, Extra::pose>("yolov5-pose", 0.45F),
      yolo<Layout::columns>("yolov8", 0.7F),
      yolo<Layout::columns, Extra::mask>("yolov8-seg", 0.7F),
      yolo<Layout::columns, Extra::pose>("yolov8-pose", 0.7F),
      yolo<Layout::columns, Extra::angle>("yolov8-obb", 0.7F),
      {"yolov8-normalized", Task::detect, kYoloRecipe, 0.25F, 0.7F, fit_normalized,
       head_normalized},
      yolo<Layout::end_to_end>("yolo-end2end", 1),
      yolo<Layout::end_to_end, Extra::mask>("yolo-end2end-seg", 1),
      yolo<Layout::end_to_end, Extra::pose>("yolo-end2end-pose", 1),
      yolo<Layout::end_to_end, Extra::angle>("yolo-end2end-obb", 1),
  };
}

}  // namespace clnn
