// A tuned kernel that a new driver gets wrong must be replaced before it has given a result.

#include <gmock/gmock.h>

#include <cstdlib>

#include "engine/device/cl/facts.h"
#include "engine/graph/reference.h"
#include "engine/runtime/loaded_program.h"
#include "engine/runtime/step_runner.h"
#include "tests/engine/graph_maker.h"
#include "tests/engine/tiers.h"
#include "tests/support/scratch_folder.h"

namespace clnn::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class FirstUses : public testing::Test, public GraphMaker {
 protected:
  void SetUp() override {
    if (!default_engine()->info().is_cpu())
      GTEST_SKIP() << "the faults are planted in a CPU's kernels";
    if (const char* usual = std::getenv("XDG_CACHE_HOME")) usual_cache_ = usual;
    setenv("XDG_CACHE_HOME", (cache_ / "").c_str(), 1);
  }
  void TearDown() override {
    usual_cache_ ? setenv("XDG_CACHE_HOME", usual_cache_->c_str(), 1) : unsetenv("XDG_CACHE_HOME");
  }

  // Starts with a compiler that writes `fault` before the products of the CPU's tuned kernels.
  // Expects the right result, and returns the kernel families that gave it.
  std::vector<std::string> start(const std::string& fault) {
    const auto engine = unproven_engine(Tier::cpu, [&](std::string source) {
      ++compiled;
      const size_t at = source.find("sums[i] += inputs");
      return at == std::string::npos ? source : source.insert(at, fault);
    });
    testing::internal::CaptureStderr();
    const auto program = Program::build(engine, topology, {.reorder_inputs = true});
    log = testing::internal::GetCapturedStderr();
    const std::vector<HostTensor> inputs = random_inputs();
    Network network(program);
    network.set_input("input0", inputs[0]);
    network.execute();
    EXPECT_LE(relative_error(network.read_output("output0"), evaluate(topology, inputs)[0]), 1e-5);
    std::vector<std::string> families;
    for (const Launch& launch : program->parts().launches)
      families.emplace_back(launch.choice.family->name);
    return families;
  }

  std::string log;
  int compiled = 0;

 private:
  ScratchFolder cache_;
  std::optional<std::string> usual_cache_;
};

TEST_F(FirstUses, ASoundKernelIsCheckedOnce) {
  output(conv(input({1, 64, 12, 12}), 32));
  EXPECT_THAT(start(""), ElementsAre("conv_blocked"));
  EXPECT_EQ(std::exchange(compiled, 0), 2) << "The tuned kernel, and the portable one";
  EXPECT_THAT(start(""), ElementsAre("conv_blocked"));
  EXPECT_EQ(compiled, 1);
  EXPECT_THAT(log, IsEmpty());
}

TEST_F(FirstUses, AWrongKernelIsReplacedForGood) {
  output(conv(input({1, 64, 12, 12}), 32));
  EXPECT_THAT(start("sums[i] *= 0.9f; "), ElementsAre("conv_direct"));
  EXPECT_THAT(log, AllOf(HasSubstr("conv_blocked"), HasSubstr("output is off")));
  EXPECT_THAT(start("sums[i] *= 0.9f; "), ElementsAre("conv_direct"));
  EXPECT_THAT(log, IsEmpty());
}

TEST_F(FirstUses, ASlowKernelIsReplaced) {
  output(conv(input({1, 64, 6, 6}), 16));
  EXPECT_THAT(start("for (volatile int n = 0; n < 20000; ++n); "), ElementsAre("conv_direct"));
  EXPECT_THAT(log, HasSubstr("and the portable kernel"));
}

TEST_F(FirstUses, AFusedKernelThatDoesNotBuildLeavesItsLayersApart) {
  output(conv(square_conv(input({1, 16, 6, 6}), 16, 3, 1, 16), 16));
  EXPECT_THAT(start("no such words "), ElementsAre("depthwise", "conv_direct"));
  EXPECT_THAT(log, AllOf(HasSubstr("separable_blocked"), HasSubstr("compiler failed")));
}

TEST(DeviceForFrames, IsTheGlesGpuThatDecodedThem) {
  const auto gles = [](int index, DeviceKind kind, const char* node) {
    return DeviceInfo{.index = index,
                      .api = Api::gles,
                      .kind = kind,
                      .routes = {Route::egl_image},
                      .render_node = node};
  };
  const std::vector devices{
      DeviceInfo{.kind = DeviceKind::discrete_gpu, .routes = {Route::host_copy}},
      gles(1, DeviceKind::discrete_gpu, "/dev/dri/renderD128"),
      gles(2, DeviceKind::integrated_gpu, "/dev/dri/renderD129"), gles(3, DeviceKind::other, "")};
  EXPECT_EQ(gles_device_for_frames(devices, "/dev/dri/renderD128").value().index, 1);
  EXPECT_EQ(gles_device_for_frames(devices, "/dev/dri/renderD129").value().index, 2);
  EXPECT_EQ(gles_device_for_frames(devices, "").value().index, 2) << "As for a board's camera";
  EXPECT_FALSE(gles_device_for_frames(devices, "/dev/dri/renderD130"));
  EXPECT_TRUE(opencl::names_a_discrete_card("AMD Radeon RX 6800 (radeonsi, navi21, LLVM 15.0.6)"));
  EXPECT_FALSE(
      opencl::names_a_discrete_card("AMD Radeon RX Vega 11 Graphics (raven, LLVM 15.0.6)"));
}

}  // namespace
}  // namespace clnn::test
