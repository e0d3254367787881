// A network that reads and writes memory of someone else's.

#include <gmock/gmock.h>

#include "clnn/program.hpp"
#include "clnn/sharing.hpp"
#include "engine/base/error.h"
#include "engine/onnx/model.h"
#include "engine/runtime/port_transfer.h"
#include "tests/rig/rig.h"
#include "tests/support/onnx_builder.h"
#include "tests/zero_copy/cl_objects.h"

namespace clnn::opencl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

using Values = std::array<float, 6>;
constexpr Values kInput{1, 2, 3, 4, 5, 6};
constexpr Values kSquares{1, 4, 9, 16, 25, 36};
constexpr size_t kBytes = 256;

// Squares two samples of three values.
std::shared_ptr<const Program> squaring(std::shared_ptr<Engine> engine) {
  test::OnnxBuilder model;
  const std::string x = model.input("x", {1, 3});
  model.output(model.node("Mul", {x, x}));
  return Program::build(std::move(engine), import_onnx(model.model()), {.batch = 2});
}

class SharedTensors : public rig::Test {
 protected:
  std::shared_ptr<Memory> share(const SharedHandle& handle, std::shared_ptr<void> owner = nullptr) {
    return sharing.share(handle, std::move(owner), Access::read_write);
  }

  std::shared_ptr<Memory> buffer(size_t bytes = kBytes, std::shared_ptr<void> owner = nullptr) {
    const auto made = own(clCreateBuffer(sharing.parameters().context, 0, bytes, nullptr, nullptr));
    return share(ClBuffer{made.get()}, std::move(owner));
  }

  void write(const Memory& memory, const Values& values) {
    queue->with_access(std::array{&memory},
                       [&] { queue->write(memory, 0, std::as_bytes(std::span(values))); });
    queue->finish();
  }

  Values read(const Memory& memory) {
    Values values{};
    queue->with_access(std::array{&memory}, [&] {
      queue->read(memory, {.bytes = sizeof values}, reinterpret_cast<std::byte*>(values.data()));
    });
    queue->finish();
    return values;
  }

  void expect_squares(const std::shared_ptr<Memory>& in, const std::shared_ptr<Memory>& out) {
    write(*in, kInput);
    write(*out, {});
    network.set_input("x", in, 2);
    network.set_output(output, out);
    network.execute().wait();
    EXPECT_EQ(read(*out), kSquares);
    EXPECT_EQ(network.read_output(output).to_bytes(DataType::f32), bytes_of(kSquares));
  }

  static std::vector<std::byte> bytes_of(const Values& values) {
    const std::span bytes = std::as_bytes(std::span(values));
    return {bytes.begin(), bytes.end()};
  }

  std::shared_ptr<Engine> engine = Engine::open("cpu");
  Sharing& sharing = Sharing::of(engine->device());
  std::unique_ptr<Queue> queue = engine->device().make_queue(false);
  Network network{squaring(engine)};
  const std::string output = network.program().outputs()[0].name;
};

TEST_F(SharedTensors, BuffersAndDescriptorsServeInAnyMix) {
  const std::vector memories{buffer(),
                             share(DmaBuf{make_memfd(kBytes).get(), 0, Route::dma_buf_khr}),
                             share(DmaBuf{make_memfd(kBytes).get(), 0, Route::dma_buf_arm}),
                             share(OpaqueFd{make_memfd(kBytes).get(), kBytes})};
  for (const auto& in : memories) {
    for (const auto& out : memories) {
      if (in != out) expect_squares(in, out);
    }
  }
}

TEST_F(SharedTensors, ImagesServeAsTheirTexelsBytes) {
  const auto image = [&](const Values& values) {
    const auto made =
        make_image(sharing.parameters().context, {CL_RGBA, CL_UNORM_INT8}, 3, 2, values.data());
    return share(ClImage{made.get()});
  };
  const auto between = image({});
  network.set_input("x", image(kInput), 2);
  network.set_output(output, between);
  network.execute().wait();
  network.set_input("x", between, 2);
  network.set_output(output, nullptr);
  network.execute();
  EXPECT_EQ(network.read_output(output).to_bytes(DataType::f32),
            bytes_of({1, 16, 81, 256, 625, 1296}));
}

TEST_F(SharedTensors, UsmServesIfItIsAligned) {
  if (!engine->info().offers(Route::usm))
    GTEST_SKIP() << "the OpenCL driver has no unified shared memory";
  const UsmAllocation host = sharing.allocate_usm(UsmKind::host, kBytes);
  const UsmAllocation device = sharing.allocate_usm(UsmKind::device, kBytes);
  expect_squares(host.memory, device.memory);
  expect_squares(device.memory, share(UsmPointer{host.pointer, kBytes}, host.memory));
  EXPECT_THAT(
      [&] {
        network.set_input("x", share(UsmPointer{static_cast<float*>(host.pointer) + 1, 128}), 2);
      },
      ThrowsMessage<Error>(HasSubstr("must start at a multiple")));
}

TEST_F(SharedTensors, PortsGoBackToTheirOwnBuffers) {
  const auto out = buffer();
  expect_squares(buffer(), out);
  network.set_input("x",
                    HostTensor::from_bytes({2, 3}, DataType::f32, bytes_of({2, 2, 2, 3, 3, 3})));
  network.set_output(output, nullptr);
  network.execute();
  EXPECT_EQ(network.read_output(output).to_bytes(DataType::f32), bytes_of({4, 4, 4, 9, 9, 9}));
  EXPECT_EQ(read(*out), kSquares);
}

TEST_F(SharedTensors, WaitingRunKeepsItsOwnMemoryAndItsOwner) {
  auto owner = std::make_shared<int>();
  const std::weak_ptr<int> watched = owner;
  auto first_in = buffer(kBytes, std::move(owner));
  write(*first_in, kInput);
  const auto first_out = buffer();
  UserEvent gate;
  network.set_input("x", std::move(first_in), 2);
  network.set_output(output, first_out);
  network.execute({gate.event()});

  const auto second_in = buffer();
  const auto second_out = buffer();
  write(*second_in, {7, 7, 7, 8, 8, 8});
  network.set_input("x", second_in, 2);
  network.set_output(output, second_out);
  const Event second = network.execute();
  EXPECT_FALSE(watched.expired());

  gate.set();
  second.wait();
  EXPECT_EQ(read(*first_out), kSquares);
  EXPECT_THAT(read(*second_out), ElementsAre(49, 49, 49, 64, 64, 64));
  EXPECT_TRUE(watched.expired());
}

TEST_F(SharedTensors, UnfitMemoryIsRefusedByName) {
  const size_t needed = shared_bytes(network.program().inputs()[0], 2);
  EXPECT_THAT([&] { network.set_input("x", buffer(needed - 1), 2); },
              ThrowsMessage<Error>(HasSubstr(fmt::format("needs {}", needed))));
  EXPECT_THAT([&] { network.set_input("x", buffer(), 3); },
              ThrowsMessage<Error>(HasSubstr("1 to 2 samples")));
  const auto image = make_image(sharing.parameters().context, {CL_RGBA, CL_UNORM_INT8}, 16, 16);
  EXPECT_THAT([&] { network.set_input("x", share(ClImage{image.get()}), 1); },
              ThrowsMessage<Error>(HasSubstr("1024 bytes of texels")));

  const auto in = buffer(needed);
  network.set_input("x", in, 2);
  network.set_output(output, in);
  EXPECT_THAT([&] { network.execute(); }, ThrowsMessage<Error>(HasSubstr("shares its memory")));
  network.set_output(output, buffer(4));
  EXPECT_THAT([&] { network.execute(); }, ThrowsMessage<Error>(HasSubstr("has 4 bytes")));
}

}  // namespace
}  // namespace clnn::opencl
