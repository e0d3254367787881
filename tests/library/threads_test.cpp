// scripts/check-threads runs this under ThreadSanitizer.

#include <gtest/gtest.h>

#include <atomic>
#include <barrier>
#include <thread>

#include "tests/library/small_model.h"

namespace clnn::test {
namespace {

constexpr int kThreads = 8;
constexpr int kRuns = 50;

TEST(Threads, EachRunsANetworkOfOneProgramAndIsStartedByItsNeighbour) {
  const auto program =
      Program::build(lasting_engine(), import_onnx(small_model()), {.precision = Precision::fp32});
  std::vector<std::optional<UserEvent>> gates(kThreads);
  std::barrier together(kThreads);
  std::atomic<int> handled = 0;

  const auto work = [&](int thread) {
    Network network(program, thread % 2 == 0);
    for (int run = 0; run < kRuns; ++run) {
      const HostTensor input = wave(kSmallInput, thread * kRuns + run);
      network.set_input("x", input);
      network.execute({gates[thread].emplace().event()}).on_done([&](const Event&) { ++handled; });
      together.arrive_and_wait();
      gates[(thread + 1) % kThreads]->set();
      EXPECT_LT(largest_difference(network.read_output("y"), expected_tensor("y", input)), 1e-5);
      together.arrive_and_wait();
    }
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int thread = 0; thread < kThreads; ++thread) threads.emplace_back(work, thread);
  }
  // Handlers run on the device's thread, in order: after this, all have returned.
  Network last(program);
  last.set_input("x", wave(kSmallInput));
  last.execute().wait();
  EXPECT_EQ(handled, kThreads * kRuns);
}

TEST(Threads, BuildTheSameModelAtOnce) {
  const auto work = [] {
    Network network(lasting_engine(), import_onnx(small_model()), {.precision = Precision::fp32});
    network.set_input("x", wave(kSmallInput));
    network.execute();
    EXPECT_LT(largest_difference(network.read_output("y"), expected_tensor("y", wave(kSmallInput))),
              1e-5);
    network.engine().compile_context().save();
  };
  lasting_engine()->compile_context().clear();
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) threads.emplace_back(work);
}

}  // namespace
}  // namespace clnn::test
