// ONNX's own test cases for each operator, from Debian's libonnx-testdata.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <regex>
#include <set>

#include "clnn/program.hpp"
#include "engine/base/error.h"
#include "engine/graph/reference.h"
#include "engine/onnx/import_for_values.h"
#include "engine/onnx/later_opsets.h"
#include "tests/engine/tiers.h"

namespace clnn::test {
namespace {

namespace fs = std::filesystem;

const fs::path kCases = "/usr/share/libonnx-testdata/data/node";

// The limits of supported operators that docs/operators.md states. Any other refusal fails.
const std::regex kStatedLimits(
    "ONNX data type|is not a tensor|opset \\d+ is not|two spatial axes|training mode|"
    "its output \\d+ is not supported|peepholes|default activations|differing lengths|"
    "only nearest and linear|blocked quantisation|ScatterND.*reduction");

struct Case {
  Topology topology;
  std::vector<HostTensor> inputs;
  std::vector<HostTensor> outputs;
};

Case load_case(const fs::path& folder, const OnnxModel& model) {
  const auto tensor = [&](const std::string& kind, size_t number) {
    return *read_onnx_tensor(folder / "test_data_set_0" / fmt::format("{}_{}.pb", kind, number))
                .values;
  };
  std::map<std::string, HostTensor> values;
  for (const OnnxPort& port : model.inputs)
    values.emplace(port.name, tensor("input", values.size()));
  Case loaded{import_for_values(model, values)};
  for (const Port& port : loaded.topology.inputs()) loaded.inputs.push_back(values.at(port.name));
  for (size_t i = 0; i < model.outputs.size(); ++i) loaded.outputs.push_back(tensor("output", i));
  return loaded;
}

// ONNX's own tolerance.
void expect_close(const HostTensor& actual, const HostTensor& expected) {
  ASSERT_EQ(actual.shape(), expected.shape());
  for (int64_t i = 0; i < expected.size(); ++i) {
    const double want = expected.at(i);
    if (actual.at(i) == want || (std::isnan(want) && std::isnan(actual.at(i)))) continue;
    ASSERT_NEAR(actual.at(i), want,
                expected.numeric() == Numeric::real ? 1e-5 + 1e-3 * std::abs(want) : 0)
        << "element " << i;
  }
}

// ONNX 1.17 expects signed products to wrap (-236 becomes 20), against the operator's "y =
// saturate(...)". Later releases expect -128 there, and their cases run.
bool expects_wrapping(const fs::path& folder, const Case& loaded) {
  return std::regex_match(folder.filename().string(),
                          std::regex("test_qlinearmatmul_.D_int8_.*")) &&
         std::ranges::count(loaded.outputs[0].integers(), -128) == 0;
}

// Older releases align the corners to a length of 4 x scale, not to that of the output. Later ones
// expect the last pixel in the last place, and their cases run.
bool expects_unaligned_corners(const fs::path& folder, const Case& loaded) {
  return std::regex_match(folder.filename().string(),
                          std::regex("test_resize_downsample_scales_.*_align_corners")) &&
         loaded.outputs[0].reals().back() < loaded.inputs.at(0).reals().back() - 0.01;
}

using Run = std::vector<HostTensor> (*)(const Case&);

void check_all_cases(Run run) {
  if (!fs::exists(kCases)) GTEST_SKIP() << "needs the package libonnx-testdata";
  std::set<std::string> passed_operators;
  std::map<std::string, int> counts;
  for (const fs::path& folder : std::set<fs::path>(fs::directory_iterator(kCases), {})) {
    SCOPED_TRACE(folder.filename().string());
    try {
      const OnnxModel model = read_onnx_model(folder / "model.onnx");
      if (!unsupported_operators(model).empty()) {
        ++counts["of other operators"];
        continue;
      }
      const Case loaded = load_case(folder, model);
      if (expects_wrapping(folder, loaded) || expects_unaligned_corners(folder, loaded)) {
        ++counts["with wrong data"];
        continue;
      }
      const std::vector<HostTensor> outputs = run(loaded);
      for (size_t i = 0; i < loaded.outputs.size(); ++i)
        expect_close(outputs[i], loaded.outputs[i]);
      for (const OnnxNode& node : model.nodes) {
        if (model.opset <= kNewestOpset) refuse_later_additions(node);  // Its table lacks nothing.
        passed_operators.insert(node.type);
      }
      ++counts["run"];
    } catch (const Error& error) {
      EXPECT_TRUE(std::regex_search(error.what(), kStatedLimits)) << error.what();
      ++counts["past a stated limit"];
    }
  }
  for (const auto& [kind, count] : counts) fmt::print("{} cases {}\n", count, kind);
  EXPECT_GE(passed_operators.size(),
            supported_operators().size() * 3 / 4);  // Some are newer than the cases, or not ONNX's.
}

TEST(NodeCases, PassOnTheHost) {
  check_all_cases([](const Case& each) {
    std::vector<HostTensor> outputs = evaluate(each.topology, each.inputs);
    if (outputs.size() > each.outputs.size())
      outputs[0] = outputs[0].cropped(outputs.back().integers());
    return outputs;
  });
}

std::vector<HostTensor> run_on(const std::shared_ptr<Engine>& engine, const Case& each) {
  Network network(Program::build(engine, each.topology, {.precision = Precision::fp32}));
  for (size_t i = 0; i < each.inputs.size(); ++i)
    network.set_input(each.topology.inputs()[i].name, each.inputs[i]);
  network.execute();
  std::vector<HostTensor> outputs;
  for (const Port& port : each.topology.outputs())
    outputs.push_back(network.read_output(port.name));
  return outputs;
}

TEST(NodeCases, SlowPassOnTheDevice) {
  check_all_cases([](const Case& each) { return run_on(default_engine(), each); });
}

TEST(NodeCases, PassOnGles) {
  SKIP_WITHOUT_GLES();
  check_all_cases([](const Case& each) { return run_on(engine_for(Tier::least_gles), each); });
}

}  // namespace
}  // namespace clnn::test
