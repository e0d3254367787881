// Transformers that answer a fixed number of queries, and need no suppression: DETR and its heirs.

#include <algorithm>

#include "engine/tasks/candidates.h"

namespace clnn {
namespace {

using Strength = Fit::Strength;

enum class Kind { detr, rtdetr, rfdetr };

// Logits, then boxes.
std::optional<std::pair<Value, Value>> raw_outputs(const Evidence& evidence) {
  if (evidence.outputs.size() < 2) return {};
  auto logits = as_rows(evidence.outputs[0]);
  auto boxes = as_rows(evidence.outputs[1]);
  if (!logits || !boxes || logits->extent(0) != boxes->extent(0)) return {};
  // With four classes, only the boxes have been through a sigmoid.
  if (boxes->extent(1) != 4 || (logits->extent(1) == 4 && origin_of(*boxes).is_raw()))
    std::swap(logits, boxes);
  if (boxes->extent(1) != 4) return {};
  return std::pair(*logits, *boxes);
}

template <Kind kKind>
std::optional<Fit> fit_raw(const Evidence& evidence) {
  const auto outputs = raw_outputs(evidence);
  if (!outputs || (kKind == Kind::detr && outputs->first.extent(1) < 2)) return {};
  if (!evidence.uses("MatMul") || !evidence.uses("Softmax")) return Fit{};
  const Kind kind = !evidence.uses("GridSample")    ? Kind::detr
                    : evidence.output_named("dets") ? Kind::rfdetr
                                                    : Kind::rtdetr;
  if (kind != kKind) return Fit{};
  constexpr const char* kReasons[] = {
      "it has plain attention, and logits and a box for each query",
      "it has deformable attention, and logits and a box for each query",
      "it has deformable attention, and RF-DETR's names for its outputs"};
  return Fit{Strength::graph, kReasons[static_cast<int>(kKind)]};
}

Head head_of_fractions(const Evidence& evidence, Value scores, Value boxes) {
  return box_head({scores, {}, boxes}, [input = evidence.input](const Candidate& candidate) {
    return from_centre(candidate, input);
  });
}

// The last class is "no object".
Head head_detr(const Evidence& evidence) {
  const auto [logits, boxes] = raw_outputs(evidence).value();
  return head_of_fractions(
      evidence, slice(add_node(op::Softmax{1}, {logits}), 1, 0, logits.extent(1) - 1), boxes);
}

Head head_with_sigmoid(const Evidence& evidence) {
  const auto [logits, boxes] = raw_outputs(evidence).value();
  return head_of_fractions(evidence, origin_of(logits).sigmoid ? logits : sigmoid(logits), boxes);
}

struct Finished {
  Value classes;
  Value corners;
  Value scores;
};

std::optional<Finished> finished_outputs(const Evidence& evidence) {
  std::vector<Value> outputs = evidence.outputs;
  if (outputs.size() != 3) return {};
  std::ranges::sort(outputs, {},
                    [](Value output) { return std::pair(output.rank(), output.numeric()); });
  const auto corners = as_rows(outputs[2]);
  if (!corners || corners->extent(1) != 4) return {};
  const Shape column{corners->extent(0), 1};
  if (outputs[0].size() != column[0] || outputs[1].size() != column[0] ||
      outputs[0].numeric() != Numeric::real || outputs[1].numeric() != Numeric::integer) {
    return {};
  }
  return Finished{reshape(outputs[1], column), *corners, reshape(outputs[0], column)};
}

std::optional<Fit> fit_finished(const Evidence& evidence) {
  if (!finished_outputs(evidence)) return {};
  return evidence.model.inputs.size() > 1
             ? Fit{Strength::graph,
                   "it takes the picture's size, and gives labels, boxes and scores"}
             : Fit{};
}

Head head_finished(const Evidence& evidence) {
  const auto [classes, corners, scores] = finished_outputs(evidence).value();
  return finished_head(evidence, corners, scores, classes);
}

std::optional<Fit> fit_ultralytics(const Evidence& evidence) {
  const auto rows = as_rows(evidence.outputs[0]);
  if (evidence.outputs.size() != 1 || !rows || rows->extent(1) < 5) return {};
  return evidence.uses("GridSample")
             ? Fit{Strength::graph, "it has deformable attention, and a row for each query"}
             : Fit{};
}

// Older exports have a score for each class, and newer ones pick the best rows themselves.
Head head_ultralytics(const Evidence& evidence) {
  const Value rows = as_rows(evidence.outputs[0]).value();
  if (rows.extent(1) != 6 || origin_of(rows, {0, 5}).is_score())
    return head_of_fractions(evidence, slice(rows, 1, 4, rows.extent(1) - 4), slice(rows, 1, 0, 4));
  Head head =
      box_head({slice(rows, 1, 4, 1), {}, rows}, [input = evidence.input](Candidate candidate) {
        candidate.class_index = class_number(candidate.payload[5]);
        return from_centre(candidate, input);
      });
  assume_classes(head, evidence);
  return head;
}

constexpr Family kFamilies[] = {
    {"detr", Task::detect, kImageNetRecipe, 0.8F, 1, fit_raw<Kind::detr>, head_detr},
    {"rtdetr", Task::detect, kUnitRecipe, 0.4F, 1, fit_finished, head_finished},
    {"rtdetr-raw", Task::detect, kUnitRecipe, 0.4F, 1, fit_raw<Kind::rtdetr>, head_with_sigmoid},
    {"rtdetr-ultralytics", Task::detect, kUnitRecipe, 0.25F, 1, fit_ultralytics, head_ultralytics},
    {"rfdetr", Task::detect, kImageNetRecipe, 0.5F, 1, fit_raw<Kind::rfdetr>, head_with_sigmoid},
};

}  // namespace

std::span<const Family> query_families() { return kFamilies; }

}  // namespace clnn
