#include <gmock/gmock.h>

#include <thread>

#include "clnn/program.hpp"
#include "engine/base/error.h"
#include "engine/onnx/model.h"
#include "tests/engine/tiers.h"
#include "tests/support/onnx_builder.h"

namespace clnn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Doubles two numbers. Like many exports, it has a batch of 1 built into a Reshape.
std::shared_ptr<const Program> doubling(int batch = 1) {
  OnnxBuilder model;
  const std::string flat =
      model.node("Reshape", {model.input("x", {1, 2, 1}), model.integers({1, 2})});
  model.output(model.node("Add", {flat, flat}));
  return Program::build(default_engine(), import_onnx(model.model()), {.batch = batch});
}

HostTensor pairs(std::vector<float> values) {
  const Shape shape{std::ssize(values) / 2, 2, 1};
  return HostTensor::of_reals(shape, std::move(values));
}

TEST(Network, RunsAnyNumberOfSamplesOfABatchOneExport) {
  Network network(doubling(3));
  network.set_input("x", pairs({1, 2, 3, 4, 5, 6}));
  network.execute();
  EXPECT_EQ(network.read_output("node1").shape(), (Shape{3, 2}));
  EXPECT_THAT(network.read_output("node1").reals(), ElementsAre(2, 4, 6, 8, 10, 12));
  network.set_input("x", pairs({7, 8}));
  network.execute();
  EXPECT_THAT(network.read_output("node1").reals(), ElementsAre(14, 16));
}

TEST(Network, WaitsForAUserEventWithoutBlockingAndKeepsItsOrder) {
  Network network(doubling());
  UserEvent gate;
  network.set_input("x", pairs({1, 2}));
  const Event first = network.execute({gate.event()});
  network.set_input("x", pairs({3, 4}));
  const Event second = network.execute();
  UserEvent handled;
  first.on_done([&](const Event&) { handled.set(); });
  EXPECT_FALSE(first.done());
  EXPECT_FALSE(second.done());
  gate.set();
  handled.event().wait();
  EXPECT_THAT(network.read_output("node1").reals(), ElementsAre(6, 8));
}

TEST(Network, AFailedDependencyFailsOnlyItsOwnRun) {
  Network network(doubling());
  UserEvent gate;
  network.set_input("x", pairs({1, 2}));
  const Event failed = network.execute({gate.event()});
  network.execute();
  gate.set_error("no camera");
  EXPECT_THAT([&] { failed.wait(); }, ThrowsMessage<Error>(HasSubstr("no camera")));
  EXPECT_THAT(network.read_output("node1").reals(), ElementsAre(2, 4));
}

TEST(Network, ARunThatOutlivesItFails) {
  UserEvent gate;
  Event run;
  {
    Network network(doubling());
    network.set_input("x", pairs({1, 2}));
    run = network.execute({gate.event()});
  }
  gate.set();
  EXPECT_THAT([&] { run.wait(); }, ThrowsMessage<Error>(HasSubstr("destroyed")));
}

TEST(Network, SeveralShareOneProgram) {
  const auto program = doubling();
  std::vector<std::jthread> threads;
  for (const float value : {1.0F, 2.0F, 3.0F, 4.0F}) {
    threads.emplace_back([=] {
      Network network(program);
      for (int run = 0; run < 20; ++run) {
        network.set_input("x", pairs({value, static_cast<float>(run)}));
        network.execute();
        EXPECT_THAT(network.read_output("node1").reals(), ElementsAre(2 * value, 2 * run));
      }
    });
  }
}

TEST(Network, NamesWhatIsWrongWithAnInput) {
  Network network(doubling());
  EXPECT_THAT([&] { network.execute(); },
              ThrowsMessage<Error>(HasSubstr("\"x\" has not been set")));
  EXPECT_THAT([&] { network.set_input("y", pairs({1, 2})); },
              ThrowsMessage<Error>(HasSubstr("\"x\"")));
  EXPECT_THAT([&] { network.set_input("x", pairs({1, 2, 3, 4})); },
              ThrowsMessage<Error>(HasSubstr("takes 1x2x1")));
}

}  // namespace
}  // namespace clnn::test
