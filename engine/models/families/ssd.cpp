// Detectors that decode their own boxes as corners, and give them beside the scores.

#include "engine/models/candidates.h"
#include "engine/models/class_names.h"

namespace clnn {
namespace {

using Strength = Fit::Strength;

// Scores [R, C], then corners [R, 4]. With `class_major` the model's scores are [1, C, R].
std::optional<std::pair<Value, Value>> scores_and_corners(const Evidence& evidence,
                                                          bool class_major) {
  if (evidence.outputs.size() != 2) return {};
  for (size_t first = 0; first < 2; ++first) {
    auto scores = as_rows(evidence.outputs[first]);
    Value boxes = evidence.outputs[1 - first];
    if (scores && class_major) scores = transpose(*scores, {1, 0});
    if (!scores || boxes.rank() < 3 || boxes.shape().back() != 4 ||
        boxes.numeric() != Numeric::real || boxes.size() != 4 * scores->extent(0)) {
      continue;
    }
    boxes = reshape(boxes, {scores->extent(0), 4});
    if (!origin_of(boxes).softmax) return std::pair(*scores, boxes);
  }
  return {};
}

bool has_ultraface_priors(Size input, int64_t rows) {
  return rows == 3 * cell_count(input, 8) + 2 * cell_count(input, 16) + 2 * cell_count(input, 32) +
                     3 * cell_count(input, 64);
}

bool has_usual_priors(const Evidence& evidence, int64_t rows) {
  constexpr int64_t kMobileNetPriors = 3000;
  return has_ultraface_priors(evidence.input, rows) ||
         (rows == kMobileNetPriors && evidence.input == Size{300, 300});
}

std::optional<Fit> fit_ssd(const Evidence& evidence) {
  const auto outputs = scores_and_corners(evidence, false);
  // Raw boxes are offsets from priors that the file does not hold.
  if (!outputs || outputs->first.extent(1) < 2 || origin_of(outputs->second).is_raw()) return {};
  const Origin scores = origin_of(outputs->first);
  if (scores.sigmoid) return {};
  if (!scores.softmax || evidence.uses("MatMul")) return Fit{};
  return has_usual_priors(evidence, outputs->first.extent(0))
             ? Fit{Strength::graph,
                   "it has decoded boxes beside a softmax, for the priors of UltraFace or "
                   "pytorch-ssd"}
             : Fit{Strength::layout, "it has decoded boxes beside a softmax over the classes"};
}

// Class 0 is the background.
Head head_ssd(const Evidence& evidence) {
  const auto [scores, corners] = scores_and_corners(evidence, false).value();
  const Value shares = origin_of(scores).is_raw() ? add_node(op::Softmax{1}, {scores}) : scores;
  Head head = box_head({slice(shares, 1, 1, scores.extent(1) - 1), {}, corners},
                       [input = evidence.input](Candidate candidate) {
                         ++candidate.class_index;
                         return from_corners(candidate, input);
                       });
  head.labels = usual_names(++head.class_count);
  head.has_background = true;
  if (head.class_count == 2 && has_ultraface_priors(evidence.input, scores.extent(0)))
    head.labels = {"background", "face"};
  return head;
}

std::optional<Fit> fit_decoded_picodet(const Evidence& evidence) {
  const auto outputs = scores_and_corners(evidence, true);
  if (!outputs || origin_of(outputs->second).is_raw()) return {};
  int64_t cells = 0;
  for (const int stride : {8, 16, 32, 64}) cells += cell_count(evidence.input, stride);
  // PP-YOLOE has three strides, and other pixels.
  return outputs->first.extent(0) == cells
             ? Fit{Strength::graph,
                   "it has decoded boxes beside their scores, for PicoDet's four strides"}
             : Fit{};
}

Head head_decoded_picodet(const Evidence& evidence) {
  const auto [scores, corners] = scores_and_corners(evidence, true).value();
  return box_head({scores, {}, corners},
                  [](const Candidate& candidate) { return from_corners(candidate); });
}

std::optional<Fit> fit_tensorflow(const Evidence& evidence) {
  const auto boxes = evidence.output_named("detection_boxes");
  const auto scores = evidence.output_named("detection_scores");
  const auto classes = evidence.output_named("detection_classes");
  if (!boxes || !scores || !classes || scores->size() == 0 || boxes->size() != 4 * scores->size() ||
      classes->size() != scores->size()) {
    return {};
  }
  return Fit{Strength::graph, "its outputs have the names of TensorFlow's detection API"};
}

// Corners have y first, and classes are COCO's category numbers.
Head head_tensorflow(const Evidence& evidence) {
  const auto rows = [&](std::string_view name, int64_t columns) {
    const Value output = evidence.output_named(name).value();
    return reshape(output, {output.size() / columns, columns});
  };
  const Value boxes = rows("detection_boxes", 4);
  const Value corners =
      take(boxes, 1, boxes.make_constant(HostTensor::of_integers({4}, {1, 0, 3, 2})));
  Head head = finished_head(evidence, corners, rows("detection_scores", 1),
                            rows("detection_classes", 1), evidence.input);
  assume_classes(head, evidence, 91);
  return head;
}

}  // namespace

std::vector<Family> ssd_families() {
  return {
      {"ssd", Task::detect, kUltraFaceRecipe, 0.6F, 0.3F, fit_ssd, head_ssd},
      {"ssd-tensorflow", Task::detect, resized(kCentredRecipe, ResizeMode::stretch, {300, 300}),
       0.5F, 1, fit_tensorflow, head_tensorflow},
      {"picodet-decoded", Task::detect, kImageNetRecipe, 0.4F, 0.6F, fit_decoded_picodet,
       head_decoded_picodet},
  };
}

}  // namespace clnn
