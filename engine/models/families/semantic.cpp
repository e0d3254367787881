// Models that give a class to each pixel. The class is picked on the device, so one byte a pixel
// comes back.

#include <algorithm>
#include <utility>

#include "engine/base/error.h"
#include "engine/graph/resampling.h"
#include "engine/models/class_names.h"
#include "engine/models/family.h"
#include "engine/vision/placement.h"

namespace clnn {
namespace {

using Strength = Fit::Strength;

constexpr int64_t kMaxClasses = 255;
constexpr uint8_t kNotFinite = 255;
// Coarse scores are scaled up towards the input's size, for smooth outlines, as far as this allows.
constexpr int64_t kMaxScaledScores = 8 << 20;

enum class Lineage { torch, tensorflow, yolo, bodypix };

Lineage lineage_of(const Evidence& evidence) {
  if (evidence.output_named("segments") && evidence.output_named("heatmaps"))
    return Lineage::bodypix;
  if (evidence.metadata("task").starts_with("sem")) return Lineage::yolo;
  return Lineage::torch;
}

// [1, classes, height, width] of scores, or with one channel of class numbers.
std::optional<Value> map_of(const Evidence& evidence) {
  Value map = evidence.output_named("segments").value_or(evidence.outputs[0]);
  if (map.rank() == 3 &&
      (map.numeric() == Numeric::integer || map.extent(2) == evidence.input.width))
    map = reshape(map, {map.extent(0), 1, map.extent(1), map.extent(2)});
  if (map.rank() != 4 || map.extent(0) != 1 || map.size() == 0) return {};
  const auto covers_input = [&](Value picture) {
    const int64_t stride = std::max<int64_t>(evidence.input.width / picture.extent(3), 1);
    return picture.extent(3) >= 8 && std::abs(picture.extent(2) * evidence.input.width -
                                              picture.extent(3) * evidence.input.height) <=
                                         stride * std::max(picture.extent(2), picture.extent(3));
  };
  const Value rotated = transpose(map, {0, 3, 1, 2});
  if (covers_input(rotated) && (evidence.channels_last || !covers_input(map))) map = rotated;
  if (!covers_input(map) || (map.numeric() == Numeric::integer && map.extent(1) > 1)) return {};
  return map;
}

// A map is no evidence: depth, heat maps and pictures have the same shape.
template <Lineage kLineage>
std::optional<Fit> fit(const Evidence& evidence) {
  const auto map = map_of(evidence);
  if (!map || map->extent(3) > evidence.input.width || map->extent(1) > kMaxClasses) return {};
  const Lineage lineage = lineage_of(evidence);
  if (kLineage == Lineage::bodypix && lineage != kLineage) return {};
  if (kLineage == Lineage::bodypix)
    return Fit{Strength::telling_shape, "it has BodyPix's person map"};
  if (kLineage == Lineage::yolo && lineage == kLineage)
    return Fit{Strength::graph, "its metadata says semantic"};
  // Only an auxiliary head, of the same shape, explains a further output.
  const auto is_alike = [&](Value output) { return output.shape() == evidence.outputs[0].shape(); };
  if (!std::ranges::all_of(evidence.outputs, is_alike)) return offered_if(false);
  const bool has_classes =
      map->numeric() == Numeric::integer || origin_of(*map).softmax ||
      (map->extent(1) > 1 && (std::cmp_equal(evidence.label_count, map->extent(1)) ||
                              std::ssize(evidence.names) == map->extent(1)));
  if (kLineage == Lineage::torch && has_classes && evidence.outputs.size() == 1)
    return Fit{Strength::layout, "it has a class for each pixel"};
  return offered_if(
      kLineage != Lineage::yolo &&
      (map->extent(1) > 1 || has_classes || origin_of(*map).sigmoid || origin_of(*map).is_raw()));
}

Value scaled_up(Value scores, Size input) {
  int64_t factor = input.width / scores.extent(3);
  while (factor > 1 && scores.size() * factor * factor > kMaxScaledScores) --factor;
  if (factor <= 1) return scores;
  const auto position = [factor](double at) {
    return (at + 0.5) / static_cast<double>(factor) - 0.5;
  };
  return resample(scores, {factor * scores.extent(2), position},
                  {factor * scores.extent(3), position});
}

Value best_class(Value scores, Size input) {
  const bool logits = origin_of(scores).is_linear_layer() && !origin_of(scores).sigmoid;
  scores = scaled_up(scores, input);
  const Value classes = scores.extent(1) > 1
                            ? add_node(op::Reduce{op::Reduce::Kind::arg_max, 1}, {scores})
                            : compute(Opcode::less, {scores.make_scalar(logits ? 0 : 0.5), scores});
  const Value first = slice(scores, 1, 0, 1);
  const Value is_finite =
      compute(Opcode::less, {compute(Opcode::abs, {first}), first.make_scalar(1e38)});
  return compute(Opcode::where, {is_finite, classes, classes.make_scalar(kNotFinite)});
}

Head head_semantic(const Evidence& evidence) {
  Value map = map_of(evidence).value();
  const bool picked = map.numeric() == Numeric::integer;
  Head head{.class_count =
                picked ? std::ssize(evidence.names) : std::max<int64_t>(map.extent(1), 2)};
  require(head.class_count <= kMaxClasses, "it has {} classes of pixels, and the limit is {}",
          head.class_count, kMaxClasses);
  head.labels = usual_pixel_names(head.class_count);
  if (lineage_of(evidence) == Lineage::bodypix) head.labels = {"background", "person"};
  if (!picked) map = best_class(map, evidence.input);
  head.outputs = {map};
  const Mask empty{to_box({0, 0, evidence.input.width, evidence.input.height}),
                   {static_cast<int>(map.extent(3)), static_cast<int>(map.extent(2))}};
  head.decode = [empty, picked](const Job& job, const Selection& /*selection*/) {
    const std::span cells = job.output<uint8_t>(0);
    if (!picked && std::ranges::find(cells, kNotFinite) != cells.end()) throw NotFinite();
    return Results{
        .classes = Mask{empty.area, empty.size,
                        std::make_shared<const std::vector<uint8_t>>(cells.begin(), cells.end())}};
  };
  return head;
}

constexpr Size kUsualSize{512, 512};

// A published network with these classes.
Family published(std::string_view preset, const Recipe& recipe,
                 const std::vector<std::string>& labels, std::vector<uint64_t> fingerprints) {
  return {.preset = preset,
          .task = Task::segment,
          .recipe = recipe,
          .fit = [count = std::ssize(labels)](const Evidence& evidence) -> std::optional<Fit> {
            const auto map = map_of(evidence);
            if (!map || std::max<int64_t>(map->extent(1), 2) != count) return {};
            return fit<Lineage::tensorflow>(evidence);
          },
          .head =
              [labels](const Evidence& evidence) {
                Head head = head_semantic(evidence);
                head.labels = labels;
                return head;
              },
          .fingerprints = std::move(fingerprints)};
}

}  // namespace

std::vector<Family> semantic_families() {
  return {
      {"semantic", Task::segment, resized(kImageNetRecipe, ResizeMode::stretch, kUsualSize), 0, 1,
       fit<Lineage::torch>, head_semantic},
      {.preset = "semantic-tensorflow",
       .task = Task::segment,
       .recipe = resized(kCentredRecipe, ResizeMode::stretch, {513, 513}),
       .fit = fit<Lineage::tensorflow>,
       .head = head_semantic,
       .fingerprints = {0xa8e1e07b116dd7e2}},
      published("selfie", resized(kUnitRecipe, ResizeMode::stretch, {256, 256}),
                {"background", "person"}, {0x5196d01a4b408f4b, 0x71c249643284c94a}),
      published("road-adas",
                resized({.color_order = ColorOrder::bgr}, ResizeMode::stretch, {896, 512}),
                {"background", "road", "curb", "mark"}, {0xe5f41b1d8fd38240}),
      {"semantic-yolo", Task::segment, kYoloRecipe, 0, 1, fit<Lineage::yolo>, head_semantic},
      {"bodypix", Task::segment, padded(kCentredRecipe, {353, 353}), 0, 1, fit<Lineage::bodypix>,
       head_semantic},
  };
}

}  // namespace clnn
