#include "engine/compiler/plan.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/compiler/bundles.h"
#include "engine/compiler/pass_order.h"
#include "engine/dispatch/describe.h"
#include "engine/dispatch/layer_geometry.h"
#include "engine/passes/assign_types.h"
#include "engine/passes/chosen_outputs.h"
#include "engine/passes/provenance.h"

namespace clnn {
namespace {

constexpr int kMaxBatch = 1024;

std::vector<ProgramPort> ports_of(const std::vector<Port>& ports) {
  std::vector<ProgramPort> result;
  for (const Port& port : ports) result.push_back({port.name, port.type});
  return result;
}

Layout lay_out_for(const Topology& topology, const Target& target, const BuildOptions& options) {
  return lay_out(topology,
                 assign_types(topology, precision_for(target, options) == Precision::fp16),
                 {options.reorder_inputs, target.is_cpu ? 1 : kChannelAlignment});
}

// Notes in the outline what became of each primitive.
Topology optimize(Topology topology, const Target& target, const BuildOptions& options,
                  ProgramOutline& outline) {
  outline.original_names = primitive_names(topology);
  topology.mark_as_original();
  Topology optimized = run_passes(topology, target, options);
  auto fused = fused_primitives(topology, optimized);
  for (const std::string& name : primitive_names(optimized)) {
    outline.primitive_numbers.emplace(name, outline.primitives.size());
    outline.primitives.push_back({.name = name, .fused = std::move(fused[name])});
  }
  return optimized;
}

// Turns steps into a plan's launches, once its memory is planned.
class LaunchWriter {
 public:
  LaunchWriter(Plan& plan, const Target& target, const BuildOptions& options,
               const Measure& measure)
      : plan_(plan), target_(target), chooser_(options, measure) {}

  // The largest go alone, until the others suit one kernel.
  void add(std::span<const Step> bundle) {
    for (; !bundle.empty(); bundle = bundle.subspan(1)) {
      if (bundle.size() > 1 && add_shared(bundle)) return;
      const Step& step = bundle[0];
      with_context(fmt::format("node \"{}\" ({})", step.name, describe(step)),
                   [&] { add_alone(step); });
    }
  }

 private:
  bool add_shared(std::span<const Step> steps) {
    std::vector<Problem> problems;
    for (const Step& step : steps) problems.push_back({step, target_, plan_.batch});
    auto decisions = chooser_.choose_shared(problems);
    auto launch = decisions ? share_launch(problems, decisions->at(0).choice, plan_.memory_plan)
                            : std::nullopt;
    if (!launch) return false;
    append(*std::move(launch));
    for (size_t i = 0; i < steps.size(); ++i) record(steps[i], std::move(decisions->at(i)));
    return true;
  }

  void add_alone(const Step& step) {
    const Problem problem{step, target_, plan_.batch};
    KernelChooser::Decision decision = chooser_.choose(problem);
    Dispatch dispatch = decision.dispatch(problem);
    PlannedLaunch launch{{step.name, describe(step), step.output.shape, decision.choice,
                          multiply_adds(step), moved_bytes(step)},
                         decision.kernel_name(),
                         std::make_shared<const KernelText>(text_of(dispatch.source))};
    launch.grid = dispatch.grid;
    launch.arguments = bind_arguments(
        std::move(dispatch), [&](int storage) { return plan_.memory_plan.storages[storage]; });
    append(std::move(launch));
    record(step, std::move(decision));
  }

  void append(PlannedLaunch launch) {
    launch.source = sources_.try_emplace(launch.source->source, launch.source).first->second;
    plan_.launches.push_back(std::move(launch));
  }

  void record(const Step& step, KernelChooser::Decision decision) {
    const auto [number, is_new] =
        plan_.primitive_numbers.emplace(step.name, plan_.primitives.size());
    // A copy into an output has that output's name.
    if (is_new) plan_.primitives.push_back({step.name});
    Primitive& primitive = plan_.primitives[number->second];
    primitive.operations.push_back(describe(step));
    primitive.kernels.push_back(decision.kernel_name());
    std::ranges::move(decision.rejections, std::back_inserter(primitive.rejections));
  }

  Plan& plan_;
  const Target& target_;
  KernelChooser chooser_;
  std::map<std::string_view, std::shared_ptr<const KernelText>> sources_;  // By their own text.
};

}  // namespace

Layout plan_steps(Topology topology, const Target& target, const BuildOptions& options) {
  return lay_out_for(run_passes(std::move(topology), target, options), target, options);
}

Plan plan(Topology topology, const Target& target, const BuildOptions& options,
          const Measure& measure) {
  require(options.batch >= 1 && options.batch <= kMaxBatch,
          "the batch must be from 1 to {}, not {}", kMaxBatch, options.batch);
  require(options.kernels.empty() || target.dialect == Dialect::opencl_c,
          "an application's kernels are OpenCL C, and {} runs GLES. Choose an OpenCL device",
          target.name);
  if (!options.outputs.empty()) choose_outputs(topology, options.outputs);
  if (options.debug) expose_primitives(topology);
  Plan result{{.batch = options.batch,
               .precision = precision_for(target, options),
               .inputs = ports_of(topology.inputs()),
               .outputs = ports_of(topology.outputs())}};

  topology = optimize(std::move(topology), target, options, result);
  Layout layout = lay_out_for(std::exchange(topology, {}), target, options);
  for (size_t i = 0; i < layout.inputs.size(); ++i) result.inputs[i].view = layout.inputs[i];
  for (size_t i = 0; i < layout.outputs.size(); ++i) result.outputs[i].view = layout.outputs[i];
  if (options.batch_may_shrink) {
    result.batch = static_cast<int>(
        std::clamp<int64_t>(largest_batch(layout, target.max_allocation_bytes), 1, options.batch));
  }

  const std::vector<size_t> bundles = wants_bundles(target, options)
                                          ? bundle_steps(layout)
                                          : std::vector<size_t>(layout.steps.size(), 1);
  result.memory_plan = plan_memory(with_bundles_joined(layout, bundles), result.batch,
                                   target.max_allocation_bytes, options.optimize);
  LaunchWriter writer(result, target, options, measure);
  std::span<Step> rest = layout.steps;
  for (const size_t length : bundles) {
    writer.add(rest.first(length));
    std::ranges::fill(rest.first(length), Step{});  // Frees the unpacked weights.
    rest = rest.subspan(length);
  }
  return result;
}

}  // namespace clnn
