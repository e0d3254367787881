// Small detectors that give raw maps for each stride: NanoDet, PicoDet, FastestDet and YuNet.

#include <algorithm>
#include <cmath>

#include "engine/tasks/candidates.h"
#include "engine/tasks/class_names.h"

namespace clnn {
namespace {

using Strength = Fit::Strength;

constexpr int kFirstStride = 8;
constexpr int64_t kDistanceBins = 8;

// The outputs of each stride, in the file's order, if all are rows of grid cells and each stride
// has `each` of them.
std::vector<std::vector<Value>> levels_of(const Evidence& evidence, size_t each) {
  std::vector<std::vector<Value>> levels(evidence.outputs.size() / each);
  if (evidence.outputs.size() % each != 0 || levels.size() > 5) return {};
  for (size_t level = 0; level < levels.size(); ++level) {
    for (const Value& output : evidence.outputs) {
      const auto rows = as_rows(output);
      if (rows && rows->extent(0) == cell_count(evidence.input, kFirstStride << level))
        levels[level].push_back(*rows);
    }
    if (levels[level].size() != each || levels[level][0].extent(1) != levels[0][0].extent(1))
      return {};
  }
  return levels;
}

// Scores, then distances.
using ScoresAndDistances = std::optional<std::pair<Value, Value>>;

ScoresAndDistances by_level(const Evidence& evidence) {
  std::vector<Value> scores;
  std::vector<Value> distances;
  for (std::vector<Value>& level : levels_of(evidence, 2)) {
    if (level[1].extent(1) != 4 * kDistanceBins || origin_of(level[1]).sigmoid)
      std::swap(level[0], level[1]);
    if (level[1].extent(1) != 4 * kDistanceBins) return {};
    scores.push_back(with_sigmoid(level[0]));
    distances.push_back(level[1]);
  }
  if (scores.size() < 3) return {};
  return std::pair(concat(scores, 0), concat(distances, 0));
}

ScoresAndDistances in_one_output(const Evidence& evidence) {
  const auto rows = as_rows(evidence.outputs[0]);
  if (evidence.outputs.size() != 1 || !rows || rows->extent(1) <= 4 * kDistanceBins ||
      !is_cell_count(rows->extent(0), evidence.input, kFirstStride, kFirstStride)) {
    return {};
  }
  const int64_t classes = rows->extent(1) - 4 * kDistanceBins;
  return std::pair(with_sigmoid(slice(*rows, 1, 0, classes)),
                   slice(*rows, 1, classes, 4 * kDistanceBins));
}

// The mean bin, under a softmax.
float distance(std::span<const float> logits) {
  const float largest = *std::ranges::max_element(logits);
  float sum = 0;
  float total = 0;
  for (size_t bin = 0; bin < logits.size(); ++bin) {
    const float weight = std::exp(logits[bin] - largest);
    sum += weight * static_cast<float>(bin);
    total += weight;
  }
  return sum / total;
}

// The distances to the four sides count from `anchor` cells into each cell.
Head distance_head(const Evidence& evidence, const ScoresAndDistances& outputs, float anchor) {
  const auto [scores, distances] = outputs.value();
  return box_head(
      {scores, {}, distances}, [anchor, input = evidence.input](const Candidate& candidate) {
        const Cell cell = cell_at(candidate.row, input);
        const auto edge = [&](size_t side, float from, float sign) {
          return cell.stride *
                 (from + anchor +
                  sign * distance(candidate.payload.subspan(side * kDistanceBins, kDistanceBins)));
        };
        return Detection{
            {edge(0, cell.x, -1), edge(1, cell.y, -1), edge(2, cell.x, 1), edge(3, cell.y, 1)},
            candidate.score,
            candidate.class_index};
      });
}

template <bool kPaddle>
std::optional<Fit> fit_by_level(const Evidence& evidence) {
  if (!by_level(evidence)) return {};
  if (evidence.is_from_paddle() != kPaddle) return Fit{};
  return Fit{Strength::graph,
             kPaddle ? "it has scores and binned distances for each stride, from Paddle"
                     : "it has scores and binned distances for each stride"};
}

Head head_by_level(const Evidence& evidence) {
  return distance_head(evidence, by_level(evidence), 0.5F);
}

std::optional<Fit> fit_nanodet_plus(const Evidence& evidence) {
  const auto outputs = in_one_output(evidence);
  if (!outputs) return {};
  const bool scores_first =
      origin_of(evidence.outputs[0]).is_score() && origin_of(outputs->second).is_raw();
  return scores_first ? Fit{Strength::graph, "each grid cell has scores, then binned distances"}
                      : Fit{};
}

Head head_nanodet_plus(const Evidence& evidence) {
  return distance_head(evidence, in_one_output(evidence), 0);
}

std::optional<Fit> fit_fastestdet(const Evidence& evidence) {
  const Value maps = evidence.outputs[0];
  if (evidence.outputs.size() != 1 || maps.rank() != 4 || maps.extent(0) != 1 ||
      maps.extent(1) < 6 || maps.numeric() != Numeric::real || maps.size() == 0 ||
      maps.extent(3) * 8 > evidence.input.width) {
    return {};
  }
  const bool told = origin_of(maps).sigmoid && origin_of(maps, {0, 1, 0, 0}).is_raw() &&
                    origin_of(maps, {0, 5, 0, 0}).softmax;
  return told ? Fit{Strength::graph,
                    "its one map has an objectness, a box and a softmax over the classes"}
              : Fit{};
}

Head head_fastestdet(const Evidence& evidence) {
  const Value maps = evidence.outputs[0];
  const int64_t columns = maps.extent(3);
  const int64_t lines = maps.extent(2);
  const Value rows = transpose(reshape(maps, {maps.extent(1), lines * columns}), {1, 0});
  const auto power = [](Value x, double exponent) {
    return compute(Opcode::pow, {x, x.make_scalar(exponent)});
  };
  const auto width = static_cast<float>(evidence.input.width);
  const auto height = static_cast<float>(evidence.input.height);
  return box_head(
      {power(slice(rows, 1, 5, rows.extent(1) - 5), 0.4), power(slice(rows, 1, 0, 1), 0.6),
       slice(rows, 1, 1, 4)},
      [=](const Candidate& candidate) {
        const std::span box = candidate.payload;
        const auto [y, x] = std::div(int64_t{candidate.row}, columns);
        return centred(
            candidate,
            (static_cast<float>(x) + std::tanh(box[0])) * width / static_cast<float>(columns),
            (static_cast<float>(y) + std::tanh(box[1])) * height / static_cast<float>(lines),
            width / (1 + std::exp(-box[2])), height / (1 + std::exp(-box[3])));
      });
}

// Class, objectness, box and landmarks.
std::vector<Value> yunet_outputs(const Evidence& evidence) {
  constexpr int64_t kColumns[] = {1, 1, 4, 10};
  auto levels = levels_of(evidence, std::size(kColumns));
  for (auto& level : levels)
    std::ranges::stable_sort(level, {}, [](Value rows) { return rows.extent(1); });
  std::vector<Value> joined;
  for (size_t kind = 0; kind < std::size(kColumns) && !levels.empty(); ++kind) {
    std::vector<Value> parts;
    for (const auto& level : levels) {
      if (level[kind].extent(1) != kColumns[kind]) return {};
      parts.push_back(level[kind]);
    }
    joined.push_back(concat(parts, 0));
  }
  return joined;
}

std::optional<Fit> fit_yunet(const Evidence& evidence) {
  if (yunet_outputs(evidence).empty()) return {};
  return Fit{Strength::graph, "it has two scores, a box and five landmarks for each stride"};
}

Head head_yunet(const Evidence& evidence) {
  const std::vector<Value> outputs = yunet_outputs(evidence);
  const auto root = [](Value score) { return sqrt(min(max(score, 0), 1)); };
  Head head =
      box_head({root(outputs[0]), root(outputs[1]), concat({outputs[2], outputs[3]}, 1)},
               [input = evidence.input](const Candidate& candidate) {
                 const Cell cell = cell_at(candidate.row, input);
                 Detection face = from_offsets(candidate, cell);
                 for (size_t at = 4; at < candidate.payload.size(); at += 2) {
                   face.keypoints.push_back({{(cell.x + candidate.payload[at]) * cell.stride,
                                              (cell.y + candidate.payload[at + 1]) * cell.stride}});
                 }
                 return face;
               });
  head.labels = {"face"};
  head.skeleton = usual_skeleton(5);
  return head;
}

constexpr Recipe kNanoDetRecipe{.color_order = ColorOrder::bgr,
                                .mean = {103.53F, 116.28F, 123.675F},
                                .std = {57.375F, 57.12F, 58.395F}};

constexpr Family kFamilies[] = {
    {"nanodet", Task::detect, padded(kNanoDetRecipe), 0.35F, 0.6F, fit_by_level<false>,
     head_by_level},
    {"nanodet-plus", Task::detect, kNanoDetRecipe, 0.35F, 0.6F, fit_nanodet_plus,
     head_nanodet_plus},
    {"picodet", Task::detect, kImageNetRecipe, 0.4F, 0.6F, fit_by_level<true>, head_by_level},
    {"fastestdet",
     Task::detect,
     {.color_order = ColorOrder::bgr, .std = {255, 255, 255}},
     0.65F,
     0.45F,
     fit_fastestdet,
     head_fastestdet},
    {"yunet",
     Task::detect,
     {.input = {640, 640}, .color_order = ColorOrder::bgr, .resize = ResizeMode::shrink},
     0.6F,
     0.3F,
     fit_yunet,
     head_yunet},
};

}  // namespace

std::span<const Family> grid_families() { return kFamilies; }

}  // namespace clnn
