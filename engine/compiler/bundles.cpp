#include "engine/compiler/bundles.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "engine/base/error.h"
#include "engine/dispatch/describe.h"
#include "engine/dispatch/layer_geometry.h"

namespace clnn {
namespace {

constexpr int kLargestBatch = 2;
constexpr size_t kLongestRun = 8;  // Its numbers must fit a kernel's 4 KB of arguments.
constexpr int kConstants = -1;     // Stands for their buffer, as a storage and as a slot.
constexpr int64_t kAlignmentBytes = 128;

// For each step, the longest chain of later ones that wait for it.
std::vector<int> heights(const Layout& layout) {
  std::vector<int> of_step(layout.steps.size());
  std::vector<int> of_writers(layout.storages.size());
  for (size_t i = layout.steps.size(); i-- > 0;) {
    of_step[i] = of_writers[layout.steps[i].output.storage];
    for (const TensorView& input : layout.steps[i].inputs) {
      if (!input.constant)
        of_writers[input.storage] = std::max(of_writers[input.storage], of_step[i] + 1);
    }
  }
  return of_step;
}

// Equal for steps that can have one binary and the same buffers; empty for those that share none.
std::string likeness(const Layout& layout, const Step& step) {
  const Expression* epilogue = epilogue_of(step.op);
  if (epilogue == nullptr || step.inputs.size() > kFirstEpilogueInput) return {};
  const auto port = [&](const TensorView& view) {
    return layout.storages[view.storage].is_port ? view.storage : -1;
  };
  const Geometry geometry = geometry_of(step);
  return fmt::format("{} {} {} {} {} {} {}", name_of(step.op), epilogue->summary(), geometry.taps(),
                     geometry.y.stride, geometry.channels, port(step.inputs[0]), port(step.output));
}

// Moves the dispatch's constants, its last argument, to the end of `all`.
void make_part(Dispatch& dispatch, size_t parts, int batch, ConstantArgument& all) {
  const ConstantArgument& own = std::get<ConstantArgument>(dispatch.arguments.back());
  const int64_t start = round_up(std::ssize(all), kAlignmentBytes);
  all.resize(start);
  all.insert(all.end(), own.begin(), own.end());
  dispatch.arguments.back() = StorageArgument{kConstants, start};
  dispatch.source.constants += fmt::format("#define PARTS {}\n", parts);
  dispatch.source.parameters.push_back({KernelParameter::Kind::integer, "part_groups"});
  dispatch.arguments.emplace_back(static_cast<int32_t>(dispatch.grid(batch).groups[0]));
}

}  // namespace

bool wants_bundles(const Target& target, const BuildOptions& options) {
  return target.launch_microseconds > 0 && options.batch <= kLargestBatch && options.optimize &&
         options.fuse && !options.debug && options.kernels.empty();
}

std::vector<size_t> bundle_steps(Layout& layout) {
  // Each step runs as late as it can, which lines up the branches that end at the outputs.
  std::map<std::tuple<int, std::string, size_t>, std::vector<Step>> runs;
  const std::vector<int> height = heights(layout);
  for (size_t i = 0; i < layout.steps.size(); ++i) {
    const std::string key = likeness(layout, layout.steps[i]);
    runs[{-height[i], key, key.empty() ? i : 0}].push_back(std::move(layout.steps[i]));
  }
  layout.steps.clear();
  std::vector<size_t> lengths;
  for (auto& [key, run] : runs) {
    std::ranges::stable_sort(run, std::greater(), multiply_adds);
    for (size_t done = 0; done < run.size(); done += kLongestRun)
      lengths.push_back(std::min(kLongestRun, run.size() - done));
    std::ranges::move(run, std::back_inserter(layout.steps));
  }
  return lengths;
}

Layout with_bundles_joined(const Layout& layout, const std::vector<size_t>& lengths) {
  Layout joined{.storages = layout.storages};
  auto step = layout.steps.begin();
  for (const size_t length : lengths) {
    Step& all = joined.steps.emplace_back(*step);
    for (size_t i = 0; i < length; ++i, ++step) {
      all.inputs.insert(all.inputs.end(), step->inputs.begin(), step->inputs.end());
      all.inputs.push_back(step->output);
    }
  }
  return joined;
}

std::optional<PlannedLaunch> share_launch(std::span<const Problem> problems, const Choice& choice,
                                          const MemoryPlan& plan) {
  const auto address_of = [&](int storage) {
    return storage == kConstants ? StorageAddress{kConstants} : plan.storages[storage];
  };
  const Step& first = problems[0].step;
  PlannedLaunch launch;
  launch.name = first.name;
  launch.operation = fmt::format("{} and {} more", describe(first), problems.size() - 1);
  launch.shape = first.output.shape;
  launch.choice = choice;
  launch.kernel_name = to_string(choice);
  ConstantArgument constants;
  std::vector<int> buffers;
  std::vector<int32_t> numbers;
  std::vector<std::function<Grid(int)>> grids;
  for (const Problem& problem : problems) {
    Dispatch dispatch = choice.dispatch(problem);
    make_part(dispatch, problems.size(), problem.batch, constants);
    std::vector<int> own_buffers;
    for (const PlannedArgument& argument : bind_arguments(dispatch, address_of)) {
      if (const auto* slot = std::get_if<BufferSlot>(&argument)) {
        own_buffers.push_back(slot->buffer);
      } else {
        const auto& words = std::get<std::vector<int32_t>>(std::get<KernelArgument>(argument));
        numbers.insert(numbers.end(), words.begin(), words.end());
      }
    }
    KernelText source = text_of(dispatch.source);
    if (!grids.empty() && (source.source != launch.source->source || own_buffers != buffers))
      return {};
    launch.source = std::make_shared<const KernelText>(std::move(source));
    buffers = own_buffers;
    grids.push_back(dispatch.grid);
    launch.multiply_adds += multiply_adds(problem.step);
    launch.moved_bytes += moved_bytes(problem.step);
  }
  buffers.pop_back();  // The constants'.
  for (const int buffer : buffers) launch.arguments.emplace_back(BufferSlot{buffer});
  launch.arguments.emplace_back(std::move(constants));
  launch.arguments.emplace_back(KernelArgument(std::move(numbers)));
  launch.grid = [grids](int samples) {
    Grid all{{0, grids.size(), 1}, grids[0](samples).group_size};
    for (const auto& grid : grids) all.groups[0] = std::max(all.groups[0], grid(samples).groups[0]);
    return all;
  };
  return launch;
}

}  // namespace clnn
