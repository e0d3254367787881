#pragma once

#include <map>
#include <memory>
#include <vector>

#include "clnn/engine.hpp"
#include "engine/dispatch/matcher.h"
#include "engine/runtime/bound_arguments.h"

namespace clnn {

// Runs one step by itself on random inputs, with any of its kernels. All bytes around the inputs
// and under the output are 0xFF, a NaN, so that a stray read or a missing write shows. Every method
// blocks.
class StepRunner {
 public:
  struct Outcome {
    std::vector<HostTensor> outputs;  // One for each distinct sample.
    bool wrote_outside = false;
  };

  // The batch repeats `distinct_samples` different samples, and run() checks that many. Timing
  // needs `profiles`.
  StepRunner(Engine& engine, const Problem& problem, int distinct_samples, unsigned seed,
             bool profiles = true);

  // What the host's reference makes of one sample.
  HostTensor exact_output(int sample) const;

  // Makes the choice the one that run() and time() use.
  void load(const Dispatch& dispatch);
  Outcome run();
  // Runs it, and throws Error unless the first sample's result is this one, but for rounding.
  void check(const HostTensor& expected);
  // The least of `runs` times on the device for the whole batch.
  double time_microseconds(int runs);

 private:
  struct Block {
    size_t sample_bytes = 0;
    std::vector<std::byte> host;  // A guard, the distinct samples, and a guard.
    std::shared_ptr<Memory> memory;
  };

  Engine& engine_;
  const Problem& problem_;
  int samples_;
  std::map<int, Block> blocks_;           // By storage.
  std::vector<BoundArgument> arguments_;  // They hold the constants.
  std::unique_ptr<Kernel> kernel_;
  std::function<Grid(int)> grid_;
  std::unique_ptr<Queue> queue_;
};

// The relative_error that rounding explains, between a kernel and the exact result of a small step.
double tolerance_of(const Step& step, const HostTensor& expected);

// The largest difference, over the largest magnitude in `expected`; infinite where one is NaN.
double relative_error(const HostTensor& actual, const HostTensor& expected);

}  // namespace clnn
