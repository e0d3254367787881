#include "engine/models/candidates.h"

#include <algorithm>
#include <cmath>

#include "engine/base/error.h"
#include "engine/models/class_names.h"
#include "engine/vision/suppression.h"

namespace clnn {
namespace {

Value score_filter(const Candidates& candidates) {
  Topology& topology = candidates.scores.topology();
  const Value threshold(topology, topology.add_input("threshold", {1}));
  const Value factors = candidates.factors
                            ? *candidates.factors
                            : threshold.make_filled({candidates.scores.extent(0), 1}, 1);
  const Value best = add_node(op::BestClass{}, {candidates.scores, factors, threshold});
  return add_node(op::KeepAbove{}, {best, candidates.payload, threshold});
}

std::vector<Candidate> read_records(std::span<const float> records, size_t columns) {
  if (records[1] != 0) throw NotFinite();
  std::vector<Candidate> candidates;
  for (size_t at = columns; at < records.size(); at += columns) {
    const std::span record = checked_finite(records.subspan(at, columns));
    candidates.push_back({static_cast<int>(record[0]), checked_score(record[1]),
                          static_cast<int>(record[2]),
                          record.subspan(op::KeepAbove::kPayloadColumn)});
  }
  return candidates;
}

std::array<float, 4> scaled(const Candidate& candidate, Size scale) {
  const std::span box = candidate.payload;
  const auto across = static_cast<float>(scale.width);
  const auto down = static_cast<float>(scale.height);
  return {box[0] * across, box[1] * down, box[2] * across, box[3] * down};
}

}  // namespace

std::span<const float> checked_finite(std::span<const float> values) {
  if (!std::ranges::all_of(values, [](float x) { return std::isfinite(x); })) throw NotFinite();
  return values;
}

float checked_score(float score) {
  constexpr float kRounding = 0.02F;
  require(score >= -kRounding && score <= 1 + kRounding,
          "the model gave a score of {:.4g}, which is not from 0 to 1, so its preset does not fit "
          "it; clnn inspect shows why that was taken",
          score);
  return score;
}

Head box_head(const Candidates& candidates, DecodeBox decode, FinishBox finish) {
  const Value records = score_filter(candidates);
  Head head{.outputs = {records}, .class_count = candidates.scores.extent(1)};
  head.labels = usual_names(head.class_count);
  head.decode = [columns = records.extent(1), decode = std::move(decode),
                 finish = std::move(finish)](const Job& job, const Selection& selection) {
    std::vector<Candidate> all = read_records(job.output(0), columns);
    if (selection.prompts) {  // The spare classes repeat the last prompt.
      const int last = static_cast<int>(selection.prompts->texts.size()) - 1;
      for (Candidate& each : all) each.class_index = std::min(each.class_index, last);
    }
    if (!selection.class_thresholds.empty()) {
      // Before suppression, so that an unwanted class cannot hide a wanted one.
      std::erase_if(all, [&](const Candidate& each) { return !selection.keeps(decode(each)); });
    }
    std::vector<Detection> boxes(all.size());
    std::ranges::transform(all, boxes.begin(), decode);
    Results results;
    for (const size_t kept :
         suppress_overlaps(boxes, {selection.iou_threshold, selection.across_classes})) {
      if (finish) finish(boxes[kept], all[kept], job);
      results.detections.push_back(std::move(boxes[kept]));
    }
    return results;
  };
  return head;
}

Head finished_head(const Evidence& evidence, Value corners, Value scores, Value classes,
                   Size scale) {
  Head head = box_head({scores, {}, concat({corners, convert(classes, Numeric::real)}, 1)},
                       [scale](Candidate candidate) {
                         candidate.class_index = class_number(candidate.payload[4]);
                         return from_corners(candidate, scale);
                       });
  assume_classes(head, evidence);
  return head;
}

void assume_classes(Head& head, const Evidence& evidence, int unnamed_count) {
  head.class_count = evidence.names.empty() ? unnamed_count : std::ssize(evidence.names);
  head.class_count_is_assumed = evidence.names.empty();
  head.labels = usual_names(head.class_count);
}

int class_number(float value) {
  return static_cast<int>(std::lround(std::clamp(value, 0.0F, 1e6F)));
}

Detection centred(const Candidate& candidate, float x, float y, float width, float height) {
  return {{x - width / 2, y - height / 2, x + width / 2, y + height / 2},
          candidate.score,
          candidate.class_index};
}

Detection from_centre(const Candidate& candidate, Size scale) {
  const auto [x, y, width, height] = scaled(candidate, scale);
  return centred(candidate, x, y, width, height);
}

Detection from_corners(const Candidate& candidate, Size scale) {
  const auto [left, top, right, bottom] = scaled(candidate, scale);
  return {{left, top, right, bottom}, candidate.score, candidate.class_index};
}

std::optional<Value> as_rows(Value output) {
  if (output.rank() != 3 || output.extent(0) != 1 || output.numeric() != Numeric::real ||
      output.size() == 0) {
    return {};
  }
  return reshape(output, {output.extent(1), output.extent(2)});
}

int64_t cell_count(Size input, int stride) {
  return ceil_div(input.width, stride) * ceil_div(input.height, stride);
}

bool is_cell_count(int64_t count, Size input, int finest, int coarsest) {
  for (int first = finest; first <= coarsest; first *= 2) {
    int64_t total = 0;
    for (int stride = first; stride <= 64; stride *= 2) {
      total += cell_count(input, stride);
      if (total == count) return true;
    }
  }
  return false;
}

}  // namespace clnn
