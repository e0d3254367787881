#include "engine/compiler/bundles.h"

#include <gtest/gtest.h>

#include "clnn/program.hpp"
#include "engine/graph/reference.h"
#include "engine/runtime/loaded_program.h"
#include "engine/runtime/step_runner.h"
#include "tests/engine/graph_maker.h"
#include "tests/engine/tiers.h"

namespace clnn::test {
namespace {

// Three heads of three layers on pictures of different sizes, which meet in one output.
GraphMaker heads() {
  GraphMaker graph;
  Value level = graph.input({1, 8, 12, 20});
  std::vector<Value> results;
  for (int i = 0; i < 3; ++i) {
    level = graph.square_conv(level, 16, 3, 2);
    const Value head = graph.conv(silu(graph.conv(silu(graph.conv(level, 16)), 16)), 8);
    results.push_back(reshape(head, {1, 8, head.size() / 8}));
  }
  graph.output(move_axis(concat(results, 2), 1, 2));
  return graph;
}

TEST(SideBySide, HeadsShareTheirLaunchesAndKeepTheirResults) {
  SKIP_WHERE_TENSOR_CORES_CANNOT_BE_EMULATED();
  GraphMaker graph = heads();
  Network network(engine_for(Tier::tensor_cores), graph.topology,
                  {.batch = 2, .reorder_inputs = true});
  EXPECT_EQ(network.program().parts().launches.size(), 3U + 3U);
  const std::vector<HostTensor> inputs = graph.random_inputs();
  network.set_input("input0", inputs[0]);
  network.execute();
  EXPECT_LE(relative_error(network.read_output("output0"), evaluate(graph.topology, inputs)[0]),
            5e-3);
}

TEST(SideBySide, NoTwoTensorsOfARunShareMemory) {
  Layout layout =
      plan_steps(heads().topology, target_for(Tier::tensor_cores), {.reorder_inputs = true});
  const std::vector<size_t> runs = bundle_steps(layout);
  ASSERT_EQ(runs, (std::vector<size_t>{1, 1, 1, 3, 3, 3}));
  const MemoryPlan plan = plan_memory(with_bundles_joined(layout, runs), 1, 1 << 20);
  std::map<size_t, size_t> ends;  // By start.
  for (const Step& step : std::span(layout.steps).subspan(6, 3)) {
    for (const TensorView& view : {step.inputs[0], step.output}) {
      const size_t start = plan.storages[view.storage].offset_bytes;
      ends[start] = start + view.sample_stride * size_of(view.type);
    }
  }
  ASSERT_EQ(ends.size(), 6U);
  size_t free_from = 0;
  for (const auto& [start, end] : ends) EXPECT_GE(start, std::exchange(free_from, end));
}

}  // namespace
}  // namespace clnn::test
