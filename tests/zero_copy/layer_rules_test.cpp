// Breaks each rule on purpose, to show that the rig would catch the product doing so.

#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <CL/cl_va_api_media_sharing_intel.h>
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <array>

#include "clnn/engine.hpp"
#include "clnn/sharing.hpp"
#include "engine/base/file_descriptor.h"
#include "engine/device/cl/extensions.h"
#include "tests/rig/rig.h"
#include "tests/zero_copy/cl_objects.h"

namespace clnn {
namespace {

constexpr const char* kSource = R"(
kernel void first_texel(read_only image2d_t image, global int* out) {
  *out = (int)rint(255 * read_imagef(image, (int2)(0, 0)).x);
})";

void expect_violation(const char* rule) {
  EXPECT_THAT(rig::take_violations(), testing::ElementsAre(testing::HasSubstr(rule)));
}

class LayerRules : public rig::Test {
 protected:
  Owned<cl_mem> image_of(VASurfaceID id, cl_context in) {
    return own(calls.create_from_va_surface(in, CL_MEM_READ_ONLY, &id, 0, &status));
  }

  static cl_int hand(opencl::HandoverCalls::Call call, const Owned<cl_command_queue>& to,
                     const Owned<cl_mem>& object) {
    cl_mem handle = object.get();
    return call(to.get(), 1, &handle, 0, nullptr, nullptr);
  }
  cl_int acquire() { return hand(calls.va_handover.acquire, queue, image); }
  cl_int release() { return hand(calls.va_handover.release, queue, image); }

  int read_first_texel() {
    const auto kernel = engine->compile_context().build(kSource, "")->make_kernel("first_texel");
    const auto out = engine->device().allocate(sizeof(int));
    const auto in = sharing.share(opencl::ClImage{image.get()});
    kernel->set_argument(0, in);
    kernel->set_argument(1, out);
    const auto commands = engine->device().make_queue(false);
    commands->launch(*kernel, {}, "first_texel");
    int value = 0;
    commands->read(*out, {.bytes = sizeof value}, reinterpret_cast<std::byte*>(&value));
    commands->finish();
    return value;
  }

  Owned<cl_mem> import_khr(int descriptor, cl_mem_flags flags = CL_MEM_READ_ONLY) {
    const std::array<cl_mem_properties, 3> properties{CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR,
                                                      static_cast<cl_mem_properties>(descriptor)};
    return own(
        clCreateBufferWithProperties(context, properties.data(), flags, 64, nullptr, &status));
  }

  cl_int read_buffer(const Owned<cl_mem>& buffer) const {
    char byte = 0;
    return clEnqueueReadBuffer(queue.get(), buffer.get(), CL_TRUE, 0, 1, &byte, 0, nullptr,
                               nullptr);
  }

  cl_int status = CL_SUCCESS;
  std::shared_ptr<void> display = rig::open_display();
  std::shared_ptr<Engine> engine = Engine::open_for_display(display.get(), display, "cpu");
  opencl::Sharing& sharing = opencl::Sharing::of(engine->device());
  cl_context context = sharing.parameters().context;
  opencl::Extensions calls{sharing.device_id()};
  Owned<cl_command_queue> queue = make_queue(context, sharing.device_id());
  std::shared_ptr<const VASurfaceID> surface = rig::make_surface(display, VA_FOURCC_NV12, 32, 32);
  Owned<cl_mem> image = image_of(*surface, context);
};

TEST_F(LayerRules, KernelNeedsItsImageAcquired) {
  EXPECT_THROW(read_first_texel(), std::runtime_error);
  expect_violation("not acquired");
}

TEST_F(LayerRules, SecondAcquireAndSecondReleaseFail) {
  EXPECT_EQ(acquire(), CL_SUCCESS);
  EXPECT_EQ(acquire(), CL_VA_API_MEDIA_SURFACE_ALREADY_ACQUIRED_INTEL);
  expect_violation("acquired twice");
  EXPECT_EQ(release(), CL_SUCCESS);
  EXPECT_EQ(release(), CL_VA_API_MEDIA_SURFACE_NOT_ACQUIRED_INTEL);
  expect_violation("released while");
}

TEST_F(LayerRules, AcquireMustWaitForTheReleaseInAnotherQueue) {
  const Owned<cl_event> gate = own(clCreateUserEvent(context, nullptr));
  cl_event waits = gate.get();
  cl_mem handle = image.get();
  EXPECT_EQ(acquire(), CL_SUCCESS);
  EXPECT_EQ(calls.va_handover.release(queue.get(), 1, &handle, 1, &waits, nullptr), CL_SUCCESS);
  const auto other = make_queue(context, sharing.device_id());
  EXPECT_EQ(hand(calls.va_handover.acquire, other, image), CL_INVALID_OPERATION);
  expect_violation("overtake");
  clSetUserEventStatus(gate.get(), CL_COMPLETE);
  clFinish(queue.get());
}

TEST_F(LayerRules, PlaneHasOneImage) {
  EXPECT_EQ(image_of(*surface, context), nullptr);
  expect_violation("second image");
}

TEST_F(LayerRules, SurfaceMustBeOfTheContextsDisplay) {
  const auto foreign = rig::make_surface(rig::open_display(), VA_FOURCC_NV12, 32, 32);
  EXPECT_EQ(image_of(*foreign, context), nullptr);
  EXPECT_EQ(status, CL_INVALID_VA_API_MEDIA_SURFACE_INTEL);
  expect_violation("no such surface");

  const auto plain = Engine::open("cpu");
  EXPECT_EQ(image_of(*surface, opencl::Sharing::of(plain->device()).parameters().context), nullptr);
  expect_violation("no VA display");
}

TEST_F(LayerRules, VaMustLeaveASharedSurfaceAlone) {
  EXPECT_EQ(acquire(), CL_SUCCESS);
  rig::decode_into(*surface, rig::gradient);
  expect_violation("VA wrote");
  EXPECT_EQ(release(), CL_SUCCESS);
  surface.reset();
  expect_violation("destroyed under");
}

TEST_F(LayerRules, SurfaceIsJunkUntilItIsSynchronised) {
  rig::decode_into(*surface, [](int, int, int) { return 77 << 8; });
  EXPECT_EQ(acquire(), CL_SUCCESS);
  EXPECT_NE(read_first_texel(), 77);
  EXPECT_EQ(release(), CL_SUCCESS);

  vaSyncSurface(display.get(), *surface);
  EXPECT_EQ(acquire(), CL_SUCCESS);
  EXPECT_EQ(read_first_texel(), 77);
  EXPECT_EQ(release(), CL_SUCCESS);
}

TEST_F(LayerRules, KhronosImportNeedsAcquiringAndTakesItsDescriptor) {
  FileDescriptor memory = make_memfd(64);
  EXPECT_EQ(import_khr(memory.get(), CL_MEM_ALLOC_HOST_PTR), nullptr);
  expect_violation("host-pointer flag");

  Owned<cl_mem> buffer = import_khr(memory.get());
  EXPECT_EQ(read_buffer(buffer), CL_INVALID_OPERATION);
  expect_violation("not acquired");
  close(memory.release());
  buffer.reset();
  expect_violation("taken over");
}

TEST_F(LayerRules, ArmImportNeedsItsDescriptorOpen) {
  int descriptor = make_memfd(64).release();
  const std::array<cl_import_properties_arm, 3> properties{CL_IMPORT_TYPE_ARM,
                                                           CL_IMPORT_TYPE_DMA_BUF_ARM};
  const Owned<cl_mem> buffer =
      own(calls.import_arm(context, CL_MEM_READ_ONLY, properties.data(), &descriptor, 64, &status));
  EXPECT_EQ(read_buffer(buffer), CL_SUCCESS);
  close(descriptor);
  EXPECT_EQ(read_buffer(buffer), CL_INVALID_MEM_OBJECT);
  expect_violation("was closed");
}

}  // namespace
}  // namespace clnn
