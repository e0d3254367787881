// What ONNX's specification says and its node tests leave out.

#include <gmock/gmock.h>

#include <cmath>

#include "clnn/program.hpp"
#include "engine/base/error.h"
#include "engine/graph/reference.h"
#include "engine/onnx/later_opsets.h"
#include "engine/onnx/model.h"
#include "tests/engine/tiers.h"
#include "tests/support/onnx_builder.h"

namespace clnn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Lowering : public testing::Test, public OnnxBuilder {
 protected:
  // For a value that depends on no input.
  HostTensor value_of(const std::string& name) {
    model().outputs = {{name}};
    return evaluate(import_onnx(model()), {}).at(0);
  }
  std::vector<float> numbers_of(const std::string& name) { return value_of(name).reals(); }

  // The last node must be refused by name. It is then taken out.
  void expect_refusal(const std::string& name, const std::string& cause) {
    model().outputs = {{name}};
    EXPECT_THAT([&] { import_onnx(model()); },
                testing::ThrowsMessage<Error>(
                    testing::AllOf(HasSubstr("node \"" + name + "\""), HasSubstr(cause))));
    model().nodes.pop_back();
  }

  // Gives the last node one more output.
  std::string next_output() {
    OnnxNode& last = model().nodes.back();
    return last.outputs.emplace_back(last.outputs.back() + "'");
  }
};

TEST_F(Lowering, FusedOperatorsEqualTheirParts) {
  const auto close_to = [](const std::vector<float>& values) {
    return testing::Pointwise(testing::FloatNear(1e-3F), values);
  };
  const std::string x = reals({1, 1, 1, 4}, {-2, -1, 1, 5});
  const std::string two = reals({1, 1, 1, 1}, {2});
  EXPECT_THAT(numbers_of(node("com.microsoft.FusedConv", {x, two, reals({1}, {1}), x},
                              {{"activation", std::string("Clip")},
                               {"activation_params", std::vector{-3.0F, 6.0F}}})),
              ElementsAre(-3, -2, 4, 6));
  const std::string matrix = reals({2, 2}, {1, -2, 3, 4});
  EXPECT_THAT(
      numbers_of(node(
          "com.microsoft.FusedGemm", {matrix, matrix},
          {{"activation", std::string("LeakyRelu")}, {"activation_alpha", 0.5F}, {"alpha", 2.0F}})),
      ElementsAre(-5, -10, 30, 20));
  EXPECT_THAT(numbers_of(node("com.microsoft.FusedMatMul", {matrix, matrix},
                              {{"transB", int64_t{1}}, {"alpha", 2.0F}})),
              ElementsAre(10, -10, -10, 50));
  EXPECT_THAT(numbers_of(node("com.microsoft.QuickGelu", {x}, {{"alpha", 1.0F}})),
              close_to({-0.2384F, -0.2689F, 0.7311F, 4.9665F}));
  EXPECT_THAT(numbers_of(node("com.microsoft.BiasGelu", {x, reals({4}, {1, 1, 0, 0})})),
              close_to({-0.1587F, 0, 0.8413F, 5}));
  const std::string scale = reals({2}, {1, 2});
  EXPECT_THAT(numbers_of(node("SimplifiedLayerNormalization", {reals({1, 2}, {1, 7}), scale})),
              close_to({0.2F, 2.8F}));
  EXPECT_THAT(
      numbers_of(node("com.microsoft.SkipLayerNormalization",
                      {reals({1, 2}, {1, 0}), reals({1, 2}, {0, 5}), scale, reals({2}, {10, 20})})),
      close_to({9, 22}));
}

TEST_F(Lowering, AQuantisedLstmIsOneWithItsWeightsRestored) {
  const std::string x = reals({2, 1, 1}, {1, -2});
  const std::map<std::string, OnnxAttribute> one{{"hidden_size", int64_t{1}}};
  const std::string stored = constant(HostTensor::of_integers({1, 1, 4}, {12, 8, 14, 6}));
  const std::string restored = reals({1, 4, 1}, {0.5F, -0.5F, 1, -1});
  const std::string scale = reals({1}, {0.25F});
  const std::string zero = integers({10});
  const std::vector<float> plain = numbers_of(node("LSTM", {x, restored, restored}, one));
  EXPECT_EQ(
      numbers_of(node("com.microsoft.DynamicQuantizeLSTM",
                      {x, stored, stored, "", "", "", "", "", scale, zero, scale, zero}, one)),
      plain);
}

TEST_F(Lowering, EarlyOperatorsScaleAndCrop) {
  const std::string x = reals({1, 2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
  const std::string corner = node("Crop", {x}, {{"border", Shape{1, 0, 0, 1}}});
  EXPECT_THAT(numbers_of(node("Affine", {corner}, {{"alpha", 2.0F}, {"beta", 1.0F}})),
              ElementsAre(5, 13));
  EXPECT_THAT(numbers_of(node("ImageScaler", {corner},
                              {{"scale", 0.5F}, {"bias", std::vector{10.0F, 20.0F}}})),
              ElementsAre(11, 23));
}

TEST_F(Lowering, ResizeOfOpset10RoundsUpWhereItShrinks) {
  model().opset = 10;
  const std::string x = reals({4}, {1, 2, 3, 4});
  EXPECT_THAT(numbers_of(node("Resize", {x, reals({1}, {0.6F})})), ElementsAre(1, 3));
  EXPECT_THAT(numbers_of(node("Resize", {x, reals({1}, {1.5F})})), ElementsAre(1, 1, 2, 3, 3, 4));
}

TEST_F(Lowering, SpaceToDepthTakesEitherOrder) {
  const std::string x = reals({1, 2, 2, 2}, {0, 1, 2, 3, 4, 5, 6, 7});
  const auto moved = [&](const char* mode) {
    return numbers_of(node("SpaceToDepth", {x}, {{"blocksize", int64_t{2}}, {"mode", mode}}));
  };
  EXPECT_THAT(moved("DCR"), ElementsAre(0, 4, 1, 5, 2, 6, 3, 7));
  EXPECT_THAT(moved("CRD"), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7));
}

TEST_F(Lowering, GemmTakesAnyRankAndLeavesOutCForABetaOfZero) {
  const std::string b = reals({2, 1}, {1, 10});
  const auto product = [&](const std::string& a) {
    return numbers_of(
        node("Gemm", {a, b, reals({1}, {NAN})}, {{"transA", int64_t{1}}, {"beta", 0.0F}}));
  };
  EXPECT_THAT(product(reals({2}, {1, 2})), ElementsAre(21));
  EXPECT_THAT(product(reals({1, 2, 2}, {1, 2, 3, 4})), ElementsAre(31, 42));
}

TEST_F(Lowering, EinsumTakesOuterProductsChainsAndBroadcasts) {
  const auto einsum = [&](const char* equation, const std::vector<std::string>& inputs) {
    return node("Einsum", inputs, {{"equation", equation}});
  };
  const std::string v = reals({2}, {1, 10});
  const std::string m = reals({2, 2}, {1, 2, 3, 4});
  EXPECT_THAT(numbers_of(einsum("j, i", {v, reals({3}, {1, 2, 3})})),
              ElementsAre(1, 10, 2, 20, 3, 30));
  EXPECT_THAT(numbers_of(einsum("i,ij,jk->k", {v, m, m})), ElementsAre(157, 230));
  EXPECT_THAT(numbers_of(einsum("ii", {m})), ElementsAre(5));
  EXPECT_THAT(numbers_of(einsum("...i,...i->...", {m, v})), ElementsAre(21, 43));
  EXPECT_THAT(numbers_of(einsum("ij,ij->j", {m, reals({1, 2}, {1, 10})})), ElementsAre(4, 60));
  expect_refusal(einsum("ij,j", {m}), "one term for each input");
  expect_refusal(einsum("ijk", {m}), "does not suit");
  expect_refusal(einsum("i1", {m}), "not of letters");
  expect_refusal(einsum("ij->k", {m}), "that no input has");
}

TEST_F(Lowering, ScatterNDReplacesElementsOrRows) {
  const std::string x = reals({2, 2}, {1, 2, 3, 4});
  const std::string updates = reals({2}, {8, 9});
  const std::string pairs = node("Reshape", {integers({-1, 0, 0, 1}), integers({2, 2})});
  EXPECT_THAT(numbers_of(node("ScatterND", {x, pairs, updates})), ElementsAre(1, 9, 8, 4));
  EXPECT_THAT(numbers_of(node("ScatterND", {x, integers({1}), updates})), ElementsAre(1, 2, 8, 9));
  expect_refusal(node("ScatterND", {x, integers({2}), updates}), "outside");
}

TEST_F(Lowering, AFlooredRemainderOfRealsKeepsSmallValues) {
  const std::string a = reals({5}, {1e-9F, -1, 1, 4, 2});
  const std::string b = reals({5}, {3, 3, -3, -2, INFINITY});
  EXPECT_THAT(numbers_of(node("Mod", {a, b})), ElementsAre(1e-9F, 2, -2, 0, 2));
}

TEST_F(Lowering, ABindingThatNamesNoInputIsRefused) {
  output(node("Relu", {input("x", {1})}));
  const InputBindings bindings{{"y", Shape{1}}};
  EXPECT_THAT([&] { import_onnx(model(), bindings); },
              testing::ThrowsMessage<Error>(HasSubstr("\"y\" cannot be bound")));
}

TEST_F(Lowering, AnExtrapolatedValueStaysOutsideThePicture) {
  const std::string cropped =
      node("Resize", {reals({2}, {1, 2}), reals({2}, {0, 2}), "", integers({3})},
           {{"coordinate_transformation_mode", "tf_crop_and_resize"},
            {"extrapolation_value", -INFINITY}});
  EXPECT_THAT(numbers_of(cropped), ElementsAre(1, 2, -INFINITY));
}

TEST_F(Lowering, LogarithmsOfSumsSurviveMaskedValues) {
  const std::string lines = reals({2, 2}, {-INFINITY, -INFINITY, 0, INFINITY});
  EXPECT_THAT(numbers_of(node("ReduceLogSumExp", {lines}, {{"axes", Shape{1}}})),
              ElementsAre(-INFINITY, INFINITY));
  EXPECT_THAT(numbers_of(node("LogSoftmax", {reals({2}, {-1e9F, -1e9F})})),
              testing::Each(testing::FloatEq(std::log(0.5F))));
}

TEST_F(Lowering, ALayerNormsScaleMayDifferFromLineToLine) {
  const std::string normal =
      node("LayerNormalization",
           {reals({2, 2}, {0, 2, 5, 1}), reals({2, 1}, {1, 3}), reals({2}, {0, 10})},
           {{"epsilon", 0.0F}});
  EXPECT_THAT(numbers_of(normal), ElementsAre(-1, 11, 3, 7));
}

TEST_F(Lowering, BatchNormOfOpset7MayHaveStatisticsForEachPixel) {
  model().opset = 7;
  const std::string ones = reals({1, 2}, {1, 1});
  const std::string normal = node(
      "BatchNormalization", {reals({1, 1, 2}, {3, 4}), reals({1, 2}, {1, 10}), ones, ones, ones},
      {{"spatial", 0}, {"epsilon", 0.0F}});
  EXPECT_THAT(numbers_of(normal), ElementsAre(3, 31));
}

TEST_F(Lowering, APowerOfAnIntegerIsTruncated) {
  EXPECT_THAT(numbers_of(node("Pow", {integers({3, 8, 9}), reals({}, {0.5F})})),
              ElementsAre(1, 2, 3));
}

TEST_F(Lowering, ResultsHaveTheTypesThatOnnxGivesThem) {
  const auto as_type_of = [&](const std::string& like) {
    return numbers_of(node("CastLike", {integers({300}), like})).at(0);
  };
  const std::string real = reals({1}, {1});
  const std::string whole = integers({1});
  const std::string byte = node("Cast", {whole}, {{"to", 2}});
  const std::string truth = node("Cast", {whole}, {{"to", 9}});
  for (const char* type : {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"})
    EXPECT_EQ(as_type_of(node(type, {whole, whole})), 1) << type;
  EXPECT_EQ(as_type_of(node("IsNaN", {real})), 1);
  EXPECT_EQ(as_type_of(node("Where", {truth, whole, whole})), 300);
  EXPECT_EQ(as_type_of(node("Size", {byte})), 300);
  node("Dropout", {real});
  EXPECT_EQ(as_type_of(next_output()), 1);
  const std::string largest = node("TopK", {byte, whole});
  EXPECT_EQ(as_type_of(next_output()), 300);
  EXPECT_EQ(as_type_of(largest), 300 - 256);
  node("DynamicQuantizeLinear", {real});
  next_output();
  EXPECT_EQ(as_type_of(next_output()), 300 - 256);
}

TEST_F(Lowering, AnUnknownModeIsNotTakenForAnother) {
  const std::string x = input("x", {1, 4, 2, 2});
  const auto expect_unknown = [&](const std::string& type, const std::vector<std::string>& inputs,
                                  const std::string& attribute) {
    expect_refusal(
        node(type, inputs, {{attribute, "other"}, {"blocksize", 2}, {"kernel_shape", Shape{1, 1}}}),
        attribute + " is \"other\"");
  };
  for (const char* attribute :
       {"mode", "nearest_mode", "coordinate_transformation_mode", "keep_aspect_ratio_policy"})
    expect_unknown("Resize", {x, "", "", integers({1, 4, 3, 3})}, attribute);
  expect_unknown("GridSample", {x, x}, "mode");
  expect_unknown("GridSample", {x, x}, "padding_mode");
  expect_unknown("MaxPool", {x}, "auto_pad");
  expect_unknown("DepthToSpace", {x}, "mode");
  expect_unknown("Pad", {x, integers(Shape(8, 0))}, "mode");
  expect_unknown("Gelu", {x}, "approximate");

  const std::string weights = reals({2, 4, 1}, std::vector(8, 1.0F));
  const std::vector recurrent{input("steps", {3, 1, 1}), weights, weights};
  expect_unknown("LSTM", recurrent, "direction");
  expect_refusal(node("LSTM", recurrent), "forward, but has weights for 2 directions");
}

TEST_F(Lowering, ValidPaddingIsNone) {
  const std::string pooled =
      node("MaxPool", {reals({1, 1, 3}, {1, 2, 3})},
           {{"kernel_shape", Shape{2}}, {"auto_pad", "VALID"}, {"pads", Shape{1, 1}}});
  EXPECT_THAT(numbers_of(pooled), ElementsAre(2, 3));
}

TEST_F(Lowering, ShapesThatWouldLoseElementsAreRefused) {
  const std::string x = input("x", {4});
  expect_refusal(node("Split", {x, integers({3})}), "3 entries in all");
  expect_refusal(node("Split", {x, integers({3, 1})}), "2 parts");
  expect_refusal(node("Unsqueeze", {x, integers({0, 0})}), "named twice");
}

TEST_F(Lowering, TheUnusedRowsOfASuppressionStayBehindTheOthers) {
  const std::string rows = node(
      "NonMaxSuppression", {input("boxes", {1, 5, 4}), input("scores", {1, 1, 5}), integers({5})});
  const auto reversed = [&](int64_t axis) {
    return node("Slice",
                {rows, integers({-1}), integers({-1000}), integers({axis}), integers({-1})});
  };
  expect_refusal(reversed(0), "number of boxes");
  expect_refusal(node("CumSum", {rows, integers({0})}, {{"reverse", 1}}), "number of boxes");
  expect_refusal(node("Reshape", {rows, integers({3, -1})}), "number of boxes");
  model().outputs = {{node("Reshape", {reversed(1), integers({1, -1, 3})})}};
  EXPECT_NO_THROW(import_onnx(model()));
}

TEST_F(Lowering, AlignedCornersMeetAtAnyScale) {
  const auto shrunk = [&](const char* mapping) {
    return numbers_of(node("Resize",
                           {reals({5}, {0, 1, 2, 3, 4}), reals({2}, {0, 1}), reals({1}, {0.7F})},
                           {{"mode", "linear"}, {"coordinate_transformation_mode", mapping}}));
  };
  EXPECT_THAT(shrunk("align_corners"), ElementsAre(0, 2, 4));
  EXPECT_THAT(shrunk("tf_crop_and_resize"), ElementsAre(0, 2, 4));
}

// In doubles, 15 / 11 x 11 is less than 15.
TEST_F(Lowering, TheLastPixelOfAWholeCropIsInside) {
  const std::string cropped =
      node("Resize", {reals({11}, std::vector(11, 1.0F)), reals({2}, {0, 1}), "", integers({15})},
           {{"coordinate_transformation_mode", "tf_crop_and_resize"}});
  EXPECT_THAT(numbers_of(cropped), testing::Each(1));
}

TEST_F(Lowering, ResizedIntegersAreRoundedAndSaturated) {
  const std::string bytes = node("Cast", {integers({0, 0, 127, 127})}, {{"to", 3}});
  const auto doubled = [&](const char* mode) {
    return numbers_of(node("Resize", {bytes, "", reals({1}, {2})}, {{"mode", mode}}));
  };
  EXPECT_THAT(doubled("linear"), ElementsAre(0, 0, 0, 32, 95, 127, 127, 127));
  EXPECT_THAT(doubled("cubic"), ElementsAre(0, -4, -13, 29, 98, 127, 127, 127));
}

TEST_F(Lowering, TheExtremeOfNoIntegersIsTheirTypes) {
  const auto of_none = [&](const char* type, int code) {
    return numbers_of(node(type, {node("Cast", {integers({})}, {{"to", code}})}));
  };
  EXPECT_THAT(of_none("ReduceMax", 3), ElementsAre(-128));
  EXPECT_THAT(of_none("ReduceMin", 2), ElementsAre(255));
  EXPECT_THAT(of_none("ReduceMin", 9), ElementsAre(1));
}

TEST_F(Lowering, WhatIsComputedOnlyInFloatingPointSaysSo) {
  const std::string x = input("x", {1, 1, 2, 2}, DataType::i32);
  for (const char* type : {"Gemm", "GridSample", "MatMul"})
    expect_refusal(node(type, {x, x}), "not supported on integers");
  for (const char* type : {"ReduceL2", "ReduceLogSum", "ReduceLogSumExp"})
    expect_refusal(node(type, {x}), "not supported on integers");
}

TEST_F(Lowering, CeluLeavesPositiveValuesAloneForAnyAlpha) {
  EXPECT_THAT(numbers_of(node("Celu", {reals({2}, {-1, 1})}, {{"alpha", -2.0F}})),
              ElementsAre(testing::FloatNear(-1.2974F, 1e-4F), 1));
}

TEST_F(Lowering, ZerosAreQuantisedWithAScaleOfOne) {
  node("DynamicQuantizeLinear", {reals({2}, {0, 0})});
  EXPECT_THAT(numbers_of(next_output()), ElementsAre(1));
}

TEST_F(Lowering, AQuantisedSoftmaxIsAlongTheLastAxisInOldOpsetsToo) {
  const std::string x = node("Cast", {reals({1, 2, 2}, {0, 0, 0, 0})}, {{"to", 2}});
  EXPECT_THAT(numbers_of(node("com.microsoft.QLinearSoftmax",
                              {x, reals({}, {1}), "", reals({}, {1.0F / 256})}, {{"opset", 11}})),
              testing::Each(128));
}

TEST_F(Lowering, AConstantIndexOutOfRangeIsRefused) {
  const std::string x = input("x", {4});
  for (const char* type : {"Gather", "GatherElements", "GatherND"}) {
    expect_refusal(node(type, {x, integers({4})}), "index 4 is outside");
    expect_refusal(node(type, {x, integers({-5})}), "index -5 is outside");
  }
}

TEST_F(Lowering, SizesAreNeitherGuessedNorIgnored) {
  const std::string x = input("x", {2, 1, 4});
  expect_refusal(node("MaxPool", {x}), "kernel_shape is missing");
  expect_refusal(node("Split", {x}, {{"num_outputs", 2}}), "num_outputs");
  expect_refusal(node("Resize", {x, "", "", integers({2, 1, 8, 8})}), "more sizes than axes");
  expect_refusal(node("Resize", {reals({2}, {0, 1}), reals({2}, {0, 0.5F}), reals({1}, {2})},
                      {{"coordinate_transformation_mode", "tf_crop_and_resize"}}),
                 "give sizes");
}

TEST_F(Lowering, WhatALaterOpsetAddsIsNotIgnored) {
  model().opset = kNewestOpset + 1;
  const std::string x = reals({2}, {-2, 2});
  expect_refusal(node("Relu", {x}, {{"ceiling", 1.0F}}), "attribute \"ceiling\" is newer");
  expect_refusal(node("LeakyRelu", {x, x}), "input \"" + x + "\" is newer");
  EXPECT_THAT(numbers_of(node("LeakyRelu", {x, ""}, {{"alpha", 0.5F}, {"__note", 1}})),
              ElementsAre(-1, 2));
}

TEST_F(Lowering, AnIntegerProductIsExactUnderFp16) {
  const auto largest_bytes = [](const Shape& shape) {
    return HostTensor::of_integers(shape, Shape(element_count(shape), 255));
  };
  const std::string product =
      node("MatMulInteger", {input("x", {1, 8}, DataType::u8), constant(largest_bytes({8}))});
  output(product, DataType::i32);
  for (const bool fuse : {true, false}) {
    Network network(Program::build(default_engine(), import_onnx(model()),
                                   {.precision = Precision::fp16, .fuse = fuse}));
    network.set_input("x", largest_bytes({1, 8}));
    network.execute();
    EXPECT_THAT(network.read_output(product).integers(), ElementsAre(8 * 255 * 255)) << fuse;
  }
}

}  // namespace
}  // namespace clnn::test
