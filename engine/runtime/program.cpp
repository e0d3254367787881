#include "engine/runtime/program.h"

#include <algorithm>
#include <unordered_map>

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/library/describe.h"
#include "engine/library/rows.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

namespace clnn {
namespace {

constexpr int kMaxBatch = 1024;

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

size_t moved_bytes(const Step& step) {
  size_t bytes = element_count(step.output.shape) * size_of(step.output.type);
  for (const TensorView& input : step.inputs) {
    if (!input.constant) bytes += element_count(input.shape) * size_of(input.type);
  }
  return bytes;
}

std::vector<Launch::Argument> bind(const Dispatch& dispatch, const MemoryPlan& plan,
                                   Device& device) {
  std::vector<Launch::Argument> bound;
  for (size_t i = 0; i < dispatch.arguments.size(); ++i) {
    const Argument& argument = dispatch.arguments[i];
    if (const auto* storage = std::get_if<StorageArgument>(&argument)) {
      const StorageAddress& address = plan.storages[storage->storage];
      const size_t start = address.offset_bytes / size_of(dispatch.source.parameters[i].type);
      bound.emplace_back(Launch::Slot{address.buffer});
      bound.emplace_back(static_cast<int32_t>(start + storage->offset));
    } else if (const auto* bytes = std::get_if<ConstantArgument>(&argument)) {
      bound.emplace_back(device.upload(*bytes));
      bound.emplace_back(int32_t{0});
    } else if (const auto* real = std::get_if<float>(&argument)) {
      bound.emplace_back(*real);
    } else {
      bound.emplace_back(std::get<int32_t>(argument));
    }
  }
  return bound;
}

// By source, the launches that use it.
using Sources = std::unordered_map<std::string, std::vector<Launch*>>;

void compile(Engine& engine, const Sources& sources) {
  std::vector<const Sources::value_type*> work;
  for (const auto& source : sources) work.push_back(&source);
  for_each_in_parallel(work.size(), compile_threads(engine.info()), [&](size_t i) {
    const auto& [source, launches] = *work[i];
    const auto binary = with_context(to_string(launches[0]->choice), [&] {
      return engine.compile_context().build(work[i]->first, kOpenClOptions);
    });
    for (Launch* launch : launches) launch->binary = binary;
  });
}

}  // namespace

Layout plan_steps(Topology topology, const DeviceInfo& device, const BuildOptions& options) {
  const bool half = resolve(options.precision, device) == Precision::fp16;
  topology = drop_dead_nodes(topology);
  if (options.optimize) {
    topology = simplify(topology);
    topology = cancel_slices(topology);
    if (half && device.has_tensor_cores()) topology = pair_stem_pixels(topology);
    topology = fuse(topology);
  }
  return lay_out(topology, {half, options.reorder_inputs, device.is_cpu() ? 1 : kChannelAlignment});
}

std::shared_ptr<const Program> Program::build(std::shared_ptr<Engine> engine, Topology topology,
                                              const BuildOptions& options) {
  require(options.batch >= 1 && options.batch <= kMaxBatch,
          "the batch must be from 1 to {}, not {}", kMaxBatch, options.batch);
  auto program = std::make_shared<Program>();
  program->engine_ = std::move(engine);
  const DeviceInfo& device = program->engine_->info();
  program->batch_ = options.batch;
  program->precision_ = resolve(options.precision, device);
  program->inputs_ = ports_of(topology.inputs());
  program->outputs_ = ports_of(topology.outputs());

  Layout layout = plan_steps(std::move(topology), device, options);
  for (size_t i = 0; i < layout.inputs.size(); ++i) program->inputs_[i].view = layout.inputs[i];
  for (size_t i = 0; i < layout.outputs.size(); ++i) program->outputs_[i].view = layout.outputs[i];
  program->memory_plan_ =
      plan_memory(layout, options.batch, device.max_allocation_bytes, options.optimize);
  program->add_launches(std::move(layout), options);
  return program;
}

void Program::add_launches(Layout layout, const BuildOptions& options) {
  Sources sources;
  Tuner tuner(*engine_, options.tuning);
  launches_.reserve(layout.steps.size());
  for (Step& step : layout.steps) {
    with_context(fmt::format("node \"{}\" ({})", step.name, describe(step)), [&] {
      const Problem problem{step, engine_->info(), batch_};
      const std::vector<Choice> choices = match(problem);
      const Choice& choice = choices.at(tuner.choose(problem, choices));
      const Dispatch dispatch = choice.family->dispatch(problem, choice.parameters);
      launches_.push_back({step.name, describe(step), step.output.shape, choice,
                           multiply_adds(step), moved_bytes(step), nullptr,
                           bind(dispatch, memory_plan_, engine_->device()), dispatch.grid});
      sources[to_opencl(dispatch.source)].push_back(&launches_.back());
    });
    step = {};  // Frees the unpacked weights.
  }
  compile(*engine_, sources);
}

}  // namespace clnn
