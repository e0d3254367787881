#include <gmock/gmock.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <future>

#include "clnn/clnn.h"
#include "tests/support/onnx_builder.h"
#include "tests/zero_copy/cl_objects.h"

namespace clnn::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;

std::string last_error() {
  size_t size = 0;
  clnn_last_error(nullptr, 0, &size);
  std::string text(size - 1, '?');
  clnn_last_error(text.data(), size, nullptr);
  return text;
}

void ok(clnn_status status) {
  if (status != CLNN_OK) throw std::runtime_error(last_error());
}

void expect_failure(clnn_status status, const char* cause, clnn_status expected = CLNN_FAILED) {
  EXPECT_EQ(status, expected);
  EXPECT_THAT(last_error(), HasSubstr(cause));
}

// Calls a function that ends in (names, size, needed).
template <typename Function, typename... Arguments>
std::vector<std::string> names(Function function, Arguments... arguments) {
  size_t size = 0;
  ok(function(arguments..., nullptr, 0, &size));
  std::vector<char> list(size, '?');
  ok(function(arguments..., list.data(), size, nullptr));
  std::vector<std::string> all;
  for (const char* name = list.data(); *name != '\0'; name += std::strlen(name) + 1)
    all.emplace_back(name);
  return all;
}

using Three = std::array<float, 3>;
constexpr Three kValues{1, -2, 3};
constexpr clnn_shape kShape{2, {1, 3}};

class CApi : public testing::Test {
 protected:
  ~CApi() override {
    for (void* object : objects) clnn_release(object);
  }

  // Calls a function whose last parameter gives an object, which the test then holds.
  template <typename Object, typename Function, typename... Arguments>
  Object* make(Function function, Arguments... arguments) {
    Object* object = nullptr;
    ok(function(arguments..., &object));
    objects.push_back(object);
    return object;
  }

  static void add(clnn_topology* to, const char* name, const char* type,
                  std::vector<const char*> inputs,
                  const std::vector<clnn_attribute>& attributes = {}, size_t extra_results = 0) {
    inputs.push_back(nullptr);
    const clnn_primitive primitive{
        name, type, inputs.data(), attributes.data(), attributes.size(), extra_results};
    ok(clnn_topology_add_primitive(to, &primitive));
  }

  clnn_topology* with_input() {
    auto* const topology = make<clnn_topology>(clnn_topology_create, 13);
    ok(clnn_topology_add_input(topology, "x", CLNN_F32, &kShape));
    return topology;
  }

  // y = leaky_relu(x + (10, 0, 0), 0.5)
  clnn_network* leaky_network(const clnn_build_options* options = nullptr) {
    clnn_topology* const topology = with_input();
    ok(clnn_topology_add_constant(topology, "shift", CLNN_F32, &kShape, Three{10, 0, 0}.data()));
    add(topology, "sum", "Add", {"x", "shift"});
    add(topology, "y", "LeakyRelu", {"sum"},
        {{.name = "alpha", .kind = CLNN_ATTRIBUTE_REAL, .real = 0.5F}});
    ok(clnn_topology_add_output(topology, "y", CLNN_F32));
    auto* const network = make<clnn_network>(clnn_network_build, engine, topology, options, true);
    ok(clnn_network_set_input(network, "x", kValues.data(), sizeof kValues));
    return network;
  }

  static Three run(clnn_network* network, const char* output = "y") {
    Three values{};
    ok(clnn_network_execute(network, nullptr, 0, nullptr));
    ok(clnn_network_read_output(network, output, values.data(), sizeof values, nullptr));
    return values;
  }

  static bool is_done(clnn_event* event) {
    bool done = false;
    ok(clnn_event_is_done(event, &done));
    return done;
  }

  std::vector<void*> objects;
  clnn_engine* engine = make<clnn_engine>(clnn_engine_open, nullptr);
};

TEST_F(CApi, TextComesBySizeAndSizeNeeded) {
  size_t size = 0;
  ok(clnn_engine_get_name(engine, nullptr, 0, &size));
  std::string name(size - 1, '?');
  size_t needed = 0;
  expect_failure(clnn_engine_get_name(engine, name.data(), size - 1, &needed), "are needed",
                 CLNN_TOO_SMALL);
  EXPECT_EQ(needed, size);
  ok(clnn_engine_get_name(engine, name.data(), size, nullptr));
  EXPECT_THAT(names(clnn_list_devices), Contains(name));

  std::array<char, 5> cut{};
  EXPECT_EQ(clnn_last_error(cut.data(), cut.size(), nullptr), CLNN_TOO_SMALL);
  EXPECT_STREQ(cut.data(), "clnn");
}

TEST_F(CApi, BadArgumentsGiveAStatusAndACauseOnTheirOwnThread) {
  clnn_engine* other = engine;
  expect_failure(clnn_engine_open("no such device", &other), "no such device");
  EXPECT_EQ(other, nullptr);
  expect_failure(clnn_engine_get_facts(nullptr, nullptr), "engine is null", CLNN_INVALID_ARGUMENT);
  expect_failure(clnn_topology_add_input(with_input(), "x", CLNN_ANY_TYPE, &kShape), "enumeration",
                 CLNN_INVALID_ARGUMENT);
  clnn_topology* topology = nullptr;
  expect_failure(clnn_topology_read_onnx("/no/such/model.onnx", &topology), "/no/such/model.onnx");
  EXPECT_THAT(std::async(std::launch::async, last_error).get(), IsEmpty());

  clnn_network* const network = leaky_network();
  expect_failure(clnn_network_set_input(network, "x", kValues.data(), 5), "samples of 12 bytes");
  expect_failure(clnn_network_set_input(network, "z", kValues.data(), 12), "its inputs are \"x\"");
}

TEST_F(CApi, NetworkKeepsItsProgramAndEngineAlive) {
  clnn_network* const network = leaky_network();
  ok(clnn_retain(network));
  for (void* object : std::exchange(objects, {network})) clnn_release(object);
  EXPECT_THAT(run(network), ElementsAre(11, -1, 3));

  auto* const program = make<clnn_program>(clnn_network_get_program, network);
  EXPECT_EQ(make<clnn_engine>(clnn_network_get_engine, network),
            make<clnn_engine>(clnn_program_get_engine, program));
  auto* const second = make<clnn_network>(clnn_network_create, program, false);
  ok(clnn_network_set_input(second, "x", Three{0, 0, -8}.data(), sizeof(Three)));
  EXPECT_THAT(run(second), ElementsAre(10, 0, -4));
}

TEST_F(CApi, RunWaitsForAUserEventAndItsHandlersFireOnce) {
  clnn_network* const network = leaky_network();
  clnn_memory* memory = nullptr;
  clnn_event* first = nullptr;
  ok(clnn_network_get_output(network, "y", &memory, &first));
  objects.insert(objects.end(), {memory, first});
  auto* const gate = make<clnn_event>(clnn_event_create_user);
  auto* const done = make<clnn_event>(clnn_network_execute, network, &gate, 1);
  bool is_user = false;
  ok(clnn_event_is_user(gate, &is_user));
  EXPECT_TRUE(is_user);
  ok(clnn_event_is_user(done, &is_user));
  EXPECT_FALSE(is_user);
  expect_failure(clnn_event_set(done, nullptr), "only a user event");

  // A promise throws if it is set twice.
  const auto tell = [](void* data, const char* error) {
    static_cast<std::promise<bool>*>(data)->set_value(error == nullptr);
  };
  std::promise<bool> early;
  std::promise<bool> late;
  ok(clnn_event_on_done(done, tell, &early));
  EXPECT_FALSE(is_done(done) || is_done(first));
  ok(clnn_event_set(gate, nullptr));
  expect_failure(clnn_event_set(gate, nullptr), "only once");
  ok(clnn_event_wait(first));
  ok(clnn_event_on_done(done, tell, &late));
  EXPECT_TRUE(early.get_future().get() && late.get_future().get());

  Three values{};
  ok(clnn_memory_read(memory, 0, values.data(), sizeof values));
  EXPECT_THAT(values, ElementsAre(11, -1, 3));
  EXPECT_THAT(names(clnn_event_get_interval_names, done), ElementsAre("y"));
  clnn_interval interval{-1, -1};
  ok(clnn_event_get_intervals(done, &interval, 1, nullptr));
  EXPECT_EQ(interval.start_ns, 0);
  EXPECT_GE(interval.duration_ns, 0);
}

TEST_F(CApi, FailedDependencyFailsTheRunAndReachesItsHandler) {
  auto* const gate = make<clnn_event>(clnn_event_create_user);
  auto* const done = make<clnn_event>(clnn_network_execute, leaky_network(), &gate, 1);
  std::promise<std::string> cause;
  const auto tell = [](void* data, const char* error) {
    static_cast<decltype(cause)*>(data)->set_value(error);
  };
  ok(clnn_event_on_done(done, tell, &cause));
  ok(clnn_event_set(gate, "the camera went away"));
  expect_failure(clnn_event_wait(done), "the camera went away");
  EXPECT_EQ(cause.get_future().get(), "the camera went away");
}

TEST_F(CApi, OptionsAndIntrospection) {
  auto* const fused = make<clnn_program>(clnn_network_get_program, leaky_network());
  EXPECT_THAT(names(clnn_program_get_names, fused, CLNN_NAMES_ORIGINAL),
              ElementsAre("x", "sum", "y"));
  EXPECT_THAT(names(clnn_program_get_names, fused, CLNN_NAMES_ALL), ElementsAre("x", "y"));
  EXPECT_THAT(names(clnn_program_get_names, fused, CLNN_NAMES_EXECUTED), ElementsAre("y"));
  EXPECT_THAT(names(clnn_program_describe, fused, "y", CLNN_DETAIL_FUSED), ElementsAre("sum"));
  EXPECT_THAT(names(clnn_program_describe, fused, "y", CLNN_DETAIL_KERNELS),
              ElementsAre("elementwise"));

  const std::array<const char*, 2> outputs{"sum"};
  const clnn_build_options options{
      .batch = 4, .outputs = outputs.data(), .tuning = CLNN_TUNING_OFF};
  clnn_network* const network = leaky_network(&options);
  EXPECT_THAT(run(network, "sum"), ElementsAre(11, -2, 3));
  clnn_port port{};
  ok(clnn_program_get_output(make<clnn_program>(clnn_network_get_program, network), "sum", &port));
  EXPECT_EQ(port.type, CLNN_F32);
  EXPECT_EQ(port.shape.extents[1], 3);
  EXPECT_GE(port.shared_bytes, 4 * sizeof(Three));
}

TEST_F(CApi, PrimitivesHaveListAttributesAndSeveralResults) {
  clnn_topology* const topology = with_input();
  const std::array<int64_t, 2> order{1, 0};
  add(topology, "turn", "Transpose", {"x"},
      {{.name = "perm", .kind = CLNN_ATTRIBUTE_INTEGERS, .integers = order.data(), .count = 2}});
  add(topology, "parts", "Split", {"turn"}, {}, 2);
  clnn_shape shape{};
  ok(clnn_topology_get_shape(topology, "parts:2", &shape));
  EXPECT_THAT(std::span(shape.extents, shape.rank), ElementsAre(1, 1));
  add(topology, "bad", "Add", {"x", "nothing"});
  expect_failure(clnn_topology_get_shape(topology, "bad", &shape), "node \"bad\"");
}

TEST_F(CApi, FilesDynamicInputGetsAShapeAndAnotherAValue) {
  OnnxBuilder model;
  model.output(
      model.node("Mul", {model.input("x", {1, kDynamicExtent}), model.input("gain", {1})}));
  const auto path =
      std::filesystem::temp_directory_path() / ("clnn-c-" + std::to_string(getpid()) + ".onnx");
  model.save(path);
  auto* const topology = make<clnn_topology>(clnn_topology_read_onnx, path.c_str());
  std::filesystem::remove(path);

  const clnn_shape one{1, {1}};
  const float gain = 3;
  ok(clnn_topology_add_input(topology, "x", CLNN_F32, &kShape));
  ok(clnn_topology_add_constant(topology, "gain", CLNN_F32, &one, &gain));
  auto* const program = make<clnn_program>(clnn_program_build, engine, topology, nullptr);
  EXPECT_THAT(names(clnn_program_get_names, program, CLNN_NAMES_INPUTS), ElementsAre("x"));
  auto* const network = make<clnn_network>(clnn_network_create, program, false);
  ok(clnn_network_set_input(network, "x", kValues.data(), sizeof kValues));
  EXPECT_THAT(
      run(network, names(clnn_program_get_names, program, CLNN_NAMES_OUTPUTS).at(0).c_str()),
      ElementsAre(3, -6, 9));
}

TEST_F(CApi, CustomOperatorRunsOnTheApplicationsKernel) {
  clnn_topology* const topology = with_input();
  const auto as_column = [](void*, const clnn_shape* inputs, size_t, clnn_shape* output, bool*) {
    *output = {2, {inputs[0].extents[1], 1}};
    return true;
  };
  ok(clnn_topology_declare_operator(topology, "my.Roll", as_column, nullptr));
  add(topology, "y", "my.Roll", {"x"},
      {{.name = "by", .kind = CLNN_ATTRIBUTE_INTEGER, .integer = 1}});
  ok(clnn_topology_add_output(topology, "y", CLNN_F32));

  const clnn_tensor_argument input{"x", CLNN_F32};
  const clnn_attribute_argument by{"by", true};
  const clnn_kernel kernel{.name = "roll",
                           .source =
                               "KERNEL { FOR_EACH_ITEM(s, i) store_y(y_at(s, (i + by) % "
                               "y_extent0), load_x(x_at(s, i))); }",
                           .inputs = &input,
                           .input_count = 1,
                           .output = {"y"},
                           .attributes = &by,
                           .attribute_count = 1,
                           .operation = "my.Roll"};
  const clnn_build_options options{.kernels = &kernel, .kernel_count = 1};
  auto* const network = make<clnn_network>(clnn_network_build, engine, topology, &options, false);
  ok(clnn_network_set_input(network, "x", kValues.data(), sizeof kValues));
  EXPECT_THAT(run(network), ElementsAre(3, 1, -2));
}

TEST_F(CApi, SharesTheApplicationsContextMemoryAndEvents) {
  clnn_context_parameters parameters{};
  ok(clnn_engine_get_parameters(engine, &parameters));
  auto* const foreign = make<clnn_memory>(clnn_memory_allocate, engine, 256);
  engine = make<clnn_engine>(clnn_engine_borrow, &parameters);
  clnn_network* const network = leaky_network();
  expect_failure(clnn_network_set_output_memory(network, "y", foreign), "another engine");

  bool released = false;
  const auto buffer = own(clCreateBuffer(parameters.context, 0, 256, nullptr, nullptr));
  const clnn_shared_handle handle{
      .kind = CLNN_SHARE_CL_BUFFER,
      .handle = buffer.get(),
      .writable = true,
      .release_owner = [](void* flag) { *static_cast<bool*>(flag) = true; },
      .owner = &released};
  auto* const in = make<clnn_memory>(clnn_memory_share, engine, &handle);
  auto* const out = make<clnn_memory>(clnn_memory_allocate, engine, 256);
  cl_mem object = nullptr;
  ok(clnn_memory_get_cl_mem(in, &object));
  EXPECT_EQ(object, buffer.get());
  ok(clnn_memory_write(in, 0, Three{5, 6, -7}.data(), sizeof(Three)));
  expect_failure(clnn_memory_write(in, 250, kValues.data(), sizeof kValues), "do not lie inside");
  ok(clnn_network_set_input_memory(network, "x", in, 1));
  ok(clnn_network_set_output_memory(network, "y", out));

  const auto written = own(clCreateUserEvent(parameters.context, nullptr));
  auto* const gate = make<clnn_event>(clnn_event_follow, engine, written.get());
  auto* const done = make<clnn_event>(clnn_network_execute, network, &gate, 1);
  clSetUserEventStatus(written.get(), CL_COMPLETE);
  ok(clnn_event_wait(done));
  Three values{};
  ok(clnn_memory_read(out, 0, values.data(), sizeof values));
  EXPECT_THAT(values, ElementsAre(15, 6, -3.5));

  EXPECT_FALSE(released);
  for (void* each : std::exchange(objects, {})) clnn_release(each);
  EXPECT_TRUE(released);
}

TEST_F(CApi, BinariesAreKnownByNameAndSetOfOptions) {
  constexpr const char* kSource =
      "kernel void fill(global float* out, int n, float x) { out[get_global_id(0)] = A * n + B * "
      "x; }";
  const std::array<const char*, 3> options{"-DA=2", "-DB=3"};
  const std::array<const char*, 3> reordered{"-DB=3", "-DA=2"};
  auto* const built =
      make<clnn_binary>(clnn_engine_compile, engine, "filler", kSource, options.data());
  EXPECT_NE(make<clnn_binary>(clnn_engine_find_binary, engine, "filler", reordered.data()),
            nullptr);
  EXPECT_EQ(make<clnn_binary>(clnn_engine_find_binary, engine, "filler", nullptr), nullptr);

  size_t size = 0;
  ok(clnn_binary_serialize(built, nullptr, 0, &size));
  std::vector<char> bytes(size);
  ok(clnn_binary_serialize(built, bytes.data(), size, nullptr));
  auto* const loaded =
      make<clnn_binary>(clnn_engine_load, engine, "loaded", bytes.data(), size, nullptr);
  ok(clnn_engine_add_binary(engine, "alias", nullptr, loaded));
  EXPECT_THAT(names(clnn_engine_list_binaries, engine),
              IsSupersetOf({"filler -DA=2 -DB=3", "loaded", "alias"}));
  ok(clnn_engine_clear_binaries(engine));
  EXPECT_THAT(names(clnn_engine_list_binaries, engine), IsEmpty());

  auto* const memory = make<clnn_memory>(clnn_memory_allocate, engine, sizeof(Three));
  const std::array<clnn_kernel_value, 3> arguments{
      {{memory}, {.integer = 5}, {.is_real = true, .real = 0.5F}}};
  ok(clnn_binary_run(loaded, "fill", arguments.data(), arguments.size(), 3, 1));
  Three values{};
  ok(clnn_memory_read(memory, 0, values.data(), sizeof values));
  EXPECT_THAT(values, testing::Each(11.5F));

  clnn_device_facts facts{};
  ok(clnn_engine_get_facts(engine, &facts));
  ok(clnn_binary_get_max_group_size(loaded, "fill", &size));
  EXPECT_GE(size, 1U);
  EXPECT_LE(size, facts.max_group_size);
}

}  // namespace
}  // namespace clnn::test
