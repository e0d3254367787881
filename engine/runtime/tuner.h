#pragma once

#include <filesystem>
#include <functional>

#include "engine/base/tuning.h"
#include "engine/library/selector.h"
#include "engine/runtime/engine.h"

namespace clnn {

struct Trial {
  const Choice* choice = nullptr;
  std::string failure;  // Why it was not timed: it did not build, or its output was wrong.
  double microseconds = 0;
};

struct TuningOptions {
  Tuning mode = Tuning::cache;
  std::filesystem::path cache;  // Empty for $XDG_CACHE_HOME/clnn/tuning.json.
  size_t max_trials = 24;       // For each layer, from the best estimate on.
  // Called after each layer that is measured. The first trial is the estimates' choice.
  std::function<void(const Problem&, const std::vector<Trial>&)> progress;
};

// Picks kernels while one program is built.
class Tuner {
 public:
  Tuner(Engine& engine, const TuningOptions& options);

  // A position in `choices`. Blocks while it measures.
  size_t choose(const Problem& problem, const std::vector<Choice>& choices);

 private:
  std::vector<Trial> measure(const Problem& problem, const std::vector<Choice>& choices);

  Engine& engine_;
  const TuningOptions& options_;
  Selector selector_;
};

}  // namespace clnn
