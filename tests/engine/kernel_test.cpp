#include <gtest/gtest.h>

#include <fstream>
#include <set>

#include "engine/base/parallel.h"
#include "engine/compiler/plan.h"
#include "engine/dispatch/describe.h"
#include "engine/runtime/step_runner.h"
#include "tests/engine/graph_maker.h"
#include "tests/engine/kernel_cases.h"
#include "tests/engine/shipped_configurations.h"

namespace clnn::test {
namespace {

constexpr int kSamples = 2;

// Leaves out the parts of the score filter's outputs that mean nothing.
void copy_undefined(const Step& step, const HostTensor& expected, HostTensor& actual) {
  if (!is<op::KeepAbove>(step.op)) return;
  const int64_t columns = expected.shape()[1];
  for (int64_t i = 2; i < expected.size(); ++i) {
    if (i < columns || i >= (1 + static_cast<int64_t>(expected.at(0))) * columns)
      actual.copy(i, expected, i);
  }
}

const DeviceInfo& real_device_of(const Engine& engine) {
  return (engine.info().api == Api::gles ? gles_engine() : default_engine())->info();
}

void check_choices(Engine& engine, const Problem& problem, const std::vector<Choice>& choices,
                   unsigned seed) {
  const Step& step = problem.step;
  std::vector<Dispatch> dispatches(choices.size());
  for_each_in_parallel(choices.size(), compile_threads(target_of(real_device_of(engine))),
                       [&](size_t i) {
                         dispatches[i] = choices[i].dispatch(problem);
                         text_of(dispatches[i].source).build(engine.compile_context());
                       });

  StepRunner runner(engine, problem, kSamples, seed);
  std::vector<HostTensor> expected;
  for (int sample = 0; sample < kSamples; ++sample) expected.push_back(runner.exact_output(sample));
  for (size_t i = 0; i < choices.size(); ++i) {
    SCOPED_TRACE(describe(step) + " to " + to_string(step.output.shape) + " by " +
                 to_string(choices[i]) + ", seed " + std::to_string(seed));
    runner.load(dispatches[i]);
    StepRunner::Outcome outcome = runner.run();
    EXPECT_FALSE(outcome.wrote_outside);
    for (int sample = 0; sample < kSamples; ++sample) {
      copy_undefined(step, expected[sample], outcome.outputs[sample]);
      EXPECT_LE(relative_error(outcome.outputs[sample], expected[sample]),
                tolerance_of(step, expected[sample]));
    }
  }
}

void check_step(Engine& engine, const Step& step, size_t turn) {
  // A CPU takes a second over each new kernel; the steps take turns through the configurations.
  const DeviceInfo& real = real_device_of(engine);
  const bool slow = real.is_cpu() || real.kind == DeviceKind::other;
  const Problem problem{step, engine.target(), kSamples};
  check_choices(engine, problem, choices_to_test(problem, slow ? 1 : 8, turn),
                static_cast<unsigned>(turn + 1));
}

struct Setting {
  Tier tier;
  bool half;
  std::string name;
};

std::ostream& operator<<(std::ostream& stream, const Setting& setting) {
  return stream << setting.tier << (setting.half ? "_fp16_" : "_fp32_") << setting.name;
}

std::vector<Setting> settings() {
  const std::set<std::string> convolutions{"pointwise", "windows",   "views",
                                           "dense",     "depthwise", "upsampling"};
  // Portable kernels, which on that tier get wider vectors and their numbers in one structure.
  const std::set<std::string> eight_wide{"elementwise", "gather", "grid_sample", "reductions",
                                         "top_indices"};
  std::vector<Setting> all;
  for (const std::string& name : kernel_case_names()) {
    if (name == "windows" || name == "views" || name == "quantized_windows")
      all.push_back({Tier::xmx8, true, name});
    if (name == "pointwise" || name == "aligned_groups" || name == "quantized_block")
      all.push_back({Tier::xmx16, true, name});
    if (name == "pointwise" || name == "deep_windows")
      all.push_back({Tier::packed_halves, true, name});
    if (is_quantized_case(name)) {
      for (const Tier tier : {Tier::cpu, Tier::portable, Tier::tensor_cores})
        all.push_back({tier, tier == Tier::tensor_cores, name});
      continue;
    }
    if (needs_tensor_cores(name)) {
      all.push_back({Tier::tensor_cores, true, name});
      if (name == "separable") all.push_back({Tier::cpu, false, name});
      if (name == "aligned_groups" || name == "deep_windows") {
        all.push_back({Tier::portable, true, name});
        all.push_back({Tier::gles, true, name});
      }
      continue;
    }
    all.push_back({Tier::cpu, false, name});
    if (name == "squares") continue;
    all.push_back({Tier::portable, false, name});
    all.push_back({Tier::gles, false, name});
    const bool stores_halves = convolutions.contains(name) || name == "pools" ||
                               name == "resample" || name == "matmul" || name == "normalizations";
    if (stores_halves || eight_wide.contains(name)) all.push_back({Tier::tensor_cores, true, name});
    if (stores_halves) all.push_back({Tier::gles, true, name});
    if (name == "views" || name == "windows") all.push_back({Tier::tensor_cores, false, name});
    if (name == "views" || name == "resample")
      all.push_back({Tier::least_gles, name == "views", name});
    if (name == "views" || name == "depthwise" || name == "pools" || name == "matmul")
      all.push_back({Tier::portable, true, name});
  }
  return all;
}

class Kernels : public testing::TestWithParam<Setting> {};

TEST_P(Kernels, MatchTheHostReference) {
  const auto& [tier, half, name] = GetParam();
  if (tier == Tier::tensor_cores || tier == Tier::xmx8 || tier == Tier::xmx16) {
    SKIP_WHERE_TENSOR_CORES_CANNOT_BE_EMULATED();
  }
  if (is_gles(tier)) {
    SKIP_WITHOUT_GLES();
  }
  if (tier == Tier::cpu && !default_engine()->info().is_cpu())
    GTEST_SKIP() << "a CPU's kernels hold more in private memory than a GPU has";
  const auto engine = engine_for(tier);
  if (is_quantized_case(name) && !engine->target().multiplies_bytes())
    GTEST_SKIP() << "this device has no integer products";
  const std::vector<Step> steps = kernel_case_steps(name, engine->target(), half);
  ASSERT_FALSE(steps.empty());
  for (size_t turn = 0; turn < steps.size(); ++turn) check_step(*engine, steps[turn], turn);
}

INSTANTIATE_TEST_SUITE_P(All, Kernels, testing::ValuesIn(settings()),
                         testing::PrintToStringParamName());

// The tier itself tests the newest instruction that this processor has.
TEST(CpuIntegerProducts, SlowTheOlderInstructionsMatchTheHostReference) {
  const auto engine = default_engine();
  if (!engine->info().is_cpu() || !engine->target().multiplies_bytes())
    GTEST_SKIP() << "needs PoCL on a processor with AVX2";
  std::string flags;
  for (std::ifstream file("/proc/cpuinfo");
       std::getline(file, flags) && !flags.starts_with("flags");) {
  }
  for (const IntegerDot dot : {IntegerDot::avx2, IntegerDot::avx_vnni}) {
    if (dot == IntegerDot::avx_vnni && flags.find(" avx_vnni") == std::string::npos) continue;
    Target target = engine->target();
    target.integer_dot = dot;
    target.vector_width = 8;
    for (const char* name : {"quantized_windows", "quantized_block"}) {
      for (const Step& step : kernel_case_steps(name, target, false))
        check_choices(*engine, {step, target, kSamples}, {match({step, target})[0]}, 1);
    }
  }
}

// CLNN_ROTATION picks the share, which is a sixteenth.
TEST(ShippedTuning, SlowAShareMatchesTheHostReference) {
  SKIP_WHERE_TENSOR_CORES_CANNOT_BE_EMULATED();
  constexpr size_t kShares = 16;
  const char* rotation = std::getenv("CLNN_ROTATION");
  const size_t share = rotation != nullptr ? std::stoul(rotation) % kShares : 0;
  SCOPED_TRACE("CLNN_ROTATION=" + std::to_string(share));
  const auto engine = engine_for(Tier::tensor_cores);
  if (!engine->target().has(MatrixUnit::Instruction::wgmma))
    GTEST_SKIP() << "needs Hopper, or a device on which it is emulated";
  Target target = engine->target();
  target.staging_bytes = hopper_target().staging_bytes;
  const std::vector<Step> steps = small_layers(target);
  const std::vector<Choice> all = shipped_configurations();
  for (size_t i = 0; i < all.size(); ++i) {
    const auto step = std::ranges::find_if(
        steps, [&](const Step& each) { return can_run(all[i], {each, target, kSamples}); });
    if (step == steps.end())
      ADD_FAILURE() << to_string(all[i]) << " suits none of the small layers";
    else if (i % kShares == share)
      check_choices(*engine, {*step, target, kSamples}, {all[i]}, 1);
  }
}

TEST(KernelTable, EveryFamilyHasACase) {
  std::set<std::string_view> tested;
  for (const auto& [tier, half, name] : settings()) {
    const Target device = target_for(tier);
    for (const Step& step : kernel_case_steps(name, device, half)) {
      for (const Choice& choice : choices_to_test({step, device}, 1, 0))
        tested.insert(choice.family->name);
    }
  }
  for (const KernelFamily* family : kernel_families())
    EXPECT_TRUE(tested.contains(family->name)) << family->name;
}

// This layer has a ring that would fill the memory to the last byte, and leave none for the
// mbarriers.
TEST(KernelTable, PersistentKernelsFitHoppersLocalMemory) {
  GraphMaker graph;
  graph.output(graph.square_conv(graph.input({1, 64, 80, 80}), 144, 3));
  const Target target = hopper_target();
  int checked = 0;
  for (const Step& step : plan_steps(graph.topology, target, {.reorder_inputs = true}).steps) {
    for (const Choice& choice : match({step, target})) {
      if (!choice.parameters.contains("teams")) continue;
      const std::string defines = choice.dispatch({step, target}).source.constants;
      const auto value = [&](const std::string& name) {
        return std::stoul(defines.substr(defines.find(" " + name + " ") + name.size() + 1));
      };
      const size_t rows = value("INPUT_STAGES") * value("INPUT_ROWS") +
                          value("STAGES") * value("STEP_TAPS") * value("TILE_CHANNELS");
      EXPECT_LE(2 * value("TILE_DEPTH") * rows + 16 * (value("STAGES") + value("TEAMS")),
                target.staging_bytes)
          << to_string(choice);
      ++checked;
    }
  }
  EXPECT_GT(checked, 0);
}

TEST(KernelHarness, SeesAWrongValueAndAStrayWrite) {
  const auto engine = engine_for(Tier::cpu);
  const Step step = kernel_case_steps("pointwise", engine->target(), false)[1];
  const Problem problem{step, engine->target(), 1};
  const Choice choice = match(problem)[0];
  Step shifted = step;
  shifted.output.offset += 8;
  StepRunner runner(*engine, problem, 1, 1);
  runner.load(choice.dispatch({shifted, engine->target(), 1}));
  const StepRunner::Outcome outcome = runner.run();
  EXPECT_TRUE(outcome.wrote_outside);
  EXPECT_GT(relative_error(outcome.outputs[0], runner.exact_output(0)), 0.1);
}

}  // namespace
}  // namespace clnn::test
