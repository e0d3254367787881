#pragma once

#include <vector>

#include "gst/meta/results.h"

// One of each kind of result, inside a picture of 200x100.

namespace clnn::gst::test {

// A grid with `inner` in its middle half, and 0 around that.
inline Mask framed_mask(const Box& area, Size size, uint8_t inner = 1) {
  std::vector<uint8_t> cells(static_cast<size_t>(size.width) * size.height);
  for (int y = size.height / 4; y < size.height * 3 / 4; ++y) {
    for (int x = size.width / 4; x < size.width * 3 / 4; ++x) cells[y * size.width + x] = inner;
  }
  return {area, size, std::make_shared<const std::vector<uint8_t>>(std::move(cells))};
}

inline Object sample_person() {
  return {.box = {20.25F, 20, 80, 90},
          .label = "person",
          .label_id = 0,
          .confidence = 0.75F,
          .track_id = 7,
          .predicted = true,
          .keypoints = {{{50, 30}, 0.9F}, {{40, 70}, 0.5F}},
          .skeleton = std::make_shared<const Skeleton>(Skeleton{{"nose", "knee"}, {{0, 1}}}),
          .mask = framed_mask({20, 20, 80, 90}, {6, 8}),
          .findings = {.attributes = {{"coat", "clothes", "red", 3, 0.5F},
                                      {"name tag", "reader", "Zoë"},
                                      {.name = "look", .embedding = {0.6F, 0.8F}}}},
          .zones = {{"hall", Dwell{1.5, 10}}},
          .crossings = {{"door", -1}}};
}

inline Object sample_ship() {
  return {.box = {128, 22, 172, 58},
          .label = "ship",
          .confidence = 0.5F,
          .rotated = RotatedBox{{150, 40}, 40, 20, 0.5F}};
}

inline FrameResults sample_frame() {
  using Labels = std::vector<std::string>;
  const auto scores = std::make_shared<const HostTensor>(HostTensor::of_reals({1, 3}, {1, 2, 3}));
  return {.skipped = true,
          .findings = {.attributes = {{"scene", "places", "harbour", 5, 0.25F}},
                       .segmentations = {{"land", framed_mask({0, 0, 200, 100}, {10, 8}, 2),
                                          std::make_shared<const Labels>(
                                              Labels{"background", "road", "water"})}},
                       .tensors = {{"places", "scores", "classification-generic-out", scores}}},
          .zones = {
              {.id = "hall", .points = {{10, 10}, {110, 14}, {90, 96}}, .inside = 1, .entered = 4},
              {.kind = ZoneState::Kind::tripwire,
               .id = "door",
               .points = {{120, 90}, {190, 70}},
               .backward = 1}}};
}

}  // namespace clnn::gst::test
