#include <gmock/gmock.h>

#include "engine/base/files.h"
#include "engine/compiler/plan.h"
#include "engine/runtime/loaded_program.h"
#include "engine/runtime/tuner.h"
#include "tests/engine/graph_maker.h"
#include "tests/engine/tiers.h"
#include "tests/support/scratch_folder.h"

namespace clnn::test {
namespace {

using testing::HasSubstr;

class TunedBuilds : public testing::Test {
 protected:
  TunedBuilds() { graph_.output(silu(graph_.conv(graph_.input({1, 16, 1, 6}), 15))); }

  // The kernel of the one layer.
  std::string build(Tuning mode) {
    const auto progress = [&](const Problem& /*problem*/, const std::vector<Measurement>& trials) {
      measured_ += trials.size();
    };
    const BuildOptions options{
        .precision = Precision::fp32, .reorder_inputs = true, .tuning = {mode, file_, 2}};
    return to_string(build_program(engine_for(Tier::cpu), graph_.topology, options, progress)
                         ->parts()
                         .launches.at(0)
                         .choice);
  }

  // Format 1, as users have stored it.
  void store(const std::string& kernel, const std::string& parameters) {
    write_file(
        file_,
        R"({"format": 1, "devices": {"another card": {"pool": {"kernel": "pool", "parameters": {}, "microseconds": 1}}, ")" +
            engine_for(Tier::cpu)->info().name +
            R"(": {"conv 1x1 16>15 silu: f32 1x16x1x6 to f32 1x15x1x6 by 0x6x0x1, batch 1": {"kernel": ")" +
            kernel + R"(", "microseconds": 2.5, "parameters": )" + parameters + "}}}}");
  }

  GraphMaker graph_;
  ScratchFolder folder_;
  std::filesystem::path file_ = folder_.path() / "tuning.json";
  size_t measured_ = 0;
};

TEST_F(TunedBuilds, MeasuresALayerOnceAndLaterBuildsTakeItsChoice) {
  build(Tuning::cache);
  EXPECT_FALSE(std::filesystem::exists(file_));
  const std::string tuned = build(Tuning::tune);
  EXPECT_EQ(build(Tuning::tune), tuned);
  EXPECT_EQ(build(Tuning::cache), tuned);
  EXPECT_EQ(measured_, 2U);
}

TEST_F(TunedBuilds, AStoredChoiceWinsUnlessTuningIsOff) {
  store("conv_blocked", R"({"tile_vectors": 2})");
  EXPECT_EQ(build(Tuning::cache), "conv_blocked(tile_vectors=2)");
  EXPECT_EQ(build(Tuning::off), "conv_blocked(tile_vectors=1)");
}

TEST_F(TunedBuilds, AnIllegalEntryIsMeasuredAgainAndOtherEntriesStay) {
  store("conv_blocked", R"({"tile_vectors": 99})");
  build(Tuning::tune);
  EXPECT_EQ(measured_, 2U);
  EXPECT_THAT(read_file(file_), HasSubstr("another card"));
}

TEST_F(TunedBuilds, AFileThatCannotBeReadIsKept) {
  write_file(file_, "notes, not JSON");
  EXPECT_EQ(build(Tuning::cache), build(Tuning::off));
  build(Tuning::tune);
  EXPECT_EQ(read_file(file_.string() + ".unreadable"), "notes, not JSON");
  EXPECT_THAT(read_file(file_), HasSubstr("conv_blocked"));
}

TEST(ProblemKeys, TellPaddingAndStridesApart) {
  std::set<std::string> keys;
  for (const op::Window& across :
       {op::Window{3, 1, 1, 1, 1}, op::Window{3, 1, 1, 2, 0}, op::Window{3, 1, 2, 2, 2}}) {
    for (const int64_t channels : {8, 16}) {
      GraphMaker graph;
      const Value wide = graph.conv(graph.input({1, 8, 6, 6}), channels);
      graph.output(graph.conv(slice(wide, 1, 0, 8), 8, GraphMaker::same(3), across));
      const Target device = target_for(Tier::cpu);
      keys.insert(problem_key({plan_steps(graph.topology, device, {}).steps.back(), device}));
    }
  }
  EXPECT_EQ(keys.size(), 6U);
}

// No portable kernel runs this operator, so there is none to compare with on the device.
TEST(Tuner, FindsAFaultThatAllSeparableKernelsShare) {
  GraphMaker graph;
  graph.output(graph.conv(graph.square_conv(graph.input({1, 32, 9, 9}), 32, 3, 1, 32), 32));
  const auto engine =
      engine_for(default_engine()->info().is_cpu() ? Tier::cpu : Tier::tensor_cores);
  const Step step = plan_steps(graph.topology, engine->target(), {.reorder_inputs = true}).steps[0];
  ASSERT_TRUE(is<op::SeparableConv>(step.op));
  const Problem problem{step, engine->target()};
  Choice choice = match(problem)[0];
  EXPECT_EQ(measure_choices(*engine, problem, {choice}, 1)[0].failure, "");

  KernelFamily faulty = *choice.family;
  faulty.dispatch = [](const Problem& right, const Parameters& parameters) {
    Step shifted = right.step;
    op::Window& window = std::get<op::SeparableConv>(shifted.op).depthwise.x;
    window.pad_before = 2;
    window.pad_after = 0;
    return match(right)[0].family->dispatch({shifted, right.target}, parameters);
  };
  choice.family = &faulty;
  EXPECT_THAT(measure_choices(*engine, problem, {choice}, 1)[0].failure, HasSubstr("is off by"));
}

}  // namespace
}  // namespace clnn::test
