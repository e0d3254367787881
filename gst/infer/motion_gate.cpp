#include "gst/infer/motion_gate.h"

#include <algorithm>
#include <cmath>

namespace clnn::gst {
namespace {

constexpr Size kCells{64, 36};
// In a cell's side. Their mean hides a sensor's noise.
constexpr int kSamples = 4;
// What the threshold hides is missed for no longer than this.
constexpr int kMostStillFrames = 24;

}  // namespace

MotionGate::MotionGate(std::shared_ptr<Engine> engine)
    : thumbnails_(std::move(engine), {kCells.width * kSamples, kCells.height * kSamples},
                  ColorOrder::grey) {}

bool MotionGate::has_changed(const Frame& frame, const Rect& region, float threshold) {
  const std::vector<float> samples = thumbnails_.of(frame, region);
  std::vector<float> cells(size_t{kCells.width} * kCells.height);
  for (size_t i = 0; i < samples.size(); ++i) {
    const size_t across = i / kSamples;
    cells[across / kCells.width / kSamples * kCells.width + across % kCells.width] +=
        samples[i] / (kSamples * kSamples);
  }
  const bool is_still = still_frames_ < kMostStillFrames &&
                        std::ranges::equal(cells, seen_, [&](float now, float before) {
                          return std::abs(now - before) <= threshold;
                        });
  still_frames_ = is_still ? still_frames_ + 1 : 0;
  if (!is_still) seen_ = std::move(cells);
  return !is_still;
}

}  // namespace clnn::gst
