#include "engine/runtime/loaded_program.h"

#include <set>

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/runtime/first_use.h"
#include "engine/runtime/group_limit.h"
#include "engine/runtime/tuner.h"

namespace clnn {
namespace {

using Binaries = std::map<const KernelText*, std::shared_ptr<Binary>>;

Binaries compile(const Plan& plan, Engine& engine) {
  Binaries binaries;
  std::vector<const PlannedLaunch*> first_users;
  for (const PlannedLaunch& launch : plan.launches) {
    if (binaries.try_emplace(launch.source.get()).second) first_users.push_back(&launch);
  }
  for_each_in_parallel(first_users.size(), compile_threads(engine.target()), [&](size_t i) {
    const PlannedLaunch& launch = *first_users[i];
    binaries.at(launch.source.get()) = with_context(
        fmt::format("node \"{}\" ({}): {}", launch.name, launch.operation, launch.kernel_name),
        [&] { return launch.source->build(engine.compile_context()); });
  });
  return binaries;
}

std::shared_ptr<const Program> load(Plan plan, const std::shared_ptr<Engine>& engine) {
  auto parts = std::make_unique<Program::Parts>();
  parts->engine = engine;
  // The weights leave the host before the compiler needs its memory.
  for (PlannedLaunch& launch : plan.launches) {
    parts->launches.push_back({launch, nullptr,
                               upload_arguments(std::move(launch.arguments), engine->device()),
                               launch.grid});
  }
  const Binaries binaries = compile(plan, *engine);
  for (size_t i = 0; i < plan.launches.size(); ++i) {
    parts->launches[i].binary = binaries.at(plan.launches[i].source.get());
  }
  static_cast<ProgramOutline&>(*parts) = std::move(plan);
  return std::make_shared<const Program>(std::move(parts));
}

std::optional<int> tightest_exceeded_limit(const Program& program) {
  std::optional<int> tightest;
  std::set<const Binary*> asked;  // Many launches share one, and its group size is compiled in.
  for (const Launch& launch : program.parts().launches) {
    if (!asked.insert(launch.binary.get()).second) continue;
    const auto limit =
        limit_below(program.engine().device(), *launch.binary, launch.grid(1).group_size);
    if (limit && (!tightest || *limit < *tightest)) tightest = limit;
  }
  return tightest;
}

}  // namespace

std::shared_ptr<const Program> build_program(const std::shared_ptr<Engine>& engine,
                                             Topology topology, const BuildOptions& options,
                                             const TuningProgress& progress) {
  const Measure measure = [&](const Problem& problem, const std::vector<Choice>& choices) {
    auto measured = measure_choices(*engine, problem, choices, options.tuning.max_trials);
    if (progress) progress(problem, measured);
    return measured;
  };
  Target target = engine->target();
  if (engine->info().is_proven && !target.quirks.may_limit_groups)
    return load(plan(std::move(topology), target, options, measure), engine);
  std::optional<FirstUse> first_use;
  NeedsCheck needs_check;
  if (!engine->info().is_proven) {
    first_use.emplace(*engine);
    needs_check = [&](const KernelText& kernel) { return first_use->needs_check(kernel); };
  }
  for (;;) {
    if (first_use) first_use->restrict(target);
    Plan planned = plan(topology, target, options, measure, needs_check);
    if (first_use && !first_use->check(planned, target)) continue;
    auto program = load(std::move(planned), engine);
    if (!target.quirks.may_limit_groups) return program;
    const std::optional<int> limit = tightest_exceeded_limit(*program);
    if (!limit) return program;
    require(*limit < target.max_group_size, "{} runs a kernel in groups of only {}", target.name,
            *limit);
    target.max_group_size = *limit;
  }
}

}  // namespace clnn
