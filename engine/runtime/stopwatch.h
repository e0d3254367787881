#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "engine/runtime/replay.h"

namespace clnn {

// Times a program on a whole batch of random inputs that are already on the device. Every method
// blocks.
class Stopwatch {
 public:
  using Milliseconds = std::chrono::duration<double, std::milli>;

  // Runs the program once, to warm it up.
  explicit Stopwatch(std::shared_ptr<const Program> program);

  // From the first enqueue until the device has finished, for each run; sorted. At least 5 runs.
  std::vector<Milliseconds> time_runs(Milliseconds duration);
  // Each launch of one run, as the device timed it.
  std::vector<ProfilingInterval> profile();
  // The median time on the device for each launch.
  std::vector<Milliseconds> time_launches(int runs);
  // The last run's values of one output.
  HostTensor output(size_t number);

 private:
  std::shared_ptr<const Program> program_;
  std::unique_ptr<Queue> queue_;
  Replay replay_;
};

}  // namespace clnn
