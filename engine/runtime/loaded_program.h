#pragma once

#include "engine/compiler/plan.h"
#include "engine/runtime/bound_arguments.h"

namespace clnn {

struct Launch : LaunchSummary {
  std::shared_ptr<Binary> binary;
  std::vector<BoundArgument> arguments;
  std::function<Grid(int samples)> grid;
};

struct Program::Parts : ProgramOutline {
  std::shared_ptr<Engine> engine;
  std::vector<Launch> launches;
};

// Told of each layer that the tuner has measured. The first is the estimates' choice.
using TuningProgress = std::function<void(const Problem&, const std::vector<Measurement>&)>;

// Program::build(), with a report of the tuning.
std::shared_ptr<const Program> build_program(const std::shared_ptr<Engine>& engine,
                                             Topology topology, const BuildOptions& options,
                                             const TuningProgress& progress);

}  // namespace clnn
