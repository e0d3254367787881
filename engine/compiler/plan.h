#pragma once

#include <map>

#include "engine/compiler/binding.h"
#include "engine/dispatch/chooser.h"

// From a topology to launches. Nothing here touches a device.

namespace clnn {

// What a launch does, for reports.
struct LaunchSummary {
  std::string name;       // Of the model's node.
  std::string operation;  // With what was fused into it, as "conv 3x3 32>64 silu".
  Shape shape;            // Of the output.
  Choice choice;
  double multiply_adds = 0;  // For one sample, as are the
  size_t moved_bytes = 0;    // activations that it must read and write.
};

struct PlannedLaunch : LaunchSummary {
  std::string kernel_name;
  std::shared_ptr<const KernelText> source;  // Launches with equal text share it.
  std::vector<PlannedArgument> arguments;
  std::function<Grid(int samples)> grid;
  std::shared_ptr<const Step> step;  // If NeedsCheck asked for it. Of a shared launch, the first.
};

// Asked of each tuned kernel, from several threads.
using NeedsCheck = std::function<bool(const KernelText&)>;

// The parts of a plan that a loaded program keeps as they are.
struct ProgramOutline {
  int batch = 1;
  Precision precision = Precision::fp32;
  std::vector<ProgramPort> inputs;
  std::vector<ProgramPort> outputs;
  MemoryPlan memory_plan;
  std::vector<std::string> original_names;
  std::vector<Primitive> primitives;
  std::map<std::string, size_t, std::less<>> primitive_numbers;
};

struct Plan : ProgramOutline {
  std::vector<PlannedLaunch> launches;
};

Plan plan(Topology topology, const Target& target, const BuildOptions& options = {},
          const Measure& measure = {}, const NeedsCheck& needs_check = {});

// Its first half: the graph passes and the layout.
Layout plan_steps(Topology topology, const Target& target, const BuildOptions& options);

}  // namespace clnn
