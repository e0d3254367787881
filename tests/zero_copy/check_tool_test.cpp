// `clnn check` and `clnn devices`, as a user with the rig's GPU would run them.

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <cstdio>
#include <cstdlib>

#include "engine/base/files.h"
#include "tests/rig/rig.h"
#include "tests/support/scratch_folder.h"

namespace clnn {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class CheckTool : public rig::Test {
 protected:
  void SetUp() override {
    if (std::getenv("CLNN_TOOL") == nullptr) GTEST_SKIP() << "CLNN_TOOL does not name the tool";
  }

  // Returns the exit status.
  int run(const std::string& arguments, const std::string& environment = "") {
    FILE* const pipe =
        popen((environment + " \"$CLNN_TOOL\" --device cpu " + arguments + " 2>&1").c_str(), "r");
    output.clear();
    for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
    const int status = pclose(pipe);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  const std::string node = rig::device_node();
  const std::string on_rig = "check --render-node " + node + " --dma-heap " + node;
  std::string output;
};

TEST_F(CheckTool, DevicesListsTheRoutes) {
  EXPECT_EQ(run("devices"), 0);
  EXPECT_THAT(output, HasSubstr("va-sharing, dma-buf-khr, dma-buf-arm"));
}

TEST_F(CheckTool, ProvesEveryRouteOnOffer) {
  EXPECT_EQ(run(on_rig), 0) << output;
  for (const std::string route : {"va-sharing", "dma-buf-khr", "dma-buf-arm", "host-copy"}) {
    EXPECT_THAT(output, ContainsRegex("VA surface on [^ ]+ +" + route + " +ok"));
  }
  for (const std::string route :
       {"dma-buf +dma-buf-khr", "dma-buf +dma-buf-arm", "cl-buffer", "host-in-place"}) {
    EXPECT_THAT(output, ContainsRegex(route + " +ok"));
  }
}

TEST_F(CheckTool, TriesTheKernelsAndWritesAReportWithoutPaths) {
  const test::ScratchFolder folder;
  EXPECT_EQ(run("check --dma-heap /home/someone/heap --report " + folder / "report.json"), 0)
      << output;
  for (const std::string name : {"conv_blocked", "separable_blocked", "quantised network"})
    EXPECT_THAT(output, ContainsRegex(name + "[^\n]* ok: [0-9]+ us"));
  const std::string report = read_file(folder / "report.json");
  EXPECT_THAT(report, HasSubstr("portable_microseconds"));
  EXPECT_THAT(report, Not(HasSubstr("someone")));
}

TEST_F(CheckTool, MissingHardwareIsNamedAndIsNoFailure) {
  EXPECT_EQ(run("check --render-node /no/node --dma-heap /no/heap"), 0) << output;
  EXPECT_THAT(output, HasSubstr("unavailable: cannot open /no/node"));
  EXPECT_THAT(output, HasSubstr("unavailable: cannot allocate from /no/heap"));

  EXPECT_EQ(run(on_rig, "OPENCL_LAYERS="), 0) << output;
  EXPECT_THAT(output,
              ContainsRegex("va-sharing +unavailable: the OpenCL driver does not offer it"));
}

TEST_F(CheckTool, CatchesADriverThatCallsTiledSurfacesLinear) {
  EXPECT_EQ(run(on_rig, "RIG_VA_HIDES_TILING=1"), 1) << output;
  EXPECT_THAT(output, ContainsRegex("dma-buf-khr +FAILED: [0-9]+ of [0-9]+ values differ"));
  EXPECT_THAT(output, Not(ContainsRegex("va-sharing +FAILED")));
}

}  // namespace
}  // namespace clnn
