// The kinds of sharing that only the rig offers on a CPU.

#include <gmock/gmock.h>

#include "clnn/sharing.hpp"
#include "engine/base/error.h"
#include "tests/rig/rig.h"
#include "tests/zero_copy/cl_objects.h"
#include "tests/zero_copy/doubling.h"

namespace clnn::opencl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class RigSharing : public rig::Test {
 protected:
  std::shared_ptr<Engine> open() const {
    return Engine::open_for_display(display.get(), display, "cpu");
  }

  std::shared_ptr<void> display = rig::open_display();
};

TEST_F(RigSharing, EngineReportsItsDisplayAndKeepsItAlive) {
  const auto engine = open();
  const ContextParameters parameters = Sharing::of(engine->device()).parameters();
  EXPECT_EQ(parameters.va_display, display.get());
  EXPECT_EQ(open(), engine);
  EXPECT_NE(Engine::open("cpu"), engine);
  const auto borrowed = Engine::borrow({.context = parameters.context});
  EXPECT_EQ(Sharing::of(borrowed->device()).parameters().va_display, display.get());

  const std::weak_ptr<void> watched = std::exchange(display, nullptr);
  EXPECT_FALSE(watched.expired());
}

TEST_F(RigSharing, DisplayThatCannotBeSharedGivesThePlainEngine) {
  for (const rig::Offer offer :
       {rig::Offer{.va_sharing = false}, rig::Offer{.foreign_display = display.get()}}) {
    rig::set_offer(offer);
    const auto engine = open();
    EXPECT_EQ(engine, Engine::open("cpu"));
    EXPECT_EQ(Sharing::of(engine->device()).parameters().va_display, nullptr);
  }
}

TEST_F(RigSharing, RoutesFollowWhatTheDriverOffers) {
  EXPECT_EQ(dma_buf_route(select_device(list_devices(), "cpu")), Route::dma_buf_khr);
  rig::set_offer({.dma_buf_khr = false});
  EXPECT_EQ(dma_buf_route(select_device(list_devices(), "cpu")), Route::dma_buf_arm);
  rig::set_offer({.va_sharing = false, .dma_buf_khr = false, .dma_buf_arm = false});
  const DeviceInfo device = select_device(list_devices(), "cpu");
  EXPECT_EQ(dma_buf_route(device), std::nullopt);
  EXPECT_FALSE(device.offers(Route::va_sharing));
  EXPECT_TRUE(device.offers(Route::opaque_fd));
}

TEST_F(RigSharing, DescriptorsServeAsInputAndOutputAndAreNotLeaked) {
  const auto engine = open();
  Sharing& sharing = Sharing::of(engine->device());
  const FileDescriptor file = make_memfd(4096);
  const auto in = sharing.share(DmaBuf{make_memfd(64).get()}, nullptr, Access::read_write);
  EXPECT_EQ(in->size_bytes(), 64U);
  double_through(*engine, in, in);  // Compiling opens files.
  const int descriptors = rig::open_descriptor_count();

  for (const SharedHandle& handle : std::vector<SharedHandle>{
           DmaBuf{file.get(), 0, Route::dma_buf_khr}, DmaBuf{file.get(), 0, Route::dma_buf_arm},
           OpaqueFd{file.get(), 4096}}) {
    Four written{};
    ASSERT_EQ(pwrite(file.get(), written.data(), kFourBytes, 0), ssize_t{kFourBytes});
    double_through(*engine, in, sharing.share(handle, nullptr, Access::read_write));
    ASSERT_EQ(pread(file.get(), written.data(), kFourBytes, 0), ssize_t{kFourBytes});
    EXPECT_THAT(written, ElementsAre(2, 4, 6, 8));
  }
  EXPECT_THAT([&] { sharing.share(DmaBuf{file.get(), 4097}); },
              ThrowsMessage<Error>(HasSubstr("has 4096 bytes")));
  EXPECT_THROW(sharing.share(OpaqueFd{file.get(), 4097}), Error);
  EXPECT_EQ(rig::take_violations().size(), 1U);
  EXPECT_EQ(rig::open_descriptor_count(), descriptors);
}

TEST_F(RigSharing, KernelWritesToASurface) {
  constexpr const char* kSource = R"(
      kernel void paint(write_only image2d_t image) { write_imagef(image, (int2)(1, 0), 1.0f); })";
  const auto engine = open();
  const auto surface = rig::make_surface(display, VA_FOURCC_NV12, 16, 16);
  const auto luma =
      Sharing::of(engine->device()).share(VaPlane{*surface, 0}, nullptr, Access::read_write);
  const auto kernel = engine->compile_context().build(kSource, "")->make_kernel("paint");
  kernel->set_argument(0, luma);
  const auto queue = engine->device().make_queue(false);
  queue->with_access(std::array<const Memory*, 1>{luma.get()},
                     [&] { queue->launch(*kernel, {}, "paint"); });
  queue->finish();
  EXPECT_EQ(rig::read_plane(display.get(), *surface, 0).value().bytes[1], std::byte{255});
}

TEST_F(RigSharing, MemoryIsReleasedWhenEnqueueingFails) {
  const auto engine = open();
  const auto memory = Sharing::of(engine->device())
                          .share(DmaBuf{make_memfd(64).get()}, nullptr, Access::read_write);
  const auto queue = engine->device().make_queue(false);
  EXPECT_THROW(
      queue->with_access(std::array<const Memory*, 1>{memory.get()}, [] { fail("a bad launch"); }),
      Error);
  EXPECT_THAT(double_through(*engine, memory, memory), ElementsAre(2, 4, 6, 8));
}

TEST_F(RigSharing, EngineRunsOnOneTile) {
  const auto whole = Engine::open("cpu");
  if (whole->info().compute_units < 2)
    GTEST_SKIP() << "tiles are played by cores, and there is one";
  const auto engine =
      Engine::borrow({.context = Sharing::of(whole->device()).parameters().context, .tile = 1});
  EXPECT_EQ(Sharing::of(engine->device()).parameters().tile, 1);
  EXPECT_EQ(engine->info().compute_units, 1);
  const auto memory = engine->device().allocate(kFourBytes);
  EXPECT_THAT(double_through(*engine, memory, memory), ElementsAre(2, 4, 6, 8));
}

}  // namespace
}  // namespace clnn::opencl
