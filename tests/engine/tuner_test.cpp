#include <gmock/gmock.h>

#include "engine/base/files.h"
#include "engine/runtime/program.h"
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
            R"(": {"conv 1x1 16>15 silu: f32 1x16x1x6 to f32 1x15x1x6, batch 1": {"kernel": ")" +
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

}  // namespace
}  // namespace clnn::test
