// Build options, and what a program and a device tell about themselves.

#include <gmock/gmock.h>

#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/device/cl/facts.h"
#include "tests/library/small_model.h"

namespace clnn::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using testing::ThrowsMessage;

std::shared_ptr<const Program> build(BuildOptions options = {}) {
  options.precision = Precision::fp32;
  return Program::build(lasting_engine(), import_onnx(small_model()), options);
}

// Pairs of an output and the model's tensor that it should equal.
void expect_outputs(const std::shared_ptr<const Program>& program,
                    const std::vector<std::pair<std::string, std::string>>& outputs) {
  Network network(program);
  network.set_input("x", wave(kSmallInput));
  network.execute();
  for (const auto& [output, tensor] : outputs) {
    EXPECT_LT(
        largest_difference(network.read_output(output), expected_tensor(tensor, wave(kSmallInput))),
        1e-5)
        << output;
  }
}

TEST(Introspection, NamesThePrimitivesBeforeAndAfterOptimisation) {
  const auto program = build();
  EXPECT_THAT(program->input_names(), ElementsAre("x"));
  EXPECT_THAT(program->output_names(), ElementsAre("y"));
  EXPECT_THAT(program->original_primitive_names(),
              ElementsAre("x", "conv", "scale", "relu", "unused", "flatten", "softmax"));
  EXPECT_THAT(program->all_primitive_names(), IsSupersetOf({"x", "conv", "flatten", "softmax"}));
  EXPECT_THAT(program->all_primitive_names(),
              AllOf(Not(Contains("relu")), Not(Contains("unused"))));
  EXPECT_THAT(program->executed_primitive_names(), IsSupersetOf({"conv", "softmax"}));
  EXPECT_THAT(program->all_primitive_names(), IsSupersetOf(program->executed_primitive_names()));
}

TEST(Introspection, DescribesAPrimitivesKernelAndWhatWasFusedIntoIt) {
  const auto program = build();
  const Primitive& conv = program->primitive("conv");
  EXPECT_THAT(conv.fused, ElementsAre("scale", "relu"));
  EXPECT_THAT(conv.operations, Contains(HasSubstr("conv 3x3 3>4 max")));
  EXPECT_THAT(conv.kernels, Contains(HasSubstr("conv_")));
  EXPECT_THAT(conv.rejections, Contains(testing::Field(&Rejection::kernel, "depthwise")));
  EXPECT_THAT(program->primitive("softmax").fused, IsEmpty());
  EXPECT_THAT([&] { program->primitive("relu"); },
              ThrowsMessage<Error>(HasSubstr("fused into \"conv\"")));
  EXPECT_THAT([&] { program->primitive("unused"); },
              ThrowsMessage<Error>(HasSubstr("optimised away")));
  EXPECT_THAT([&] { program->primitive("other"); },
              ThrowsMessage<Error>(HasSubstr("no primitive")));
}

TEST(BuildOptions, WithoutFusingEachPrimitiveRunsByItself) {
  const auto program = build({.fuse = false});
  EXPECT_THAT(program->executed_primitive_names(),
              IsSupersetOf({"conv", "scale", "relu", "softmax"}));
  EXPECT_THAT(program->primitive("conv").fused, IsEmpty());
  expect_outputs(program, {{"y", "y"}});
}

TEST(BuildOptions, DebugMakesEveryPrimitiveReadable) {
  expect_outputs(build({.debug = true}), {{"conv", "conv_out"},
                                          {"scale", "scale_out"},
                                          {"relu", "relu_out"},
                                          {"unused", "unused_out"},
                                          {"flatten", "flatten_out"},
                                          {"softmax", "y"},
                                          {"y", "y"}});
}

TEST(BuildOptions, ChosenOutputsReplaceTheModelsAndCutOffTheRest) {
  const auto program = build({.outputs = {"conv_out", "relu"}});
  EXPECT_THAT(program->output_names(), ElementsAre("conv_out", "relu"));
  EXPECT_THAT(program->all_primitive_names(), Not(Contains("softmax")));
  expect_outputs(program, {{"conv_out", "conv_out"}, {"relu", "relu_out"}});
  EXPECT_THAT([] { build({.outputs = {"nothing"}}); },
              ThrowsMessage<Error>(HasSubstr("\"nothing\"")));
  EXPECT_THAT([] { build({.outputs = {"y", "y"}}); }, ThrowsMessage<Error>(HasSubstr("twice")));
}

TEST(BuildOptions, DumpsTheGraphAfterEachPass) {
  std::string name = std::filesystem::temp_directory_path() / "clnn-dump-XXXXXX";
  ASSERT_NE(mkdtemp(name.data()), nullptr);
  const std::filesystem::path folder = std::filesystem::path(name) / "graphs";
  build({.graph_dump_folder = folder});
  std::vector<std::filesystem::path> files(std::filesystem::directory_iterator(folder), {});
  std::ranges::sort(files);
  ASSERT_GT(files.size(), 3U);
  EXPECT_THAT(read_file(files.front()),
              AllOf(HasSubstr("digraph"), HasSubstr("\"relu\\n"), HasSubstr("n0 -> ")));
  EXPECT_THAT(read_file(files.back()), AllOf(HasSubstr("conv max"), Not(HasSubstr("relu"))));
  EXPECT_THAT([&] { build({.graph_dump_folder = files.front()}); },
              ThrowsMessage<Error>(HasSubstr("cannot dump")));
  std::filesystem::remove_all(name);
}

TEST(NetworkOutput, IsThereBeforeTheFirstRunAndFollowsTheLatest) {
  auto network = std::make_unique<Network>(build());
  const NetworkOutput early = network->output("y");
  EXPECT_FALSE(early.event.done());
  network->set_input("x", wave(kSmallInput));
  network->execute();
  early.event.wait();

  const HostTensor expected = expected_tensor("y", wave(kSmallInput));
  std::vector<std::byte> bytes(expected.size() * sizeof(float));
  const auto queue = network->engine().device().make_queue(false);
  queue->read(*early.memory, {.bytes = bytes.size()}, bytes.data());
  queue->finish();
  EXPECT_LT(
      largest_difference(HostTensor::from_bytes(expected.shape(), DataType::f32, bytes), expected),
      1e-5);

  const UserEvent gate;
  network->execute({gate.event()});
  EXPECT_FALSE(network->output("y").event.done());
  EXPECT_EQ(network->output("y").memory, early.memory);
}

TEST(NetworkOutput, EventFailsIfTheNetworkNeverRuns) {
  const Event event = Network(build()).output("y").event;
  EXPECT_TRUE(event.error());
}

TEST(DeviceFacts, TargetComesFromTheName) {
  using opencl::GpuTarget;
  const std::vector<std::pair<const char*, GpuTarget>> names{
      {"Mali-G610 r0p0", GpuTarget::mali},
      {"QUALCOMM Adreno(TM) 740", GpuTarget::adreno},
      {"Intel(R) Iris(R) Xe Graphics", GpuTarget::intel},
      {"gfx1030", GpuTarget::amd},
      {"NVIDIA H100 80GB HBM3", GpuTarget::nvidia},
      {"Tesla T4", GpuTarget::nvidia},
      {"V3D 7.1", GpuTarget::unknown}};
  for (const auto& [name, target] : names)
    EXPECT_EQ(opencl::target_from_name(name), target) << name;
  EXPECT_EQ(opencl::driver_kit_version("OpenCL 3.0 v1.r38p1-01eac0"), 38);
  EXPECT_EQ(opencl::driver_kit_version("OpenCL 3.0 CUDA"), std::nullopt);
}

TEST(DeviceFacts, AgreeWithTheDevice) {
  const DeviceInfo& info = lasting_engine()->info();
  const opencl::DeviceFacts facts = opencl::facts_of(lasting_engine()->device());
  EXPECT_EQ(facts.target == opencl::GpuTarget::cpu, info.is_cpu());
  EXPECT_THAT(info.api_version,
              HasSubstr(fmt::format("OpenCL {}.{}", facts.version_major, facts.version_minor)));
  EXPECT_LE(facts.default_local_size[0], static_cast<size_t>(info.max_group_size));
}

}  // namespace
}  // namespace clnn::test
