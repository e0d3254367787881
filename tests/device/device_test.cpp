#include <gmock/gmock.h>

#include <algorithm>
#include <future>
#include <numeric>

#include "clnn/engine.hpp"
#include "engine/base/error.h"

namespace clnn {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kAffineSource = R"(
kernel void affine(global const float* in, global float* out, float scale, int bias) {
  size_t i = get_global_id(0) +
             get_global_size(0) * (get_global_id(1) + get_global_size(1) * get_global_id(2));
  out[i] = in[i] * scale + bias;
})";

std::span<const std::byte> bytes_of(const std::vector<float>& values) {
  return std::as_bytes(std::span(values));
}

class DeviceTest : public testing::Test {
 protected:
  DeviceTest() { std::iota(values.begin(), values.end(), 0.F); }

  std::unique_ptr<Kernel> affine(const std::shared_ptr<Memory>& in,
                                 const std::shared_ptr<Memory>& out) {
    auto kernel = engine->compile_context().build(kAffineSource, "")->make_kernel("affine");
    kernel->set_argument(0, in);
    kernel->set_argument(1, out);
    kernel->set_argument(2, 2.F);
    kernel->set_argument(3, 1);
    return kernel;
  }

  std::vector<float> download(const Memory& memory, const Rows& rows) {
    std::vector<float> result(rows.bytes * rows.count / sizeof(float));
    queue->read(memory, rows, std::as_writable_bytes(std::span(result)).data());
    queue->submit().wait();
    return result;
  }

  const Grid grid{.groups = {2, 3, 2}, .group_size = 4};
  std::vector<float> values = std::vector<float>(48);
  const size_t size_bytes = values.size() * sizeof(float);
  std::shared_ptr<Engine> engine = Engine::open();
  Device& device = engine->device();
  std::unique_ptr<Queue> queue = device.make_queue(false);
};

TEST_F(DeviceTest, KernelReadsEveryKindOfMemoryOverAThreeDimensionalGrid) {
  const auto pinned = device.allocate_pinned(size_bytes);
  std::ranges::copy(bytes_of(values), pinned->bytes().begin());
  const auto written = device.allocate(size_bytes);
  queue->write(*written, 0, pinned->bytes());

  std::vector<float> expected = values;
  for (float& value : expected) value = 2 * value + 1;
  for (const auto& in : {written, device.upload(bytes_of(values)), device.wrap(bytes_of(values))}) {
    const auto out = device.allocate(size_bytes);
    queue->launch(*affine(in, out), grid, "affine");
    EXPECT_EQ(download(*out, {.bytes = size_bytes}), expected);
  }
}

TEST_F(DeviceTest, NoTwoBuffersLieOverTheSameHostBytes) {
  if (!device.info().shares_host_memory()) GTEST_SKIP() << "the device copies host memory";
  const std::span all = bytes_of(values);
  auto first = device.wrap(all.first(128));
  EXPECT_EQ(device.wrap(all.first(128)), first);
  const auto overlapping = device.wrap(all.subspan(64));
  EXPECT_NE(device.wrap(all.subspan(64)), overlapping);  // Each is a copy.
  EXPECT_THAT(download(*overlapping, {.bytes = 8}), ElementsAre(16, 17));
  const auto adjacent = device.wrap(all.subspan(128));
  EXPECT_EQ(device.wrap(all.subspan(128)), adjacent);
  first.reset();
  const auto part = device.wrap(all.first(64));
  EXPECT_EQ(device.wrap(all.first(64)), part);
}

TEST_F(DeviceTest, ReadsStridedRowsUpToTheLastByte) {
  const auto memory = device.upload(bytes_of(values));
  EXPECT_THAT(download(*memory, {.offset_bytes = 104, .bytes = 8, .count = 3, .stride_bytes = 40}),
              ElementsAre(26, 27, 36, 37, 46, 47));
}

TEST_F(DeviceTest, EmptyMemoryAndEmptyGridsAreAllowed) {
  const auto empty = device.upload({});
  EXPECT_EQ(empty->size_bytes(), 0U);
  EXPECT_TRUE(device.allocate_pinned(0)->bytes().empty());
  queue->launch(*affine(empty, empty), {.groups = {0, 1, 1}}, "nothing");
  EXPECT_TRUE(download(*empty, {}).empty());
}

TEST_F(DeviceTest, ProfileNamesTheLaunchesOfItsOwnSubmission) {
  const auto memory = device.allocate(size_bytes);
  const auto kernel = affine(memory, memory);
  queue = device.make_queue(true);
  queue->launch(*kernel, grid, "earlier");
  queue->submit();
  queue->launch(*kernel, grid, "first");
  queue->launch(*kernel, grid, "second");
  const Event event = queue->submit();
  event.wait();

  const std::vector<ProfilingInterval> profile = event.profile();
  ASSERT_EQ(profile.size(), 2U);
  EXPECT_EQ(profile[0].name, "first");
  EXPECT_EQ(profile[0].start.count(), 0);
  EXPECT_EQ(profile[1].name, "second");
  EXPECT_GE(profile[1].start, profile[0].duration);
}

TEST_F(DeviceTest, SubmissionsCompleteInOrder) {
  const auto memory = device.allocate(size_bytes);
  std::vector<Event> events;
  for (int i = 0; i < 300; ++i) {
    queue->write(*memory, 0, bytes_of(values));
    events.push_back(queue->submit());
  }
  events.back().wait();
  EXPECT_TRUE(std::ranges::all_of(events, &Event::done));
}

// PoCL 3.1 aborts if a wider launch passes two that are running.
TEST_F(DeviceTest, SeveralQueuesRunOneKernelOnDifferentGrids) {
  const auto binary = engine->compile_context().build(R"(
kernel void count(volatile global float* out, int turns) {
  for (int turn = 0; turn < turns; ++turn) out[get_global_id(0)] += 1.0f;
})",
                                                      "");
  const auto start = [&](Queue& on, size_t groups, int turns) {
    const auto out = device.upload(bytes_of(std::vector<float>(groups)));
    const auto kernel = binary->make_kernel("count");
    kernel->set_argument(0, out);
    kernel->set_argument(1, turns);
    on.launch(*kernel, {.groups = {groups, 1, 1}}, "count");
    return std::pair(out, on.submit());
  };
  const std::array others{device.make_queue(false), device.make_queue(false)};
  constexpr int kLong = 1 << 21;
  for (size_t groups = 2; groups < 10; ++groups) {
    const std::array slow{start(*others[0], 1, kLong), start(*others[1], 1, kLong)};
    const auto wide = start(*queue, groups, 1).first;
    EXPECT_THAT(download(*wide, {.bytes = groups * sizeof(float)}), testing::Each(1));
    for (const auto& [out, done] : slow) {
      done.wait();
      EXPECT_THAT(download(*out, {.bytes = sizeof(float)}), ElementsAre(kLong));
    }
  }
}

TEST_F(DeviceTest, HandlerMayDropTheLastReferenceToTheDevice) {
  const auto memory = device.allocate(size_bytes);
  const std::weak_ptr<Engine> watched = engine;
  // A handler that is added too late runs on this thread, and then must leave the device alone.
  while (!watched.expired()) {
    std::promise<void> handled;
    queue->write(*memory, 0, bytes_of(values));
    queue->submit().on_done([&, test_thread = std::this_thread::get_id()](const Event&) {
      if (std::this_thread::get_id() != test_thread) {
        queue.reset();
        engine.reset();
      }
      handled.set_value();
    });
    handled.get_future().wait();
  }
  EXPECT_NO_THROW(Engine::open()->device().make_queue(false)->submit().wait());
}

TEST_F(DeviceTest, ErrorsNameTheirCause) {
  EXPECT_THAT([&] { device.compile("kernel void f() { missing_name = 1; }", ""); },
              ThrowsMessage<Error>(HasSubstr("missing_name")));
  const auto binary = engine->compile_context().build(kAffineSource, "");
  EXPECT_THAT([&] { binary->make_kernel("other"); },
              ThrowsMessage<Error>(AllOf(HasSubstr("other"), HasSubstr("CL_INVALID_KERNEL_NAME"))));
  EXPECT_THAT([&] { queue->launch(*binary->make_kernel("affine"), grid, "stem"); },
              ThrowsMessage<Error>(AllOf(HasSubstr("stem"), HasSubstr("CL_INVALID_KERNEL_ARGS"))));
  EXPECT_THAT([&] { device.allocate(device.info().max_allocation_bytes + 1); },
              ThrowsMessage<Error>(HasSubstr("smaller batch")));
}

TEST(Engine, IsSharedWhileAnyoneHoldsIt) {
  auto engine = Engine::open();
  EXPECT_EQ(Engine::open(std::to_string(engine->info().index)), engine);
  const std::weak_ptr<Engine> watched = engine;
  engine.reset();
  EXPECT_TRUE(watched.expired());
}

std::vector<DeviceInfo> workstation() {
  return {
      {.index = 0, .name = "EPYC 7", .platform = "PoCL", .kind = DeviceKind::cpu},
      {.index = 1, .name = "Iris Xe", .kind = DeviceKind::integrated_gpu, .compute_units = 96},
      {.index = 2, .name = "RTX 4060", .kind = DeviceKind::discrete_gpu, .compute_units = 24},
      {.index = 3, .name = "RTX 4090", .kind = DeviceKind::discrete_gpu, .compute_units = 128},
  };
}

TEST(SelectDevice, TakesTheBestThatMatches) {
  const std::vector<std::pair<const char*, int>> cases{{"auto", 3}, {"gpu", 3},  {"CPU", 0},
                                                       {"1", 1},    {"iris", 1}, {"rtx", 3},
                                                       {"4060", 2}, {"pocl", 0}};
  for (const auto& [selector, index] : cases) {
    EXPECT_EQ(select_device(workstation(), selector).index, index) << selector;
  }
  EXPECT_EQ(select_device({workstation()[0]}, "auto").index, 0);
}

TEST(SelectDevice, FailuresNameTheRemedy) {
  EXPECT_THAT([] { select_device({}, "auto"); },
              ThrowsMessage<Error>(AllOf(HasSubstr("no OpenCL device"), HasSubstr("pocl"))));
  EXPECT_THAT([] { select_device({workstation()[0]}, "gpu"); },
              ThrowsMessage<Error>(AllOf(HasSubstr("'gpu'"), HasSubstr("0 (EPYC 7)"))));
  EXPECT_THROW(select_device(workstation(), "7"), Error);
}

}  // namespace
}  // namespace clnn
