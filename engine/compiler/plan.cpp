#include "engine/compiler/plan.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/compiler/bundles.h"
#include "engine/compiler/pass_order.h"
#include "engine/dispatch/describe.h"
#include "engine/dispatch/layer_geometry.h"
#include "engine/passes/byte_storage.h"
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

// None if the network is to run in floating point.
Grids grids_for(const Topology& original, const Target& target, const BuildOptions& options) {
  return runs_in_integers(target, options) ? calibrated_grids(original) : Grids{};
}

Layout lay_out_for(const Topology& topology, const Grids& grids, const Target& target,
                   const BuildOptions& options) {
  const LayoutOptions layout{options.reorder_inputs, target.is_cpu ? 1 : kChannelAlignment,
                             target.is_cpu ? kChannelAlignment : kByteAlignment};
  std::vector<ElementType> types =
      assign_types(topology, precision_for(target, options) == Precision::fp16);
  store_as_bytes(topology, grids, layout.byte_alignment, types);
  return lay_out(topology, types, layout);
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
               const Measure& measure, NeedsCheck needs_check)
      : plan_(plan),
        target_(target),
        chooser_(options, measure),
        needs_check_(std::move(needs_check)) {}

  // The largest go alone, until the others suit one kernel. The steps are left empty.
  void add(std::span<Step> bundle) {
    for (; !bundle.empty(); bundle = bundle.subspan(1)) {
      if (bundle.size() > 1 && add_shared(bundle)) {
        std::ranges::fill(bundle, Step{});
        return;
      }
      const std::string context = context_of(bundle[0]);
      with_context(context, [&] { add_alone(std::exchange(bundle[0], {})); });
    }
  }

  // Packs the weights, which is most of a warm start.
  void finish(size_t threads) {
    for_each_in_parallel(chosen_.size(), threads, [&](size_t i) {
      const Step step = std::move(chosen_[i].step);  // Its unpacked weights go with it.
      with_context(context_of(step), [&] {
        Dispatch dispatch = chosen_[i].decision.dispatch({step, target_, plan_.batch});
        PlannedLaunch& launch = plan_.launches[chosen_[i].launch];
        launch.source = std::make_shared<const KernelText>(text_of(dispatch.source));
        launch.grid = dispatch.grid;
        if (!chosen_[i].decision.application && !is_portable(dispatch.source)) offer(launch, step);
        launch.arguments = bind_arguments(
            std::move(dispatch), [&](int storage) { return plan_.memory_plan.storages[storage]; });
      });
    });
    std::map<std::string_view, std::shared_ptr<const KernelText>> sources;  // By their own text.
    for (PlannedLaunch& launch : plan_.launches)
      launch.source = sources.try_emplace(launch.source->source, launch.source).first->second;
  }

 private:
  struct Chosen {
    Step step;
    KernelChooser::Decision decision;
    size_t launch = 0;
  };

  static std::string context_of(const Step& step) {
    return fmt::format("node \"{}\" ({})", step.name, describe(step));
  }

  void offer(PlannedLaunch& launch, const Step& step) const {
    if (needs_check_ && needs_check_(*launch.source))
      launch.step = std::make_shared<const Step>(step);
  }

  bool add_shared(std::span<const Step> steps) {
    std::vector<Problem> problems;
    for (const Step& step : steps) problems.push_back({step, target_, plan_.batch});
    auto decisions = chooser_.choose_shared(problems);
    auto launch = decisions ? share_launch(problems, decisions->at(0).choice, plan_.memory_plan)
                            : std::nullopt;
    if (!launch) return false;
    offer(plan_.launches.emplace_back(*std::move(launch)), steps[0]);
    for (size_t i = 0; i < steps.size(); ++i) record(steps[i], std::move(decisions->at(i)));
    return true;
  }

  void add_alone(Step step) {
    KernelChooser::Decision decision = chooser_.choose({step, target_, plan_.batch});
    plan_.launches.push_back({{step.name, describe(step), step.output.shape, decision.choice,
                               multiply_adds(step), moved_bytes(step)},
                              decision.kernel_name()});
    record(step, decision);
    chosen_.push_back({std::move(step), std::move(decision), plan_.launches.size() - 1});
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
  NeedsCheck needs_check_;
  std::vector<Chosen> chosen_;
};

}  // namespace

Layout plan_steps(Topology topology, const Target& target, const BuildOptions& options) {
  const Grids grids = grids_for(topology, target, options);
  topology.mark_as_original();
  return lay_out_for(run_passes(std::move(topology), target, options), grids, target, options);
}

Plan plan(Topology topology, const Target& target, const BuildOptions& options,
          const Measure& measure, const NeedsCheck& needs_check) {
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

  const Grids grids = grids_for(topology, target, options);
  topology = optimize(std::move(topology), target, options, result);
  Layout layout = lay_out_for(std::exchange(topology, {}), grids, target, options);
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
  LaunchWriter writer(result, target, options, measure, needs_check);
  std::span<Step> rest = layout.steps;
  for (const size_t length : bundles) {
    writer.add(rest.first(length));
    rest = rest.subspan(length);
  }
  // An application's callbacks are called on its own thread.
  writer.finish(options.kernels.empty() ? host_threads() : 1);
  return result;
}

}  // namespace clnn
