// Transformers that answer a fixed number of queries, and need no suppression: DETR and its heirs.

#include <algorithm>

#include "engine/models/candidates.h"
#include "engine/vision/instance_mask.h"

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

// A logit for each query and each cell of a grid over the input.
std::optional<Value> masks_of(const Evidence& evidence, int64_t queries) {
  for (const Value& output : evidence.outputs) {
    if (output.rank() == 4 && output.extent(0) == 1 && output.extent(1) == queries &&
        output.numeric() == Numeric::real && output.size() > 0) {
      return output;
    }
  }
  return {};
}

bool explains_all_outputs(const Evidence& evidence, int64_t queries) {
  size_t explained = masks_of(evidence, queries) ? 3 : 2;
  // Transformers' exporter adds its intermediate results.
  for (const OnnxPort& port : evidence.model.outputs) {
    if (std::ranges::any_of(
            std::array{"hidden_state", "intermediate", "enc_", "reference"},
            [&](const char* part) { return port.name.find(part) != port.name.npos; })) {
      ++explained;
    }
  }
  return explained >= evidence.outputs.size();
}

// RT-DETR and its heirs take unit pixels. The backbones that start with a wide window were trained
// on ImageNet's.
bool has_wide_stem(const Evidence& evidence) {
  const std::vector<Convolution>& layers = evidence.architecture.convolutions;
  return !layers.empty() &&
         (layers[0].x.size > 3 || std::ranges::any_of(layers, [](const Convolution& each) {
            return each.inputs == 3 && each.x.size > 7;
          }));
}

template <Kind kKind>
std::optional<Fit> fit_raw(const Evidence& evidence) {
  const auto outputs = raw_outputs(evidence);
  if (!outputs || (kKind == Kind::detr && outputs->first.extent(1) < 2)) return {};
  if (!evidence.uses("MatMul") || !evidence.uses("Softmax")) return {};
  const int64_t queries = outputs->first.extent(0);
  if (!explains_all_outputs(evidence, queries)) return Fit{};
  const Kind kind = !evidence.uses("GridSample")                               ? Kind::detr
                    : evidence.output_named("dets") || has_wide_stem(evidence) ? Kind::rfdetr
                                                                               : Kind::rtdetr;
  // Conditional DETR and its heirs have 300 or 900 queries, and a sigmoid that the graph does not
  // show.
  if (kind == Kind::detr && queries % 300 == 0) return Fit{};
  if (kind != kKind) return Fit{};
  constexpr const char* kReasons[] = {
      "it has plain attention, and logits and a box for each query",
      "it has deformable attention, and logits and a box for each query",
      "it has deformable attention, on a backbone that takes ImageNet's pixels"};
  return Fit{Strength::graph, kReasons[static_cast<int>(kKind)]};
}

Head head_of_fractions(const Evidence& evidence, Value scores, Value boxes) {
  const auto decode = [input = evidence.input](const Candidate& candidate) {
    return from_centre(candidate, input);
  };
  const std::optional<Value> masks = masks_of(evidence, boxes.extent(0));
  if (!masks) return box_head({scores, {}, boxes}, decode);
  // As a part of the payload, only the masks of the queries that pass come back.
  const Size size{static_cast<int>(masks->extent(3)), static_cast<int>(masks->extent(2))};
  const Value cells = reshape(*masks, {boxes.extent(0), int64_t{size.width} * size.height});
  return box_head({scores, {}, concat({boxes, cells}, 1)}, decode,
                  [size, input = evidence.input](Detection& kept, const Candidate& candidate,
                                                 const Job& /*job*/) {
                    kept.mask = instance_mask({candidate.payload.subspan(4), size, input},
                                              std::array{1.0F}, kept.box);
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
  if (evidence.model.inputs.size() == 1) return Fit{};
  return Fit{has_wide_stem(evidence) ? Strength::layout : Strength::graph,
             "it takes the picture's size, and gives labels, boxes and scores"};
}

Head head_finished(const Evidence& evidence) {
  const auto [classes, corners, scores] = finished_outputs(evidence).value();
  return finished_head(evidence, corners, scores, classes);
}

std::optional<Fit> fit_ultralytics(const Evidence& evidence) {
  const auto rows = as_rows(evidence.outputs[0]);
  if (evidence.outputs.size() != 1 || !rows || rows->extent(1) < 5) return {};
  if (!evidence.uses("GridSample")) return {};
  // Exports for DeepStream end in corners, which only the metadata's absence tells.
  if (rows->extent(1) == 6 && evidence.names.empty() && evidence.uses("ArgMax")) return Fit{};
  return Fit{Strength::graph, "it has deformable attention, and a row for each query"};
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

}  // namespace

std::vector<Family> query_families() {
  return {
      {"detr", Task::detect, kImageNetRecipe, 0.8F, 1, fit_raw<Kind::detr>, head_detr},
      {"rtdetr", Task::detect, kUnitRecipe, 0.4F, 1, fit_finished, head_finished},
      {"rtdetr-raw", Task::detect, kUnitRecipe, 0.4F, 1, fit_raw<Kind::rtdetr>, head_with_sigmoid},
      {"rtdetr-ultralytics", Task::detect, kUnitRecipe, 0.25F, 1, fit_ultralytics,
       head_ultralytics},
      {"rfdetr", Task::detect, kImageNetRecipe, 0.5F, 1, fit_raw<Kind::rfdetr>, head_with_sigmoid},
  };
}

}  // namespace clnn
