#include "gst/zones/jump_filter.h"

#include <cmath>

#include "gst/zones/shapes.h"

namespace clnn::gst {
namespace {

// A sample may be this far from where it was expected: in sizes of the box, and in steps.
constexpr float kSizeTolerance = 0.15F;
constexpr float kStepTolerance = 0.6F;
constexpr float kLargestResize = 1.25F;

// In sizes of the box.
float gap(Point a, Point b, Point size) {
  return std::hypot((a.x - b.x) / size.x, (a.y - b.y) / size.y);
}

float ratio(float a, float b) { return std::max(a, b) / std::min(a, b); }

}  // namespace

void JumpFilter::add(const Sample& sample, std::vector<Sample>& certain) {
  if (const auto doubtful = std::exchange(waiting_, {})) {
    const double span = sample.when.seconds - last_->when.seconds;
    const double share = span > 0 ? (doubtful->when.seconds - last_->when.seconds) / span : 0.5;
    // It was a jump if the path is straighter without it.
    const float detour = gap(doubtful->at, between(last_->at, sample.at, share), last_->size);
    const float departure = gap(sample.at, expected_at(sample.when.seconds), last_->size);
    if (detour <= departure) accept(*doubtful, certain);
    if (detour <= departure && gap(sample.at, doubtful->at, last_->size) <= kSizeTolerance) {
      return accept(sample, certain);
    }
  }
  if (is_expected(sample)) {
    accept(sample, certain);
  } else {
    waiting_ = sample;
  }
}

bool JumpFilter::is_expected(const Sample& sample) const {
  if (!last_) return true;
  if (!velocity_) {
    return std::max(ratio(sample.size.x, last_->size.x), ratio(sample.size.y, last_->size.y)) <=
           kLargestResize;
  }
  const Point expected = expected_at(sample.when.seconds);
  return gap(sample.at, expected, last_->size) <=
         kSizeTolerance + kStepTolerance * gap(expected, last_->at, last_->size);
}

Point JumpFilter::expected_at(double seconds) const {
  const auto interval = static_cast<float>(seconds - last_->when.seconds);
  const Point velocity = velocity_.value_or(Point{});
  return {last_->at.x + velocity.x * interval, last_->at.y + velocity.y * interval};
}

void JumpFilter::accept(const Sample& sample, std::vector<Sample>& certain) {
  if (last_ && sample.when.seconds > last_->when.seconds) {
    const auto interval = static_cast<float>(sample.when.seconds - last_->when.seconds);
    velocity_ = {(sample.at.x - last_->at.x) / interval, (sample.at.y - last_->at.y) / interval};
  }
  last_ = sample;
  certain.push_back(sample);
}

void JumpFilter::stretch(Point factors) {
  for (std::optional<Sample>* sample : {&last_, &waiting_}) {
    if (!*sample) continue;
    (*sample)->at = stretched((*sample)->at, factors);
    (*sample)->size = stretched((*sample)->size, factors);
  }
  if (velocity_) velocity_ = stretched(*velocity_, factors);
}

}  // namespace clnn::gst
