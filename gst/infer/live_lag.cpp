#include "gst/infer/live_lag.h"

#include <algorithm>

namespace clnn::gst {
namespace {

// A model that is too slow for good is kept this near to the present, as a part of the limit.
constexpr double kLagWhenOverloaded = 0.25;
// Skipping must win back so much of each second, or it is given up.
constexpr double kLeastProgress = 0.1;

}  // namespace

bool LiveLag::must_skip(const Arrival& frame, double limit) {
  const double lost =
      last_ ? (frame.now - last_->now) - (frame.timestamp - last_->timestamp) : frame.held_up;
  last_ = frame;
  lag_ = std::max(lag_ + lost, 0.0);
  own_lag_ = std::max(own_lag_ + std::min(lost, frame.held_up), 0.0);

  if (skipping_ && lost > kLeastProgress) skipping_ = {frame.now, lag_};  // A new setback.
  if (skipping_ && frame.now - skipping_->since >= 1) {
    // The source may have waited for us instead of queueing frames, so there is no backlog.
    if (frame.work_ahead == 0 && lag_ > skipping_->lag - kLeastProgress) lag_ = own_lag_ = 0;
    skipping_.reset();
  }
  if (own_lag_ + frame.work_ahead > limit) {
    overloaded_ = true;
  } else if (lag_ == 0 && frame.work_ahead == 0 && !skipping_) {
    overloaded_ = false;
  }

  const bool skip = overloaded_ && lag_ + frame.work_ahead > kLagWhenOverloaded * limit;
  if (!skip) {
    skipping_.reset();
  } else if (!skipping_) {
    skipping_ = {frame.now, lag_};
  }
  return skip;
}

}  // namespace clnn::gst
