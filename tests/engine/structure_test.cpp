// A lost fusion, an extra copy, a larger arena or an orphaned tuning entry fails like a wrong
// number. The bounds are today's values, so lower them when the compiler improves.

#include <gmock/gmock.h>

#include <numeric>

#include "engine/compiler/plan.h"
#include "engine/dispatch/families/all.h"
#include "engine/dispatch/shipped_tuning.h"
#include "tests/engine/shipped_configurations.h"
#include "tests/engine/stock_networks.h"
#include "tests/engine/tiers.h"

namespace clnn::test {
namespace {

using testing::AnyOf;
using testing::Each;
using testing::StartsWith;

struct Bounds {
  size_t launches;
  size_t activation_kib;
  int direct_convolutions = 0;
};

void expect_within(const Topology& network, const Target& target, Bounds bounds,
                   Precision precision = Precision::automatic) {
  const Plan planned =
      plan(network, target,
           {.precision = precision, .reorder_inputs = true, .tuning = {.mode = Tuning::off}});
  const std::vector<size_t>& buffers = planned.memory_plan.buffer_bytes;
  const auto direct = std::ranges::count(planned.launches, &kConvDirect,
                                         [](const auto& launch) { return launch.choice.family; });
  EXPECT_LE(planned.launches.size(), bounds.launches);
  EXPECT_LE(std::reduce(buffers.begin(), buffers.end()) >> 10, bounds.activation_kib);
  EXPECT_LE(direct, bounds.direct_convolutions);
}

// The layers that have several kernels and no shipped entry, at batches 1 and 32.
std::vector<std::string> untuned_layers(const Topology& network, const Target& target) {
  std::vector<std::string> keys;
  for (const int batch : {1, 32}) {
    for (const Step& step :
         plan_steps(network, target, {.batch = batch, .reorder_inputs = true}).steps) {
      const Problem problem{step, target, batch};
      const std::vector<Choice> choices = match(problem);
      if (choices.size() > 1 && !find_shipped(problem, choices))
        keys.push_back(problem_key(problem));
    }
  }
  return keys;
}

TEST(Structure, OfYoloxNano) {
  const Topology network = yolox_nano();
  expect_within(network, hopper_target(), {62, 4558});
  expect_within(network, hopper_target(), {110, 10642, 6}, Precision::fp32);
  expect_within(network, target_for(Tier::portable), {110, 10642, 6});
  expect_within(network, target_for(Tier::cpu), {80, 7262});
}

TEST(Structure, OfYolov8n) {
  const Topology network = yolov8(16);
  expect_within(network, hopper_target(), {61, 12725});
  expect_within(network, target_for(Tier::gles), {65, 27125});
}

TEST(Structure, OfResnet50) { expect_within(resnet50(), hopper_target(), {56, 3924}); }

TEST(Structure, OfVit) { expect_within(vit_b16(), hopper_target(), {15, 2169}); }

TEST(ShippedTuning, CoversTheStockNetworks) {
  for (const Topology& network : {yolox_nano(), yolov8(16), yolov8(32), resnet50()})
    EXPECT_EQ(untuned_layers(network, hopper_target()), std::vector<std::string>());
  // The estimates choose these two.
  EXPECT_THAT(untuned_layers(vit_b16(), hopper_target()),
              Each(AnyOf(StartsWith("attention:"), StartsWith("layer_norm:"))));
}

TEST(ShippedTuning, IsForHopperAlone) {
  const Target ampere = target_for(Tier::tensor_cores);
  for (const Step& step : plan_steps(yolox_nano(), ampere, {.reorder_inputs = true}).steps)
    EXPECT_FALSE(find_shipped({step, ampere, 32}, match({step, ampere, 32})));
}

}  // namespace
}  // namespace clnn::test
