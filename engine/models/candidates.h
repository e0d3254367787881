#pragma once

#include "engine/models/family.h"

// What detectors share: candidates are filtered by score on the device, and the few that come back
// are decoded and suppressed on the host.

namespace clnn {

struct Candidates {
  Value scores;                  // [R, C], within 0..1.
  std::optional<Value> factors;  // [R, 1], the objectness.
  Value payload;                 // [R, P], from which the box is decoded.
};

struct Candidate {
  int row = 0;
  float score = 0;
  int class_index = 0;
  std::span<const float> payload;
};

using DecodeBox = std::function<Detection(const Candidate& candidate)>;
// Work that is only worth doing for a box that suppression kept.
using FinishBox = std::function<void(Detection& kept, const Candidate& candidate, const Job& job)>;

Head box_head(const Candidates& candidates, DecodeBox decode, FinishBox finish = {});

// For models that pick their best rows themselves: `corners` is [R, 4], and the others [R, 1].
// Boxes are multiplied by `scale`.
Head finished_head(const Evidence& evidence, Value corners, Value scores, Value classes,
                   Size scale = {1, 1});
// Such models do not say how many classes they have. Unnamed, they are most likely COCO's.
void assume_classes(Head& head, const Evidence& evidence, int unnamed_count = 80);
int class_number(float value);

Detection centred(const Candidate& candidate, float x, float y, float width, float height);
// Both take the payload's first four values, multiplied by `scale`.
Detection from_centre(const Candidate& candidate, Size scale = {1, 1});
Detection from_corners(const Candidate& candidate, Size scale = {1, 1});

// [1, R, C] as [R, C], if it is that.
std::optional<Value> as_rows(Value output);

int64_t cell_count(Size input, int stride);
// Whether so many cells make up the grids of some neighbouring strides, the first from `finest` to
// `coarsest`.
bool is_cell_count(int64_t count, Size input, int finest = 4, int coarsest = 64);

}  // namespace clnn
