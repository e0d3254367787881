// A lost fusion or an extra copy must fail like a wrong number.

#include <gmock/gmock.h>

#include "engine/base/error.h"
#include "engine/compiler/plan.h"
#include "engine/dispatch/describe.h"
#include "engine/dispatch/families/all.h"
#include "engine/graph/reference.h"
#include "engine/passes/passes.h"
#include "engine/runtime/loaded_program.h"
#include "engine/runtime/step_runner.h"
#include "tests/engine/graph_maker.h"
#include "tests/engine/tiers.h"

namespace clnn::test {
namespace {

using testing::ElementsAre;

class Passes : public testing::Test, public GraphMaker {
 protected:
  // Also checks that the rewrites keep the result.
  std::vector<std::string> launches(Tier tier = Tier::cpu, int batch = 1) {
    const std::vector<HostTensor> inputs = random_inputs();
    const auto expected = evaluate(topology, inputs);
    Topology rewritten = topology;
    for (const auto pass :
         {simplify, cancel_slices, compose_layers, pair_stem_pixels, recognise_attention,
          attend_in_place, recognise_expectation, sum_samples,
          +[](const Topology& each) { return fuse(each); }, fuse_across_views, gather_early,
          join_squeeze_excite, gather_shuffles,
          +[](const Topology& each) { return join_separable(each); }, merge_siblings,
          commute_upsampling, +[](const Topology& each) { return fold_layer_norm(each, 1); }})
      rewritten = pass(rewritten);
    const auto actual = evaluate(rewritten, inputs);
    for (size_t i = 0; i < expected.size(); ++i)
      EXPECT_LE(relative_error(actual[i], expected[i]), 1e-5);

    std::vector<std::string> names;
    for (const Step& step :
         plan_steps(topology, target_for(tier), {.batch = batch, .reorder_inputs = true}).steps) {
      names.push_back(describe(step));
    }
    return names;
  }

  static Value as_picture(Value tokens, int64_t height) {
    return reshape(transpose(tokens, {0, 2, 1}),
                   {1, tokens.extent(2), height, tokens.extent(1) / height});
  }

  // Swin's, on [1, 4, 6, 16], with windows of 2 x 2 and two heads.
  Value window_attention(Value x, int64_t shift, int64_t shift_back) {
    const auto roll = [](Value each, int64_t by) {
      for (const size_t axis : {1, 2}) {
        const int64_t first = (by + each.extent(axis)) % each.extent(axis);
        each = concat(
            {slice(each, axis, first, each.extent(axis) - first), slice(each, axis, 0, first)},
            axis);
      }
      return each;
    };
    const auto regroup = [](Value each, const Shape& blocks, const Shape& shape) {
      return reshape(transpose(reshape(each, blocks), {0, 2, 1, 3, 4}), shape);
    };
    const Value windows = regroup(roll(x, shift), {2, 2, 3, 2, 16}, {6, 4, 16});
    const Value all = transpose(reshape(dense(windows, 48), {6, 4, 3, 2, 8}), {2, 0, 3, 1, 4});
    const auto part = [&](int number) { return reshape(slice(all, 0, number, 1), {6, 2, 4, 8}); };
    const Value scores =
        add_node(op::MatMul{}, {part(0) * 0.3, move_axis(part(1), 2, 3)}) + weights({1, 2, 4, 4});
    const Value masked =
        reshape(reshape(scores, {1, 6, 2, 4, 4}) + weights({1, 6, 1, 4, 4}), scores.shape());
    const Value mixed = add_node(op::MatMul{}, {add_node(op::Softmax{3}, {masked}), part(2)});
    const Value projected = dense(reshape(move_axis(mixed, 1, 2), {6, 4, 16}), 16);
    return roll(regroup(projected, {2, 3, 2, 2, 16}, x.shape()), -shift_back);
  }
};

TEST_F(Passes, PaddingBatchNormActivationAndResidualJoinTheConvolution) {
  const Value x = input({1, 8, 5, 5});
  const Value sum = conv(pad(x, {0, 0, 1, 1}, {0, 0, 1, 1}), 8, {3}, {3});
  output(silu(sum * weights({8, 1, 1}) + weights({8, 1, 1})) + x);
  EXPECT_THAT(launches(), ElementsAre("conv 3x3 8>8 silu+add"));
}

TEST_F(Passes, AValueWithAnotherReaderIsNotFusedAway) {
  const Value sum = conv(input({1, 8, 4, 4}), 8);
  output(sigmoid(sum));
  output(sum);
  EXPECT_THAT(launches(), ElementsAre("conv 1x1 8>8", "sigmoid"));
}

TEST_F(Passes, SplitAndConcatNeedNoKernel) {
  const Value both = conv(input({1, 8, 4, 4}), 16);
  const Value second = slice(both, 1, 8, 8);
  output(conv(concat({slice(both, 1, 0, 8), second, conv(second, 8)}, 1), 4));
  EXPECT_THAT(launches(Tier::tensor_cores),
              ElementsAre("conv 1x1 8>16", "conv 1x1 8>8", "conv 1x1 24>4"));
}

TEST_F(Passes, EachBlockOfAShuffleNetGathersOnlyWhatItReads) {
  const Value x = input({1, 8, 3, 5});
  Value y = shuffled(concat({square_conv(x, 10, 3), max(conv(x, 10), 0)}, 1));
  for (int block = 0; block < 3; ++block)
    y = shuffled(concat({slice(y, 1, 0, 10), max(conv(slice(y, 1, 10, 10), 10), 0)}, 1));
  output(conv(y, 4));
  for (const Tier tier : {Tier::cpu, Tier::tensor_cores}) {
    EXPECT_THAT(launches(tier),
                ElementsAre("conv 3x3 8>16", "conv 1x1 8>16 max", "gather", "conv 1x1 10>16 max",
                            "gather", "conv 1x1 10>16 max", "gather", "conv 1x1 10>16 max",
                            "gather", "conv 1x1 20>4"));
  }
}

TEST_F(Passes, AShuffleKeepsItsResultWhereChannelsAreSharedOrPixelsMove) {
  const Value x = input({1, 6, 4, 4});
  const Value shared = conv(x, 6);
  const Value y = shuffled(concat({shared, x, conv(shared, 6) + x, shared}, 1));
  output(y);
  output(slice(y, 1, 22, 7, -3));
  output(shuffled(transpose(y, {0, 1, 3, 2})));
  output(shuffled(slice(y, 2, 3, 4, -1)));
  output(shuffled(reshape(y, {1, 48, 2, 4})));
  output(slice(concat({reshape(y, {1, 48, 2, 4}), slice(y, 2, 0, 2)}, 1), 1, 40, 16));
  EXPECT_THAT(launches(), testing::Contains("gather"));
}

TEST_F(Passes, TheMeanBinOfASoftmaxIsOneKernel) {
  const Value bins = input({1, 4, 16, 5});
  const Value shares = add_node(op::Softmax{3}, {transpose(bins, {0, 3, 1, 2})});
  output(conv(transpose(shares, {0, 3, 2, 1}), 1));
  output(dense(add_node(op::Softmax{3}, {bins}), 1));
  output(dense(add_node(op::Softmax{2}, {bins}), 1));
  EXPECT_THAT(launches(), ElementsAre("expectation", "expectation", "softmax", "dense 5>1"));
}

TEST_F(Passes, ADepthwiseLayerJoinsThePointwiseOneThatAloneReadsIt) {
  const Value x = input({1, 8, 6, 6});
  const Value y = silu(conv(max(square_conv(x, 8, 3, 1, 8), 0), 8)) + x;
  const Value shared = square_conv(y, 8, 3, 2, 8);
  output(conv(conv(shared, 8) + shared, 4));
  EXPECT_THAT(launches(Tier::tensor_cores),
              ElementsAre("separable_conv 3x3 8>8 (max) silu+add", "conv 3x3/2 8>8 groups=8",
                          "conv 1x1 8>8 add", "conv 1x1 8>4"));
}

TEST_F(Passes, SiblingsBecomeOneLayerEvenIfOneEndsAConcat) {
  const Value x = input({1, 8, 4, 4});
  const Value main = silu(conv(x, 16));
  const Value bypass = silu(conv(x, 8));
  const Value unlike = conv(x, 16);
  output(conv(concat({square_conv(main, 16, 3) + unlike, bypass}, 1), 4));
  EXPECT_THAT(launches(Tier::tensor_cores), ElementsAre("conv 1x1 8>24 silu", "conv 1x1 8>16",
                                                        "conv 3x3 16>16 add", "conv 1x1 24>4"));
}

TEST_F(Passes, LayersThatShareOnlyTheirWeightsAreNoSiblings) {
  const Value first = conv(input({1, 8, 4, 4}), 8);
  const Value second = add_node(op::Conv{}, {input({1, 8, 4, 4}), first.input(1), first.input(2)});
  output(conv(first, 8) + conv(second, 8));
  EXPECT_EQ(launches(Tier::tensor_cores).size(), 4U);
}

TEST_F(Passes, AnEnlargedPictureIsNeverWritten) {
  const Value small = conv(input({1, 8, 2, 3}), 16);
  const Value fused =
      silu(conv(concat({conv(input({1, 8, 4, 9}), 8), enlarge(small, 2, 3)}, 1), 24));
  output(conv(concat({fused, square_conv(fused, 8, 3)}, 1), 4));
  EXPECT_THAT(launches(Tier::tensor_cores),
              ElementsAre("conv 1x1 8>16", "conv 1x1 8>8", "dense 16>24", "dense 8>24 add+silu",
                          "conv 3x3 24>8", "conv 1x1 32>4"));
}

TEST_F(Passes, AMaskedAttentionBlockIsThreeLaunches) {
  const Value x = input({1, 5, 16});
  const auto heads = [&](const std::vector<size_t>& order) {
    return transpose(reshape(dense(x, 16), {1, 5, 2, 8}), order);
  };
  const Value queries = heads({0, 2, 1, 3}) * 0.5;
  const Value scores =
      add_node(op::MatMul{}, {queries, heads({0, 2, 3, 1})}) / x.make_scalar(3) + weights({5, 5});
  const Value mixed =
      add_node(op::MatMul{}, {add_node(op::Softmax{3}, {scores}), heads({0, 2, 1, 3})});
  output(dense(reshape(transpose(mixed, {0, 2, 1, 3}), {1, 5, 16}), 16));
  EXPECT_THAT(launches(Tier::tensor_cores), ElementsAre("dense 16>48", "attention", "dense 16>16"));
}

TEST_F(Passes, AttentionWithTheChannelsFirstIsRecognised) {
  const Value all = reshape(conv(input({1, 8, 2, 3}), 64), {1, 2, 32, 6});
  const Value scores =
      add_node(op::MatMul{}, {move_axis(slice(all, 2, 0, 8) * 0.5, 2, 3), slice(all, 2, 8, 8)});
  const Value shares = move_axis(add_node(op::Softmax{3}, {scores * 0.3}), 2, 3);
  output(conv(reshape(add_node(op::MatMul{}, {slice(all, 2, 16, 16), shares}), {1, 32, 2, 3}), 8));
  EXPECT_THAT(launches(Tier::tensor_cores),
              ElementsAre("conv 1x1 8>64", "attention", "conv 1x1 32>8"));
}

TEST_F(Passes, ShiftedWindowsAreAttendedInPlace) {
  Value x = dense(input({1, 4, 6, 8}), 16);
  for (const int shift : {0, 1}) x = x + window_attention(layer_norm(x), shift, shift);
  output(dense(x, 8));
  EXPECT_THAT(
      launches(Tier::tensor_cores),
      ElementsAre("dense 8>16", "layer_norm+dense 16>48", "window_attention", "dense 16>16 add",
                  "layer_norm+dense 16>48", "window_attention", "dense 16>16 add", "dense 16>8"));
}

TEST_F(Passes, WindowsThatAreNotPutBackAreCopied) {
  output(window_attention(input({1, 4, 6, 16}), 1, 2));
  EXPECT_THAT(launches(Tier::tensor_cores), testing::Contains("attention"));
}

TEST_F(Passes, AConvNextBlockIsThreeLaunches) {
  const Value x = conv(input({1, 8, 3, 5}), 16);
  const Value tokens = layer_norm(move_axis(square_conv(x, 16, 7, 1, 16), 1, 3));
  const Value mixed = move_axis(dense(max(dense(tokens, 64), 0), 16), 3, 1);
  output(conv(mixed * weights({16, 1, 1}) + x, 8));
  EXPECT_THAT(launches(Tier::tensor_cores),
              ElementsAre("conv 1x1 8>16", "conv 7x7 16>16 groups=16", "layer_norm+dense 16>64 max",
                          "dense 64>16 mul+add", "conv 1x1 16>8"));
}

TEST_F(Passes, ALayerNormStaysApartIfItIsSharedOrItsInputNeedsFp32) {
  const Value shared = layer_norm(dense(input({3, 8}), 16));
  output(dense(shared, 8) + dense(layer_norm(exp(shared) * shared), 8));
  EXPECT_THAT(launches(Tier::tensor_cores), testing::Contains("layer_norm").Times(2));
}

TEST_F(Passes, BoxArithmeticBehindAViewStaysOutOfTheLayer) {
  const Value rows = move_axis(reshape(conv(input({1, 8, 2, 3}), 8), {1, 8, 6}), 1, 2);
  output(exp(rows) * 640);
  EXPECT_THAT(launches(Tier::tensor_cores), ElementsAre("conv 1x1 8>8", "exp+mul"));
}

TEST_F(Passes, SqueezeAndExcitationIsTwoLaunches) {
  const Value x = conv(input({1, 8, 3, 5}), 72);
  const Value mean = add_node(op::Reduce{op::Reduce::Kind::mean, 2}, {reshape(x, {1, 72, 15})});
  output(conv(sigmoid(conv(silu(conv(reshape(mean, {1, 72, 1, 1}), 6)), 72)) * x, 8));
  EXPECT_THAT(launches(Tier::tensor_cores),
              ElementsAre("conv 1x1 8>72", "squeeze", "excite", "conv 1x1 72>8"));
}

TEST_F(Passes, ADeepSeparableLayerIsJoinedOnlyForSmallBatches) {
  output(conv(square_conv(input({1, 136, 3, 3}), 136, 3, 1, 136), 8));
  EXPECT_EQ(launches(Tier::tensor_cores).size(), 1U);
  EXPECT_EQ(launches(Tier::tensor_cores, 256).size(), 2U);
}

TEST_F(Passes, ParallelConvolutionsWithOneCentreBecomeOne) {
  const Value x = input({1, 8, 5, 5});
  output(silu(square_conv(x, 8, 1, 2) + square_conv(x, 8, 3, 2)));
  const Value off_centre = conv(x, 8, {2, 1, 2, 1, 1}, {2, 1, 2, 1, 1});
  output(off_centre + conv(x, 8));
  EXPECT_THAT(launches(), ElementsAre("conv 3x3/2 8>8 silu", "conv 2x2 8>8", "conv 1x1 8>8 add"));
}

TEST_F(Passes, ALinearLayerGoesAheadOfAnEnlargementAndAnIdleOneIsDropped) {
  output(conv(enlarge(enlarge(input({1, 16, 2, 3}), 1, 1), 2, 2), 8));
  EXPECT_THAT(launches(), ElementsAre("conv 1x1 16>8", "resample"));
}

TEST_F(Passes, ProjectionsBecomePartOfTheLayerThatMixesThem) {
  const Value coarse = enlarge(as_picture(dense(input({1, 6, 8}), 24), 2), 2, 2);
  const Value narrowed = as_picture(dense(input({1, 24, 32}), 8), 4);
  const Value widened = as_picture(dense(input({1, 24, 16}), 24), 4);
  output(silu(conv(concat({coarse, narrowed, widened}, 1), 16)));
  EXPECT_THAT(launches(), ElementsAre("dense 32>8", "resample", "copy", "conv 1x1 32>16 silu"));
}

TEST_F(Passes, AProjectionStaysIfItIsSharedOrItsChannelsAreRegrouped) {
  const Value shared = dense(input({1, 4, 8}), 16);
  output(shared);
  output(conv(as_picture(shared, 2), 8));
  output(conv(reshape(as_picture(dense(input({1, 4, 8}), 16), 2), {1, 32, 2, 1}), 8));
  EXPECT_THAT(launches(), testing::Contains("dense 8>16").Times(2));
}

TEST_F(Passes, ABoxHeadRunsOnlyOnTheRowsThatAreKept) {
  const Value features = layer_norm(input({1, 20, 8}));
  const Value best = add_node(op::TopIndices{1, 3}, {input({1, 20})});
  const auto keep = [&](Value table, const Shape& line) {
    const Value indices = expand(reshape(best, line), {1, 3, table.extent(2)});
    return add_node(op::Gather{1}, {table, indices});
  };
  output(keep(dense(silu(dense(features, 16)), 4) + weights({20, 4}), {1, 3, 1}));
  output(keep(features, {1, 3, 1}));
  // Here each column takes another row.
  output(keep(dense(features, 3), {1, 1, 3}));
  EXPECT_EQ(std::ranges::count(launches(), "gather"), 3);
  const Topology rewritten = gather_early(fuse(topology));
  std::vector<Shape> layers;
  for (NodeId id = 0; id < rewritten.size(); ++id) {
    if (is<op::Dense>(rewritten[id].op)) layers.push_back(rewritten[id].shape);
  }
  EXPECT_THAT(layers, ElementsAre(Shape{1, 3, 16}, Shape{1, 3, 4}, Shape{1, 20, 3}));
}

TEST_F(Passes, AValueInTwoConcatsIsCopiedOnce) {
  const Value x = conv(input({1, 8, 4, 4}), 8);
  output(conv(concat({x, x}, 1), 8));
  EXPECT_THAT(launches(), ElementsAre("conv 1x1 8>8", "copy", "conv 1x1 16>8"));
}

TEST_F(Passes, TheFocusStemBecomesOneConvolution) {
  const Value x = input({1, 3, 8, 12});
  const auto quarter = [&](int64_t y, int64_t across) {
    return slice(slice(x, 2, y, 4, 2), 3, across, 6, 2);
  };
  output(
      square_conv(concat({quarter(0, 0), quarter(1, 0), quarter(0, 1), quarter(1, 1)}, 1), 8, 3));
  EXPECT_THAT(launches(), ElementsAre("conv 6x6/2 3>8"));
  EXPECT_THAT(launches(Tier::tensor_cores), ElementsAre("conv 6x3/2 8>8"));
}

TEST_F(Passes, APoolingPyramidIsAChainOfSmallWindows) {
  const Value x = input({1, 8, 9, 9});
  for (const int64_t size : {5, 9, 13})
    output(add_node(op::Pool{op::Pool::Kind::max, same(size), same(size)}, {x}));
  EXPECT_THAT(launches(), testing::IsSupersetOf(std::vector<std::string>(3, "pool 5x5 8>8")));
}

TEST_F(Passes, AWrittenOutLayerNormIsRecognised) {
  const auto mean = [](Value each) {
    return add_node(op::Reduce{op::Reduce::Kind::mean, 1}, {each});
  };
  const Value x = input({3, 16});
  const Value deviation = x - mean(x);
  output(deviation / sqrt(mean(deviation * deviation) + 1e-5) * weights({16}) + weights({16}));
  EXPECT_THAT(launches(), ElementsAre("layer_norm"));
}

TEST_F(Passes, StatisticsStayInFp32UnderFp16) {
  const Value x = dense(input({3, 16}), 16);
  output(dense(x / sqrt(add_node(op::Reduce{op::Reduce::Kind::sum, 1}, {x * x})), 16));
  const std::vector<Step> steps =
      plan_steps(topology, target_for(Tier::tensor_cores), {.reorder_inputs = true}).steps;
  std::vector<DataType> types;
  for (const Step& step : steps) types.push_back(step.output.type);
  EXPECT_THAT(types, ElementsAre(DataType::f16, DataType::f32, DataType::f32, DataType::f32,
                                 DataType::f16, DataType::f32));
}

TEST_F(Passes, AChainNeedsMemoryForTwoValuesAndNoBufferPassesTheLimit) {
  Value x = input({1, 8, 16, 16});
  for (int layer = 0; layer < 10; ++layer) x = conv(x, 8);
  output(x);
  const Layout layout = plan_steps(topology, target_for(Tier::cpu), {.reorder_inputs = true});
  constexpr size_t kValue = 4 * 8 * 16 * 16 * sizeof(float);
  constexpr size_t kOne = kValue + kOverreadBytes;
  EXPECT_THAT(plan_memory(layout, 4, 1 << 20).buffer_bytes,
              testing::UnorderedElementsAre(kOne, kOne, kOne + kValue));
  EXPECT_THAT(plan_memory(layout, 4, kOne).buffer_bytes, ElementsAre(kOne, kOne, kOne, kOne));
  EXPECT_THROW(plan_memory(layout, 4, kValue / 2), std::runtime_error);
}

// The layers that set popular architectures apart. Each must have a kernel that is made for it.
TEST_F(Passes, NoLargeLayerFallsToAFallbackKernel) {
  const auto keep = [&](Value picture) { output(conv(max(picture, 0), 16)); };
  for (const int64_t patch : {4, 8, 14, 16, 28, 32})  // Swin, ViT, DINOv2 and CLIP.
    keep(conv(input({1, 3, 224, 224}), 32, {patch, patch}, {patch, patch}));
  for (const auto [size, stride] : {std::array{3, 1}, {3, 2}, {7, 2}, {7, 4}, {11, 4}})
    keep(square_conv(input({1, 3, 224, 224}), 32, size, stride));
  const Value x = conv(input({1, 16, 56, 56}), 96);
  for (const auto [size, stride] : {std::array{3, 1}, {5, 2}, {7, 1}, {9, 1}, {11, 1}})
    output(square_conv(square_conv(x, 96, size, stride, 96), 16, 3));
  for (const int64_t groups : {2, 4, 12, 24}) keep(square_conv(x, 96, 3, 1, groups));  // RegNet.
  keep(conv(x, 32, {3, 1, 12, 12, 12}, {3, 1, 12, 12, 12}));                           // DeepLab.
  keep(conv(x, 32, {}, same(7)));                                                      // Inception.
  keep(conv(x, 32, {8, 8}, {8, 8}));                                                   // SegFormer.
  output(dense(layer_norm(move_axis(x, 1, 3)), 288));

  Target ampere = target_for(Tier::tensor_cores);
  ampere.matrix_units.resize(2);  // Without wgmma.
  for (const Target& device : {target_for(Tier::tensor_cores), ampere, target_for(Tier::portable),
                               target_for(Tier::gles), target_for(Tier::cpu)}) {
    for (const Step& step : plan_steps(topology, device, {.reorder_inputs = true}).steps) {
      const KernelFamily* family = match({step, device})[0].family;
      // Only tensor cores have a kernel for narrow groups.
      const auto* layer = std::get_if<op::Conv>(&step.op);
      const bool grouped = layer != nullptr && layer->groups > 2 && step.inputs[1].shape[1] > 1;
      if (grouped && !device.has_matrix_unit(DataType::f16)) continue;
      EXPECT_NE(family, &kConvDirect) << describe(step);
      EXPECT_FALSE(device.has_matrix_unit(DataType::f16) && family == &kDepthwise)
          << describe(step);
    }
  }
}

TEST_F(Passes, DeformableAttentionSumsItsSamplesAsItReadsThem) {
  std::vector<Value> levels;
  for (const int64_t side : {2, 4}) {
    const Value samples =
        add_node(op::GridSample{}, {input({2, 8, side, side}), input({2, 5, 3, 2})});
    levels.push_back(reshape(samples, {2, 8, 5, 1, 3}));
  }
  const Value weighted = reshape(concat(levels, 3), {2, 8, 5, 6}) * input({2, 1, 5, 6});
  output(add_node(op::Reduce{op::Reduce::Kind::sum, 3}, {weighted}));
  EXPECT_THAT(launches(), ElementsAre("grid_sample", "grid_sample", "add"));
}

}  // namespace
}  // namespace clnn::test
