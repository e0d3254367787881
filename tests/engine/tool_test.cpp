// The clnn tool, as a user runs it.

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "tests/support/scratch_folder.h"
#include "tests/support/tiny_detectors.h"
#include "tools/clnn/npy.h"

namespace clnn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Tool : public testing::Test {
 protected:
  void SetUp() override {
    if (std::getenv("CLNN_TOOL") == nullptr) GTEST_SKIP() << "needs the tool's path in CLNN_TOOL";
    tiny_detector(DetectorLayout::yolov8).save(folder_ / "tiny.onnx");
  }

  // The exit status.
  int clnn(const std::string& arguments, const std::string& variables = "") {
    const int status = std::system(fmt::format("cd '{}' && {} \"$CLNN_TOOL\" {} >out 2>err",
                                               folder_.path().string(), variables, arguments)
                                       .c_str());
    return WEXITSTATUS(status);
  }
  nlohmann::json report() { return nlohmann::json::parse(read_file(folder_ / "out")); }

  ScratchFolder folder_;
};

TEST_F(Tool, FindsTheDevicesWhereNoCacheCanBeWritten) {
  ASSERT_EQ(clnn("devices"), 0);
  const std::string usual = read_file(folder_ / "out");
  ASSERT_EQ(clnn("devices", "TMPDIR=$PWD XDG_CACHE_HOME=$PWD/tiny.onnx"), 0);
  EXPECT_EQ(std::ranges::count(read_file(folder_ / "out"), '\n'), std::ranges::count(usual, '\n'));
}

TEST_F(Tool, RunsABatchAndTakesAShapeAsAnInput) {
  OnnxBuilder model;
  const std::string x = model.input("x", {1, 2, 1});
  const std::string flat = model.node("Reshape", {x, model.input("shape", {2}, DataType::i64)});
  model.output(model.node("Add", {flat, flat}));
  model.save(folder_ / "twice.onnx");
  tool::write_npy(folder_ / "x.npy", HostTensor::of_reals({2, 2, 1}, {1, 2, 3, 4}), DataType::f64);
  tool::write_npy(folder_ / "shape.npy", HostTensor::of_integers({2}, {1, 2}), DataType::i64);
  ASSERT_EQ(clnn("run twice.onnx --input x=x.npy --input shape=shape.npy --output-dir made"), 0);
  const HostTensor output = tool::read_npy(folder_ / "made/0.npy");
  EXPECT_EQ(output.shape(), (Shape{2, 2}));
  EXPECT_THAT(output.reals(), ElementsAre(2, 4, 6, 8));
}

TEST_F(Tool, ReportsDevicesFamiliesAndTimes) {
  ASSERT_EQ(clnn("devices --json"), 0);
  EXPECT_FALSE(report().at("devices").empty());
  ASSERT_EQ(clnn("inspect tiny.onnx --json"), 0);
  EXPECT_EQ(report().at("family").at("preset"), "yolov8");
  EXPECT_EQ(report().at("kernels").back().at("kernel"), "keep_above");
  ASSERT_EQ(clnn("bench tiny.onnx --batch 2 --seconds 0 --layers --trace trace.json --json"), 0);
  EXPECT_GT(report().at("median_ms"), 0);
  EXPECT_EQ(report().at("launches"), report().at("layers").size());
  EXPECT_GT(report().at("layers").at(0).at("floor_ms"), 0);
  const auto events = nlohmann::json::parse(read_file(folder_ / "trace.json")).at("traceEvents");
  ASSERT_EQ(report().at("launches"), events.size());
  EXPECT_EQ(events.at(0).at("name"), report().at("layers").at(0).at("operation"));
  EXPECT_GE(events.back().at("ts"), events.at(0).at("dur"));
}

TEST_F(Tool, TellsFailureFromWrongUsage) {
  EXPECT_EQ(clnn("bench"), 2);
  EXPECT_EQ(clnn("bench tiny.onnx --precision fp8"), 2);
  EXPECT_EQ(clnn("run tiny.onnx --input images=tiny.onnx --output-dir made"), 1);
  EXPECT_THAT(read_file(folder_ / "err"), HasSubstr("not a .npy file"));
}

}  // namespace
}  // namespace clnn::test
