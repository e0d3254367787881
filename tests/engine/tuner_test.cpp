#include <gmock/gmock.h>

#include "engine/base/files.h"
#include "engine/library/shipped_tuning.h"
#include "engine/onnx/import.h"
#include "engine/runtime/program.h"
#include "tests/engine/graph_maker.h"
#include "tests/engine/tiers.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/shared_data.h"

namespace clnn::test {
namespace {

using testing::HasSubstr;

class TunedBuilds : public testing::Test {
 protected:
  TunedBuilds() { graph_.output(silu(graph_.conv(graph_.input({1, 16, 1, 6}), 15))); }

  // The kernel of the one layer.
  std::string build(Tuning mode) {
    const auto progress = [&](const Problem& /*problem*/, const std::vector<Trial>& trials) {
      measured_ += trials.size();
    };
    const BuildOptions options{
        .precision = Precision::fp32, .reorder_inputs = true, .tuning = {mode, file_, 2, progress}};
    return to_string(
        Program::build(engine_for(Tier::cpu), graph_.topology, options)->launches().at(0).choice);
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
      const DeviceInfo device = facts_of(Tier::cpu);
      keys.insert(problem_key({plan_steps(graph.topology, device, {}).steps.back(), device}));
    }
  }
  EXPECT_EQ(keys.size(), 6U);
}

// A change to the passes, the keys or the configurations must not orphan the shipped choices.
TEST(ShippedChoices, CoverEveryLayerOfADetectorOnHopperAndNoneElsewhere) {
  SHARED_FILE_OR_SKIP(path, "models/yolox_nano.onnx");
  DeviceInfo hopper = facts_of(Tier::tensor_cores);
  DeviceInfo ampere = hopper;
  hopper.ptx_architecture = 90;
  ampere.warpgroup_products = false;
  const Topology topology = import_onnx(read_onnx_model(path));
  for (const Step& step : plan_steps(topology, hopper, {.reorder_inputs = true}).steps) {
    const Problem problem{step, hopper, 32};
    const std::vector<Choice> choices = match(problem);
    EXPECT_TRUE(choices.size() == 1 || find_shipped(problem, choices)) << problem_key(problem);
    EXPECT_FALSE(find_shipped({step, ampere, 32}, match({step, ampere, 32})));
  }
}

}  // namespace
}  // namespace clnn::test
