#include "engine/runtime/program.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/parallel.h"
#include "engine/graph/graphviz.h"
#include "engine/library/describe.h"
#include "engine/library/rows.h"
#include "engine/passes/chosen_outputs.h"
#include "engine/passes/passes.h"
#include "engine/passes/provenance.h"
#include "engine/passes/rewrite.h"
#include "engine/runtime/group_limit.h"
#include "engine/runtime/side_by_side.h"

namespace clnn {
namespace {

constexpr int kMaxBatch = 1024;
// Fusing gives a kernel up to so many, and commuting an upsampling one more.
constexpr int kMostFusedBuffers = 8;
// In a batch. Past it, a deep separable layer is slower on tensor cores than its two halves.
constexpr int kMostDeepSeparablePixels = 2048;

Precision resolve(Precision precision, const DeviceInfo& device) {
  if (precision != Precision::automatic) return precision;
  const bool faster = device.has_tensor_cores() || (!device.is_cpu() && device.half_arithmetic);
  return faster ? Precision::fp16 : Precision::fp32;
}

std::vector<ProgramPort> ports_of(const std::vector<Port>& ports) {
  std::vector<ProgramPort> result;
  for (const Port& port : ports) result.push_back({port.name, port.type});
  return result;
}

// By source, the launches that use it.
using Sources = std::map<KernelText, std::vector<Launch*>>;

void compile(Engine& engine, const Sources& sources) {
  std::vector<const Sources::value_type*> work;
  for (const auto& source : sources) work.push_back(&source);
  for_each_in_parallel(work.size(), compile_threads(engine.info()), [&](size_t i) {
    const auto& [source, launches] = *work[i];
    const auto binary = with_context(to_string(launches[0]->choice), [&] {
      return work[i]->first.build(engine.compile_context());
    });
    for (Launch* launch : launches) launch->binary = binary;
  });
}

void dump_graph(const Topology& topology, const std::filesystem::path& folder,
                const std::string& name) {
  if (folder.empty()) return;
  std::error_code told_by_the_write;
  std::filesystem::create_directories(folder, told_by_the_write);
  with_context("cannot dump the graph into " + folder.string(),
               [&] { write_file(folder / name, to_graphviz(topology)); });
}

bool has_more_weights(const Topology& topology, int64_t limit) {
  for (NodeId id = 0; id < topology.size(); ++id) {
    if (topology.constant(id) && element_count(topology[id].shape) > limit) return true;
  }
  return false;
}

Topology run_passes(Topology topology, const DeviceInfo& device, const BuildOptions& options) {
  const bool half = resolve(options.precision, device) == Precision::fp16;
  const bool rewrites = options.optimize && options.fuse && !options.debug;
  const bool tensor_cores = rewrites && half && device.has_tensor_cores();
  // An application's kernels are matched to the layers as it knows them.
  const bool joins_layers = rewrites && options.kernels.empty();
  const bool cpu_vectors = device.is_cpu() && !half;
  // Half of a buffer, as kernels pad the weights to whole tiles.
  const auto max_weights = static_cast<int64_t>(device.max_allocation_bytes / sizeof(float) / 2);
  const bool splits = has_more_weights(topology, max_weights);
  const auto split = [&](const Topology& each) { return split_large_layers(each, max_weights); };
  const auto fuse_within_limits = [&](const Topology& each) {
    return fuse(each, device.max_kernel_buffers);
  };
  const auto fold_norms = [&](const Topology& each) {
    return fold_layer_norm(each, options.batch);
  };
  const auto join_pairs = [&](const Topology& each) {
    return join_separable(each,
                          tensor_cores ? kMostDeepSeparablePixels / options.batch : kMaxElements);
  };
  const bool spare_buffers = device.max_kernel_buffers > kMostFusedBuffers;
  const struct {
    const char* name;
    std::function<Topology(const Topology&)> run;
    bool wanted;
  } passes[] = {{"drop_dead_nodes", drop_dead_nodes, true},
                {"simplify", simplify, rewrites},
                {"cancel_slices", cancel_slices, rewrites},
                {"pair_stem_pixels", pair_stem_pixels, tensor_cores},
                {"recognise_attention", recognise_attention, tensor_cores && joins_layers},
                {"attend_in_place", attend_in_place, tensor_cores && joins_layers},
                {"recognise_expectation", recognise_expectation, joins_layers},
                {"split_large_layers", split, splits},
                {"fuse", fuse_within_limits, rewrites},
                {"fuse_across_views", fuse_across_views, joins_layers && spare_buffers},
                {"join_squeeze_excite", join_squeeze_excite, tensor_cores && joins_layers},
                {"gather_shuffles", gather_shuffles, joins_layers},
                {"join_separable", join_pairs, (tensor_cores || cpu_vectors) && joins_layers},
                {"merge_siblings", merge_siblings, joins_layers && !splits},
                {"commute_upsampling", commute_upsampling, joins_layers && spare_buffers},
                {"fold_layer_norm", fold_norms, tensor_cores && joins_layers}};
  int number = 0;
  dump_graph(topology, options.graph_dump_folder, "0-original.dot");
  for (const auto& [name, run, wanted] : passes) {
    if (!wanted) continue;
    topology = run(topology);
    dump_graph(topology, options.graph_dump_folder, fmt::format("{}-{}.dot", ++number, name));
  }
  return topology;
}

Layout lay_out_for(const Topology& topology, const DeviceInfo& device,
                   const BuildOptions& options) {
  const bool half = resolve(options.precision, device) == Precision::fp16;
  return lay_out(topology, {half, options.reorder_inputs, device.is_cpu() ? 1 : kChannelAlignment});
}

std::optional<int> tightest_exceeded_limit(const Program& program) {
  std::optional<int> tightest;
  std::set<const Binary*> asked;  // Many launches share one, and its group size is compiled in.
  for (const Launch& launch : program.launches()) {
    if (!asked.insert(launch.binary.get()).second) continue;
    const auto limit =
        limit_below(program.engine().device(), *launch.binary, launch.grid(1).group_size);
    if (limit && (!tightest || *limit < *tightest)) tightest = limit;
  }
  return tightest;
}

// Stands in a launch's choice for any kernel of the application's.
const KernelFamily kApplication{.name = "application"};

}  // namespace

Layout plan_steps(Topology topology, const DeviceInfo& device, const BuildOptions& options) {
  return lay_out_for(run_passes(std::move(topology), device, options), device, options);
}

Topology Program::optimize_and_record(Topology topology, const BuildOptions& options) {
  original_names_ = primitive_names(topology);
  topology.mark_as_original();
  Topology optimized = run_passes(topology, engine_->info(), options);
  auto fused = fused_primitives(topology, optimized);
  for (const std::string& name : primitive_names(optimized)) {
    primitive_numbers_.emplace(name, primitives_.size());
    primitives_.push_back({.name = name, .fused = std::move(fused[name])});
  }
  return optimized;
}

void Program::record(const Launch& launch, Contest contest) {
  const auto [number, is_new] = primitive_numbers_.emplace(launch.name, primitives_.size());
  // A copy into an output has that output's name.
  if (is_new) primitives_.push_back({launch.name});
  Primitive& primitive = primitives_[number->second];
  primitive.operations.push_back(launch.operation);
  primitive.kernels.push_back(contest.winner != nullptr ? contest.winner->name
                                                        : to_string(launch.choice));
  std::ranges::move(contest.rejections, std::back_inserter(primitive.rejections));
}

std::shared_ptr<const Program> Program::build(std::shared_ptr<Engine> engine, Topology topology,
                                              const BuildOptions& options) {
  require(options.batch >= 1 && options.batch <= kMaxBatch,
          "the batch must be from 1 to {}, not {}", kMaxBatch, options.batch);
  DeviceInfo device = engine->info();
  require(options.kernels.empty() || device.api == Api::opencl,
          "an application's kernels are OpenCL C, and {} runs GLES. Choose an OpenCL device",
          device.name);
  if (!may_limit_groups(device))
    return build_for(device, std::move(engine), std::move(topology), options);
  for (;;) {
    auto program = build_for(device, engine, topology, options);
    const std::optional<int> limit = tightest_exceeded_limit(*program);
    if (!limit) return program;
    require(*limit < device.max_group_size, "{} runs a kernel in groups of only {}", device.name,
            *limit);
    device.max_group_size = *limit;
  }
}

std::shared_ptr<const Program> Program::build_for(const DeviceInfo& device,
                                                  std::shared_ptr<Engine> engine, Topology topology,
                                                  const BuildOptions& options) {
  auto program = std::make_shared<Program>();
  program->engine_ = std::move(engine);
  program->batch_ = options.batch;
  program->precision_ = resolve(options.precision, device);
  if (!options.outputs.empty()) choose_outputs(topology, options.outputs);
  if (options.debug) expose_primitives(topology);
  program->inputs_ = ports_of(topology.inputs());
  program->outputs_ = ports_of(topology.outputs());

  topology = program->optimize_and_record(std::move(topology), options);
  Layout layout = lay_out_for(std::exchange(topology, {}), device, options);
  for (size_t i = 0; i < layout.inputs.size(); ++i) program->inputs_[i].view = layout.inputs[i];
  for (size_t i = 0; i < layout.outputs.size(); ++i) program->outputs_[i].view = layout.outputs[i];
  if (options.batch_may_shrink) {
    program->batch_ = static_cast<int>(
        std::clamp<int64_t>(largest_batch(layout, device.max_allocation_bytes), 1, options.batch));
  }
  program->add_launches(std::move(layout), device, options);
  return program;
}

void Program::add_launches(Layout layout, const DeviceInfo& device, const BuildOptions& options) {
  const std::vector<size_t> runs = wants_side_by_side(device, options)
                                       ? bundle_steps(layout)
                                       : std::vector<size_t>(layout.steps.size(), 1);
  memory_plan_ = plan_memory(with_bundles_joined(layout, runs), batch_, device.max_allocation_bytes,
                             options.optimize);
  Sources sources;
  Tuner tuner(*engine_, options.tuning);
  const auto address_of = [&](int storage) { return memory_plan_.storages[storage]; };
  launches_.reserve(layout.steps.size());
  const auto add_shared = [&](std::span<const Step> steps) {
    auto shared = share_launch(steps, engine_->device(), batch_, memory_plan_);
    if (!shared) return false;
    sources[shared->source].push_back(&launches_.emplace_back(std::move(shared->launch)));
    for (const Step& step : steps) {
      record({step.name, describe(step), {}, launches_.back().choice},
             hold_contest({step, device, batch_}, {}));
    }
    return true;
  };
  const auto add_alone = [&](const Step& step) {
    with_context(fmt::format("node \"{}\" ({})", step.name, describe(step)), [&] {
      const Problem problem{step, device, batch_};
      Contest contest = hold_contest(problem, options.kernels);
      Choice choice{&kApplication};
      if (contest.winner == nullptr) {
        const std::vector<Choice> choices = match(problem);
        choice = choices.at(tuner.choose(problem, choices));
      }
      const Dispatch dispatch = contest.winner != nullptr
                                    ? dispatch_application(*contest.winner, problem)
                                    : choice.dispatch(problem);
      launches_.push_back({step.name, describe(step), step.output.shape, choice,
                           multiply_adds(step), moved_bytes(step), nullptr,
                           bind_arguments(dispatch, address_of, engine_->device()), dispatch.grid});
      const KernelText source = text_of(dispatch.source);
      // So that an error in the application's source is told with its kernel's name.
      if (contest.winner != nullptr) {
        with_context(contest.winner->name, [&] { source.build(engine_->compile_context()); });
      }
      sources[source].push_back(&launches_.back());
      record(launches_.back(), std::move(contest));
    });
  };
  std::span<Step> rest = layout.steps;
  for (const size_t length : runs) {
    // The largest go alone, until the others suit one kernel.
    for (auto run = rest.first(length); !run.empty(); run = run.subspan(1)) {
      if (run.size() > 1 && add_shared(run)) break;
      add_alone(run[0]);
    }
    std::ranges::fill(rest.first(length), Step{});  // Frees the unpacked weights.
    rest = rest.subspan(length);
  }
  compile(*engine_, sources);
}

}  // namespace clnn
