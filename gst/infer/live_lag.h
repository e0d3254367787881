#pragma once

#include <optional>

namespace clnn::gst {

// Decides which frames of a live source to skip, so that a slow model does not fall ever further
// behind. It compares the pace of arrivals with that of the timestamps, and so needs no common
// clock with the camera. All times are in seconds.
class LiveLag {
 public:
  struct Arrival {
    double now = 0;
    double timestamp = 0;  // Never steps back.
    // Since the last frame: the time spent waiting for the device, or building a model.
    double held_up = 0;
    double work_ahead = 0;  // For how long the device is still busy with earlier frames.
  };

  // Call it for every frame.
  bool must_skip(const Arrival& frame, double limit);

 private:
  std::optional<Arrival> last_;
  double lag_ = 0;
  double own_lag_ = 0;  // The part that the model caused. Skipping does not help with the rest.
  bool overloaded_ = false;

  struct Progress {
    double since = 0;
    double lag = 0;
  };
  std::optional<Progress> skipping_;
};

}  // namespace clnn::gst
