// Quantised files, from their ONNX nodes to the launches and their results.

#include "engine/graph/quantization.h"

#include <gmock/gmock.h>

#include "clnn/program.hpp"
#include "engine/compiler/plan.h"
#include "engine/dispatch/describe.h"
#include "engine/graph/reference.h"
#include "engine/runtime/step_runner.h"
#include "tests/engine/graph_maker.h"
#include "tests/engine/tiers.h"
#include "tests/support/onnx_builder.h"

namespace clnn::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Quantized : public testing::Test, public OnnxBuilder {
 protected:
  struct Grid {
    std::string scale;
    std::string zero_point;
  };

  std::string stored(const Shape& shape, Shape values, DataType type) {
    const std::string name = constant(HostTensor::of_integers(shape, std::move(values)));
    model().initializers.at(name).type = type;
    return name;
  }
  Grid grid(float scale, int zero_point, DataType type = DataType::u8) {
    return {reals({}, {scale}), stored({}, {zero_point}, type)};
  }
  std::string levels(const Shape& shape, DataType type = DataType::i8) {
    Shape values(element_count(shape));
    for (int64_t& value : values)
      value = static_cast<int64_t>(maker_.random() % 255) - (type == DataType::i8 ? 127 : 0);
    return stored(shape, values, type);
  }
  std::string quantize(const std::string& x, const Grid& to) {
    return node("QuantizeLinear", {x, to.scale, to.zero_point});
  }
  std::string dequantize(const std::string& x, const Grid& from) {
    return node("DequantizeLinear", {x, from.scale, from.zero_point});
  }
  std::string rounded(const std::string& x, const Grid& to) {
    return dequantize(quantize(x, to), to);
  }

  // With a scale for each channel.
  std::string conv(const std::string& x, int64_t depth, int64_t channels) {
    std::vector<float> scales(channels);
    for (int64_t i = 0; i < channels; ++i)
      scales[i] = (3 + static_cast<float>(i % 3)) * 1e-3F / std::sqrt(static_cast<float>(depth));
    const std::string weights =
        node("DequantizeLinear", {levels({channels, depth, 3, 3}), reals({channels}, scales)},
             {{"axis", int64_t{0}}});
    return node("Conv", {x, weights}, {{"pads", Shape{1, 1, 1, 1}}});
  }

  std::vector<std::string> launches(Tier tier, Precision precision = Precision::automatic) {
    std::vector<std::string> names;
    for (const Step& step : plan_steps(import_onnx(model()), target_for(tier),
                                       {.precision = precision, .reorder_inputs = true})
                                .steps)
      names.push_back(describe(step));
    return names;
  }

  // Against every rounding of the file, which the engine may leave out.
  void expect_the_files_result(double tolerance) {
    const Topology topology = import_onnx(model());
    const HostTensor x = maker_.noise(topology[topology.inputs()[0].node].shape);
    Network network(Program::build(default_engine(), topology));
    network.set_input("x", x);
    network.execute();
    EXPECT_LE(
        relative_error(network.read_output(model().outputs[0].name), evaluate(topology, {x})[0]),
        tolerance);
  }

 private:
  GraphMaker maker_;
};

TEST_F(Quantized, AQdqFileRunsInIntegersWithItsActivationsFused) {
  const Grid wide = grid(0.02F, 3, DataType::i8);
  const Grid positive = grid(0.011F, -128, DataType::i8);
  // The quantiser has dropped a ReLU here.
  const std::string first =
      rounded(conv(rounded(input("x", {1, 3, 8, 7}), grid(0.008F, 128)), 3, 16), positive);
  const std::string sum = rounded(conv(first, 16, 16), wide);
  const std::string gate = rounded(node("Sigmoid", {sum}), grid(1.0F / 256, 0));
  const std::string gated = rounded(node("Mul", {sum, gate}), grid(0.007F, 40));
  output(conv(rounded(node("Concat", {first, gated}, {{"axis", int64_t{1}}}), grid(0.012F, 24)), 32,
              8));

  for (const Tier tier : {Tier::cpu, Tier::portable, Tier::tensor_cores}) {
    EXPECT_THAT(launches(tier), ElementsAre(StartsWith("conv 3x3 3>16"), "int8 conv 3x3 16>16 silu",
                                            "int8 conv 3x3 32>8"));
  }
  EXPECT_THAT(launches(Tier::gles),
              ElementsAre(testing::_, "conv 3x3 16>16 silu", "conv 3x3 32>8"));
  EXPECT_THAT(launches(Tier::cpu, Precision::fp32), Each(Not(HasSubstr("int8"))));
  expect_the_files_result(0.03);
}

TEST_F(Quantized, AQLinearFileKeepsItsBytesThroughAPool) {
  const Grid weights = grid(1e-3F, 0, DataType::i8);
  const auto layer = [&](const std::string& x, const Grid& from, const Shape& shape,
                         const Grid& to) {
    return node("QLinearConv", {x, from.scale, from.zero_point, levels(shape), weights.scale,
                                weights.zero_point, to.scale, to.zero_point});
  };
  const Grid first = grid(0.008F, 127);
  const Grid second = grid(0.008F, 0);
  const Grid third = grid(0.011F, 120);
  const std::string pooled = node(
      "MaxPool", {layer(quantize(input("x", {1, 3, 12, 12}), first), first, {32, 3, 7, 7}, second)},
      {{"kernel_shape", Shape{2, 2}}});
  output(dequantize(layer(pooled, second, {8, 32, 2, 2}, third), third));

  EXPECT_THAT(launches(Tier::cpu), ElementsAre("copy", StartsWith("int8 conv"), StartsWith("pool"),
                                               StartsWith("int8 conv")));
  EXPECT_THAT(launches(Tier::portable),
              ElementsAre(StartsWith("conv"), StartsWith("pool"), StartsWith("int8 conv")));
  expect_the_files_result(0.03);
}

TEST_F(Quantized, AClipThatWasLeftToTheSaturationStillClips) {
  const std::string x = node("Mul", {input("x", {1, 3, 5, 5}), reals({}, {40})});
  for (const Grid& clip : {grid(5.5F / 255, 0), grid(6.0F / 255, 128)}) {
    model().outputs.clear();
    output(node("Neg", {rounded(conv(x, 3, 4), clip)}));
    expect_the_files_result(0.01);
  }
}

TEST_F(Quantized, WeightsWithAZeroPointOfTheirOwnRunInFloatingPoint) {
  const std::string x = rounded(conv(input("x", {1, 3, 4, 4}), 3, 64), grid(0.02F, 128));
  output(node("Conv", {x, dequantize(levels({8, 64, 1, 1}, DataType::u8), grid(1e-3F, 60))}));
  EXPECT_THAT(launches(Tier::cpu), Each(Not(HasSubstr("int8"))));
  expect_the_files_result(0.03);
}

TEST_F(Quantized, ADynamicallyQuantisedLayerIsOneLaunch) {
  const std::string x = node("DynamicQuantizeLinear", {input("x", {1, 5, 24})});
  model().nodes.back().outputs = {x, "scale", "zero"};
  const Grid weights = grid(0.01F, 90);
  const std::string sums =
      node("MatMulInteger", {x, levels({24, 8}, DataType::u8), "zero", weights.zero_point});
  output(node("Mul",
              {node("Cast", {sums}, {{"to", int64_t{1}}}), node("Mul", {"scale", weights.scale})}));
  EXPECT_THAT(launches(Tier::cpu), ElementsAre("dense 24>8"));

  const Topology rewritten = import_onnx(model());
  // The same arithmetic, in a form that is not recognised.
  std::swap(model().nodes.back().inputs[0], model().nodes.back().inputs[1]);
  EXPECT_THAT(launches(Tier::cpu), Contains(HasSubstr("round")));
  const std::vector inputs{GraphMaker().noise({1, 5, 24})};
  EXPECT_LE(
      relative_error(evaluate(rewritten, inputs)[0], evaluate(import_onnx(model()), inputs)[0]),
      0.01);
}

TEST(IntegerWeights, AreFoundOnlyOnAGrid) {
  const auto found =
      as_integers(HostTensor::of_reals({3, 3}, {-1.28F, 0.01F, 1, 2.56F, -0.02F, 0, 0, 0, 0}));
  ASSERT_TRUE(found);
  EXPECT_THAT(found.value().levels, ElementsAre(-128, 1, 100, -128, 1, 0, 0, 0, 0));
  EXPECT_FLOAT_EQ(found.value().scales[1], -0.02F);
  EXPECT_FALSE(as_integers(GraphMaker().noise({4, 16})));
}

TEST(HalfPrecision, PackedWeightsAreRoundedAsByACast) {
  std::vector<float> values{0,    -0.0F,     65504,    65519.9F,  65520,
                            1e9F, -INFINITY, 0x1p-25F, 0x1.8p-24F};
  for (uint32_t bits = 0x32000000; bits < 0x48000000; bits += 0x3F000)
    values.push_back(std::bit_cast<float>(bits));
  const HostTensor tensor = HostTensor::of_reals({std::ssize(values)}, values);
  std::vector<std::byte> cast(2 * values.size());
  tensor.pack({DataType::f16, {1}}, cast);
  EXPECT_EQ(tensor.to_bytes(DataType::f16), cast);
}

}  // namespace
}  // namespace clnn::test
