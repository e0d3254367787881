// What is particular to the GLES back end. The kernel, node and network tests run on it too.

#include <gmock/gmock.h>

#include <set>

#include "clnn/program.hpp"
#include "engine/base/error.h"
#include "engine/dispatch/joined_constants.h"
#include "engine/graph/reference.h"
#include "engine/passes/passes.h"
#include "engine/runtime/loaded_program.h"
#include "engine/runtime/step_runner.h"
#include "tests/engine/graph_maker.h"
#include "tests/engine/kernel_cases.h"
#include "tests/support/scratch_folder.h"

namespace clnn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(GlesSelection, HardwareBeatsACpuAndSoftwareIsNeverAutomatic) {
  const DeviceInfo cpu{.index = 0, .kind = DeviceKind::cpu};
  const DeviceInfo gpu{.index = 1, .kind = DeviceKind::integrated_gpu};
  const DeviceInfo hardware{.index = 2, .api = Api::gles, .kind = DeviceKind::discrete_gpu};
  const DeviceInfo software{.index = 3, .api = Api::gles};
  EXPECT_EQ(select_device({cpu, software, hardware}, "auto").index, 2);
  EXPECT_EQ(select_device({cpu, gpu, hardware}, "auto").index, 1);
  EXPECT_EQ(select_device({software, cpu}, "auto").index, 0);
  EXPECT_EQ(select_device({cpu, hardware}, "opencl").index, 0);
  EXPECT_EQ(select_device({gpu, software, hardware}, "gles").index, 2);
  EXPECT_EQ(select_device({gpu, software}, "gles").index, 3);
  EXPECT_THAT([&] { select_device({software}, "auto"); },
              ThrowsMessage<Error>(HasSubstr("no OpenCL device")));
  EXPECT_THAT([&] { select_device({cpu}, "gles"); }, ThrowsMessage<Error>(HasSubstr("libegl")));
}

TEST(GlesSelection, ItsMemoryIsRefusedByOpenCl) {
  SKIP_WITHOUT_GLES();
  const auto memory = gles_engine()->device().allocate(4);
  const auto queue = Engine::open("opencl")->device().make_queue(false);
  std::array<std::byte, 4> bytes{};
  EXPECT_THAT([&] { queue->read(*memory, {.bytes = 4}, bytes.data()); },
              ThrowsMessage<Error>(HasSubstr("does not run on OpenCL")));
}

TEST(GlesLimits, NoKernelTakesMoreThanFourBuffers) {
  GraphMaker graph;
  const Shape shape{1, 8, 4, 4};
  Value sum = graph.square_conv(graph.input(shape), 8, 3);
  for (int i = 0; i < 7; ++i) sum = sum * graph.input(shape) + graph.constant(graph.noise(shape));
  graph.output(graph.conv(concat({graph.enlarge(sum, 2, 2), graph.input({1, 8, 8, 8})}, 1), 8));
  const auto most_buffers = [&](Tier tier) {
    const Target device = target_for(tier);
    int most = 0;
    for (const Step& step : plan_steps(graph.topology, device, {}).steps)
      most = std::max(most, buffer_count(match({step, device})[0].dispatch({step, device})));
    return most;
  };
  EXPECT_EQ(most_buffers(Tier::least_gles), 4);
  EXPECT_GT(most_buffers(Tier::gles), 4);
}

TEST(GlesLimits, ALayerIsSplitWhereItsWeightsWouldNotFitABuffer) {
  GraphMaker graph;
  graph.output(graph.dense(graph.square_conv(graph.input({1, 16, 3, 100}), 20, 3), 50));
  Target device = target_for(Tier::least_gles);
  device.max_allocation_bytes = 16'000;
  for (const Step& step : plan_steps(graph.topology, device, {}).steps) {
    for (const TensorView& input : step.inputs) {
      EXPECT_LE(input.constant ? input.constant->size() : 0, 2'000);
    }
  }
  const std::vector<HostTensor> inputs = graph.random_inputs();
  EXPECT_LE(relative_error(evaluate(split_large_layers(graph.topology, 2'000), inputs)[0],
                           evaluate(graph.topology, inputs)[0]),
            1e-6);
}

class Gles : public testing::Test {
 protected:
  void SetUp() override { SKIP_WITHOUT_GLES(); }

  static Device& device() { return gles_engine()->device(); }

  static std::string shader(std::string_view declarations, std::string_view body) {
    return fmt::format(
        "#version 310 es\nlayout(local_size_x = 1) in;\n"
        "layout(std430, binding = 0) buffer Block {{ int words[]; }};\n{}\nvoid main() {{ {} }}\n",
        declarations, body);
  }
};

TEST_F(Gles, AnAutomaticBatchShrinksToTheLargestBuffer) {
  GraphMaker graph;
  graph.output(silu(graph.input({1, 10 << 20})));
  const auto engine = engine_for(Tier::least_gles);
  EXPECT_EQ(Program::build(engine, graph.topology, {.batch = 8, .batch_may_shrink = true})->batch(),
            3);
  EXPECT_THAT([&] { Program::build(engine, graph.topology, {.batch = 8}); },
              ThrowsMessage<Error>(HasSubstr("smaller batch")));
}

TEST_F(Gles, AGridPastTheLeastLimitRunsInWindows) {
  GraphMaker graph;
  graph.output(silu(graph.input({1, 280'000})));
  Target facts = gles_engine()->target();
  facts.group_size_hint = 1;
  const Step step = plan_steps(graph.topology, facts, {}).steps.at(0);
  const Problem problem{step, facts};
  const Dispatch dispatch = match(problem)[0].dispatch(problem);
  ASSERT_GT(dispatch.grid(1).groups[0], 65'535U);
  StepRunner runner(*gles_engine(), problem, 1, 1);
  runner.load(dispatch);
  const StepRunner::Outcome outcome = runner.run();
  EXPECT_FALSE(outcome.wrote_outside);
  EXPECT_LE(relative_error(outcome.outputs[0], runner.exact_output(0)), 1e-5);
}

TEST_F(Gles, AShaderWithoutAWindowIsNotSplit) {
  const auto kernel = device().compile(shader("", "words[0] = 1;"), "")->make_kernel("main");
  EXPECT_THAT(
      [&] { device().make_queue(false)->launch(*kernel, {{size_t{1} << 31, 1, 1}}, "big"); },
      ThrowsMessage<Error>(HasSubstr("no window_start")));
}

TEST_F(Gles, TheTunerChoosesAmongGroupSizes) {
  GraphMaker graph;
  graph.output(silu(graph.input({1, 999})));
  std::set<size_t> sizes;
  const auto note = [&](const Problem& problem, const std::vector<Measurement>& trials) {
    for (const Measurement& trial : trials) {
      EXPECT_EQ(trial.failure, "");
      EXPECT_GT(trial.microseconds, 0);
      sizes.insert(trial.choice->dispatch(problem).grid(1).group_size);
    }
  };
  const ScratchFolder folder;
  build_program(gles_engine(), graph.topology,
                {.tuning = {.mode = Tuning::tune, .cache = folder / "tuning.json"}}, note);
  EXPECT_THAT(sizes, testing::IsSupersetOf({32, 64, 128}));
}

TEST_F(Gles, ABinaryLoadsAgainAndEachLaunchKeepsItsOwnNumbers) {
  const auto compiled = device().compile(
      shader("layout(std140, binding = 0) uniform Numbers { int at; float value; };",
             "words[at] = int(value);"),
      "");
  std::string serialized;
  try {
    serialized = compiled->serialize();
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  EXPECT_THROW(device().load(serialized.substr(0, serialized.size() / 2), ""), Error);
  const auto kernel = device().load(serialized, "")->make_kernel("main");
  std::array<int32_t, 3> words{};
  const auto memory = device().allocate(sizeof words);
  const auto queue = device().make_queue(false);
  kernel->set_argument(0, memory);
  for (int at = 0; at < 3; ++at) {
    kernel->set_argument(1, at);
    kernel->set_argument(2, static_cast<float>(7 + at));
    queue->launch(*kernel, {}, "store");
  }
  queue->read(*memory, {.bytes = 4, .count = 2, .stride_bytes = 8},
              reinterpret_cast<std::byte*>(words.data()));
  queue->submit().wait();
  EXPECT_THAT(words, ElementsAre(7, 9, 0));
}

TEST_F(Gles, ErrorsNameTheirCause) {
  EXPECT_THAT([] { device().compile(shader("", "misspelt = 1;"), ""); },
              ThrowsMessage<Error>(HasSubstr("misspelt")));
  EXPECT_THAT([] { device().allocate(device().info().max_allocation_bytes + 1); },
              ThrowsMessage<Error>(HasSubstr("at most")));
  const std::array<std::byte, 8> bytes{};
  EXPECT_THAT([&] { device().make_queue(false)->write(*device().allocate(4), 0, bytes); },
              ThrowsMessage<Error>(HasSubstr("do not fit")));
  EXPECT_THAT(
      [&] { device().make_queue(false)->write(*default_engine()->device().allocate(8), 0, bytes); },
      ThrowsMessage<Error>(HasSubstr("another engine")));
}

TEST_F(Gles, AHandlerMayUseTheDevice) {
  const auto queue = device().make_queue(false);
  UserEvent handled;
  queue->submit().on_done([&](const Event&) {
    device().make_queue(false)->finish();
    handled.set();
  });
  EXPECT_NO_THROW(handled.event().wait());
}

}  // namespace
}  // namespace clnn::test
