#include "gst/infer/motion_gate.h"

#include <algorithm>
#include <cmath>

namespace clnn::gst {
namespace {

constexpr Size kCells{64, 36};
// In a cell's side. Their mean hides a sensor's noise.
constexpr int kSamples = 4;
// A cell has moved if its mean brightness, from 0 to 255, has changed by more.
constexpr float kNoiseLevel = 8;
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
  float moved = 0;
  for (size_t i = 0; i < seen_.size(); ++i) moved += std::abs(cells[i] - seen_[i]) > kNoiseLevel;
  const bool is_still = !seen_.empty() && still_frames_ < kMostStillFrames &&
                        moved < threshold * static_cast<float>(cells.size());
  still_frames_ = is_still ? still_frames_ + 1 : 0;
  if (!is_still) seen_ = std::move(cells);
  return !is_still;
}

}  // namespace clnn::gst
