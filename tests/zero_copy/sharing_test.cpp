// An application's context and memory, on the real driver.

#include "clnn/sharing.hpp"

#include <gmock/gmock.h>

#include "clnn/engine.hpp"
#include "engine/base/error.h"
#include "tests/zero_copy/cl_objects.h"
#include "tests/zero_copy/doubling.h"

namespace clnn::opencl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class SharingTest : public testing::Test {
 protected:
  Owned<cl_mem> make_buffer(cl_mem_flags flags = CL_MEM_READ_WRITE) const {
    return own(clCreateBuffer(context.get(), flags, kFourBytes, nullptr, nullptr));
  }

  void expect_refusal(const SharedHandle& handle, const char* cause, Access access = Access::read) {
    EXPECT_THAT([&] { sharing.share(handle, nullptr, access); },
                ThrowsMessage<Error>(HasSubstr(cause)));
  }

  static void expect_refusal(const ContextParameters& parameters, const char* cause) {
    EXPECT_THAT([&] { Engine::borrow(parameters); }, ThrowsMessage<Error>(HasSubstr(cause)));
  }

  std::shared_ptr<Engine> own_engine = Engine::open();
  cl_device_id device = Sharing::of(own_engine->device()).device_id();
  Owned<cl_context> context = make_context(device);
  Owned<cl_command_queue> queue = make_queue(context.get(), device);
  std::shared_ptr<Engine> engine = Engine::borrow({.context = context.get(), .queue = queue.get()});
  Sharing& sharing = Sharing::of(engine->device());
};

TEST_F(SharingTest, EnginesReportTheirParameters) {
  const ContextParameters given{.context = context.get(), .queue = queue.get()};
  EXPECT_EQ(sharing.parameters(), given);
  EXPECT_EQ(engine->info().name, own_engine->info().name);
  EXPECT_EQ(engine->info().index, own_engine->info().index);
  EXPECT_EQ(Engine::borrow(given), engine);

  const ContextParameters own = Sharing::of(own_engine->device()).parameters();
  EXPECT_NE(own.context, nullptr);
  EXPECT_EQ(own, (ContextParameters{.context = own.context}));
}

TEST_F(SharingTest, UnfitContextsAndQueuesAreRefusedByName) {
  expect_refusal(ContextParameters{}, "null");
  expect_refusal(ContextParameters{.context = context.get(), .device_index = 1}, "no device 1");
  expect_refusal(ContextParameters{.context = context.get(), .tile = 99}, "no tile 99");
  const auto other = make_context(device);
  expect_refusal(ContextParameters{.context = other.get(), .queue = queue.get()},
                 "another OpenCL context");
  if (const auto unordered =
          make_queue(other.get(), device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)) {
    expect_refusal(ContextParameters{.context = other.get(), .queue = unordered.get()},
                   "out of order");
  }
  EXPECT_THAT([&] { engine->device().make_queue(true); },
              ThrowsMessage<Error>(HasSubstr("CL_QUEUE_PROFILING_ENABLE")));
}

TEST_F(SharingTest, KernelsRunBetweenTheApplicationsOwnCommands) {
  const auto in = make_buffer();
  const auto out = make_buffer();
  const auto shared_in = sharing.share(ClBuffer{in.get()});
  const auto shared_out = sharing.share(ClBuffer{out.get()}, nullptr, Access::read_write);
  EXPECT_EQ(native_handle(*shared_out), out.get());
  const auto commands = engine->device().make_queue(false);

  Four values{1, 2, 3, 4};
  clEnqueueWriteBuffer(queue.get(), in.get(), CL_FALSE, 0, kFourBytes, values.data(), 0, nullptr,
                       nullptr);
  enqueue_doubling(*engine, *commands, shared_in, shared_out);
  clEnqueueReadBuffer(queue.get(), out.get(), CL_TRUE, 0, kFourBytes, values.data(), 0, nullptr,
                      nullptr);
  EXPECT_THAT(values, ElementsAre(2, 4, 6, 8));
}

TEST_F(SharingTest, MemoryKeepsItsOwnerAndItsObject) {
  auto owner = std::make_shared<int>();
  const std::weak_ptr<int> watched = owner;
  auto memory = sharing.share(ClBuffer{make_buffer().get()}, std::move(owner), Access::read_write);
  EXPECT_THAT(double_through(*engine, memory, memory), ElementsAre(2, 4, 6, 8));
  EXPECT_FALSE(watched.expired());
  memory.reset();
  EXPECT_TRUE(watched.expired());
}

TEST_F(SharingTest, ImagesDescribeTheirLayout) {
  const auto memory =
      sharing.share(ClImage{make_image(context.get(), {CL_BGRA, CL_UNORM_INT8}, 5, 3).get()});
  const ImageLayout layout = memory->image().value();
  EXPECT_EQ(layout.width, 5);
  EXPECT_EQ(layout.height, 3);
  EXPECT_EQ(layout.texel_bytes(), 4);
  EXPECT_TRUE(layout.blue_first);
  EXPECT_FALSE(sharing.share(ClBuffer{make_buffer().get()})->image());
}

TEST_F(SharingTest, UnfitMemoryIsRefusedByName) {
  expect_refusal(ClBuffer{}, "null");
  expect_refusal(ClBuffer{native_handle(*own_engine->device().allocate(4))},
                 "another OpenCL context");
  expect_refusal(ClImage{make_buffer().get()}, "not a two-dimensional image");
  expect_refusal(ClBuffer{make_buffer(CL_MEM_WRITE_ONLY).get()}, "CL_MEM_WRITE_ONLY");
  expect_refusal(ClBuffer{make_buffer(CL_MEM_READ_ONLY).get()}, "CL_MEM_READ_ONLY",
                 Access::read_write);
  expect_refusal(ClImage{make_image(context.get(), {CL_RGBA, CL_FLOAT}, 2, 2).get()},
                 "CL_UNORM_INT8");
  expect_refusal(Direct3dBuffer{}, "Direct3D");
  EXPECT_THROW(sharing.share(VaPlane{}), Error);
  EXPECT_THROW(sharing.share(DmaBuf{}), Error);
  EXPECT_THROW(sharing.share(OpaqueFd{}), Error);
}

TEST_F(SharingTest, UnifiedSharedMemoryServesAsInputAndOutput) {
  if (!engine->info().offers(Route::usm)) {
    EXPECT_THAT([&] { sharing.allocate_usm(UsmKind::host, 4); },
                ThrowsMessage<Error>(HasSubstr("usm")));
    GTEST_SKIP() << "the OpenCL driver has no unified shared memory";
  }
  const UsmAllocation host = sharing.allocate_usm(UsmKind::host, 2 * kFourBytes);
  const UsmAllocation on_device = sharing.allocate_usm(UsmKind::device, kFourBytes);
  EXPECT_THAT(double_through(*engine, host.memory, on_device.memory), ElementsAre(2, 4, 6, 8));

  auto* const second_half = static_cast<int32_t*>(host.pointer) + 4;
  const auto users =
      sharing.share(UsmPointer{second_half, kFourBytes}, host.memory, Access::read_write);
  EXPECT_THAT(double_through(*engine, on_device.memory, users), ElementsAre(2, 4, 6, 8));
  EXPECT_EQ(second_half[3], 8);

  expect_refusal(UsmPointer{second_half, kFourBytes + 1}, "from the pointer on");
  Four ordinary{};
  expect_refusal(UsmPointer{ordinary.data(), kFourBytes}, "not unified shared memory");
}

TEST_F(SharingTest, FollowsTheApplicationsEvents) {
  const auto good = own(clCreateUserEvent(context.get(), nullptr));
  const auto bad = own(clCreateUserEvent(context.get(), nullptr));
  const Event follows_good = sharing.follow(good.get());
  const Event follows_bad = sharing.follow(bad.get());

  clSetUserEventStatus(bad.get(), CL_OUT_OF_RESOURCES);
  EXPECT_THROW(follows_bad.wait(), Error);
  EXPECT_FALSE(follows_good.done());
  clSetUserEventStatus(good.get(), CL_COMPLETE);
  EXPECT_NO_THROW(follows_good.wait());
}

TEST_F(SharingTest, EventThatIsNeverSetDoesNotHoldUpTheEngine) {
  const auto forgotten = own(clCreateUserEvent(context.get(), nullptr));
  const Event follower = sharing.follow(forgotten.get());
  engine.reset();
  EXPECT_TRUE(follower.error());
  clSetUserEventStatus(forgotten.get(), CL_COMPLETE);
}

}  // namespace
}  // namespace clnn::opencl
