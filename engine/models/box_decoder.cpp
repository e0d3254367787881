#include "engine/models/box_decoder.h"

#include <algorithm>
#include <cmath>

#include "engine/models/candidates.h"
#include "engine/models/class_names.h"

namespace clnn {
namespace {

using Field = BoxLayout::Field;
using Coding = BoxLayout::Box;

float logistic(float x) { return 1 / (1 + std::exp(-x)); }

// The mean bin, under a softmax.
float distance(std::span<const float> logits) {
  if (logits.size() == 1) return logits[0];
  const float largest = std::ranges::max(logits);
  float sum = 0;
  float total = 0;
  for (size_t bin = 0; bin < logits.size(); ++bin) {
    const float weight = std::exp(logits[bin] - largest);
    sum += weight * static_cast<float>(bin);
    total += weight;
  }
  return sum / total;
}

// Where a row lies along one axis of the input, in pixels.
struct Place {
  float point = 0;
  float stride = 1;
  float anchor = 1;
  float centre_scale = 1;
};

class RowDecoder {
 public:
  RowDecoder(const BoxTable& table, Size input)
      : layout_(table.layout),
        levels_(table.levels),
        input_(input),
        box_columns_(table[Field::box].extent(1)),
        has_sigmoid_(origin_of(table[Field::box]).sigmoid) {}

  Detection operator()(const Candidate& candidate) const {
    const std::array places = places_of(candidate.row);
    const auto [left, right] = edges(candidate.payload, 0, places[0]);
    const auto [top, bottom] = edges(candidate.payload, 1, places[1]);
    Detection found{{left, top, right, bottom}, candidate.score, candidate.class_index};
    const std::span points = candidate.payload.subspan(box_columns_);
    for (size_t at = 0; at < points.size(); at += layout_.keypoint_values) {
      found.keypoints.push_back({{keypoint(points[at + column(0)], places[0], left, right),
                                  keypoint(points[at + column(1)], places[1], top, bottom)},
                                 layout_.keypoint_values == 3 ? logistic(points[at + 2]) : 1});
    }
    return found;
  }

 private:
  size_t column(size_t axis) const { return layout_.y_first ? 1 - axis : axis; }

  std::array<Place, 2> places_of(int64_t row) const {
    const std::array sides{static_cast<float>(input_.width), static_cast<float>(input_.height)};
    std::array<Place, 2> places;
    for (size_t axis = 0; axis < 2 && layout_.in_fractions; ++axis)
      places[axis].stride = sides[axis];
    if (levels_.empty()) return places;
    size_t number = 0;
    while (row >= levels_.at(number).rows()) row -= levels_[number++].rows();
    const Level& level = levels_[number];
    const auto [cell, anchor] = std::div(row, std::ssize(level.anchors));
    const std::array counts{level.cells.width, level.cells.height};
    const std::array cells{cell % counts[0], cell / counts[0]};
    for (size_t axis = 0; axis < 2; ++axis) {
      const float stride = layout_.cells_span_input ? sides[axis] / static_cast<float>(counts[axis])
                                                    : static_cast<float>(level.stride);
      const float size = level.anchors[anchor][axis];
      places[axis] = {(static_cast<float>(cells[axis]) + layout_.cell_offset) * stride, stride,
                      layout_.cells_span_input ? std::min(size, sides[axis]) : size,
                      number < layout_.centre_scales.size() ? layout_.centre_scales[number] : 1};
    }
    return places;
  }

  float position(float value, const Place& place) const {
    const float unit = layout_.box == Coding::priors   ? layout_.variances[0] * place.anchor
                       : layout_.box == Coding::pixels ? 1
                                                       : place.stride;
    return place.point + value * unit;
  }

  std::pair<float, float> edges(std::span<const float> box, size_t axis, const Place& place) const {
    const size_t bins = box_columns_ / 4;
    const float first = distance(box.subspan(column(axis) * bins, bins));
    const float second = distance(box.subspan((2 + column(axis)) * bins, bins));
    const auto around = [&](float centre, float size) {
      const float at = position(centre, place);
      return std::pair(at - size / 2, at + size / 2);
    };
    const auto share = [&](float value) { return has_sigmoid_ ? value : logistic(value); };
    switch (layout_.box) {
      case Coding::corners: return {position(first, place), position(second, place)};
      case Coding::centred: return around(first, second * place.stride);
      case Coding::distances: return {position(-first, place), position(second, place)};
      case Coding::offsets: return around(first, place.anchor * std::exp(second));
      case Coding::priors:
        return around(first, place.anchor * std::exp(layout_.variances[1] * second));
      case Coding::pixels: return around(first, second);
      case Coding::yolo_v3:
        return around((share(first) - 0.5F) * place.centre_scale + 0.5F,
                      place.anchor * std::exp(second));
      case Coding::yolo_v5: break;
    }
    return around(2 * share(first) - 0.5F, 4 * share(second) * share(second) * place.anchor);
  }

  float keypoint(float value, const Place& place, float start, float end) const {
    switch (layout_.keypoint_coding) {
      case BoxLayout::Keypoints::anchors: return place.point + value * place.anchor;
      case BoxLayout::Keypoints::doubled: return place.point + (2 * value - 0.5F) * place.stride;
      case BoxLayout::Keypoints::in_box: return std::lerp(start, end, value);
      case BoxLayout::Keypoints::as_centre: break;
    }
    return position(value, place);
  }

  BoxLayout layout_;
  std::vector<Level> levels_;
  Size input_;
  size_t box_columns_;
  bool has_sigmoid_;
};

Candidates candidates_of(const BoxTable& table) {
  const BoxLayout& layout = table.layout;
  Candidates all{table[Field::scores], {}, table[Field::box]};
  if (table.columns.contains(Field::objectness)) all.factors = table[Field::objectness];
  if (table.columns.contains(Field::keypoints))
    all.payload = concat({all.payload, table[Field::keypoints]}, 1);
  if (layout.scores == BoxLayout::Scores::sigmoid) {
    all.scores = with_sigmoid(all.scores);
    if (all.factors) all.factors = with_sigmoid(*all.factors);
  } else if (layout.scores == BoxLayout::Scores::softmax) {
    if (origin_of(all.scores).is_raw()) all.scores = add_node(op::Softmax{1}, {all.scores});
    all.scores = slice(all.scores, 1, 1, table.class_count());
  }
  if (layout.geometric_mean && all.factors) {
    const auto root = [](Value score) { return sqrt(min(max(score, 0), 1)); };
    all.scores = root(all.scores);
    all.factors = root(*all.factors);
  }
  return all;
}

}  // namespace

Head table_head(const Evidence& evidence, const BoxTable& table) {
  Head head = box_head(candidates_of(table), RowDecoder(table, evidence.input));
  if (table.columns.contains(Field::keypoints))
    head.skeleton = usual_skeleton(table.layout.keypoints);
  return head;
}

}  // namespace clnn
