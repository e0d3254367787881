#include <gmock/gmock.h>

#include "engine/base/error.h"
#include "tests/library/small_model.h"

namespace clnn::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

ApplicationKernel plain_conv() {
  return {.name = "plain_conv",
          .source = R"(KERNEL {
            FOR_EACH_ITEM(sample, pixel) {
              const int row = pixel / y_extent3, column = pixel % y_extent3;
              for (int m = 0; m < y_extent1; ++m) {
                float sum = load_bias(m);
                for (int tap = 0; tap < x_extent1 * 9; ++tap) {
                  const int from_row = row + tap / 3 % 3 - pad_y, from_column = column + tap % 3 - pad_x;
                  if (!uint_less(from_row, x_extent2) || !uint_less(from_column, x_extent3)) continue;
                  sum += load_w(m * w_stride0 + tap) *
                         load_x(x_at(sample, (tap / 9 * x_extent2 + from_row) * x_extent3 + from_column));
                }
                store_y(y_at(sample, m * y_extent2 * y_extent3 + pixel), compute(sum));
              }
            }
          })",
          .inputs = {{"x"}, {"w"}, {"bias"}},
          .operation = "conv",
          .fused = "*",
          .filter_size = {{3, 3}},
          .stride = {{1, 1}},
          .dilation = {{1, 1}},
          .scheme = ParallelScheme::pixel};
}

std::shared_ptr<const Program> build(std::vector<ApplicationKernel> kernels,
                                     Precision precision = Precision::fp32) {
  return Program::build(lasting_engine(), import_onnx(small_model()),
                        {.precision = precision, .kernels = std::move(kernels)});
}

double error_of(const std::shared_ptr<const Program>& program) {
  Network network(program);
  network.set_input("x", wave(kSmallInput));
  network.execute();
  return largest_difference(network.read_output("y"), expected_tensor("y", wave(kSmallInput)));
}

TEST(ApplicationKernel, OutranksOursWithItsEpilogueInEitherPrecision) {
  for (const auto& [precision, tolerance] :
       {std::pair(Precision::fp32, 1e-5), std::pair(Precision::fp16, 2e-3)}) {
    // Tensor cores get the first layer in another shape, which this kernel is not for.
    if (precision == Precision::fp16 && lasting_engine()->info().has_tensor_cores()) continue;
    const auto program = build({plain_conv()}, precision);
    EXPECT_THAT(program->primitive("conv").kernels, Contains("plain_conv"));
    EXPECT_THAT(program->primitive("conv").rejections,
                Contains(FieldsAre("conv_direct", "is outranked by plain_conv")));
    EXPECT_LT(error_of(program), tolerance);
  }
}

TEST(ApplicationKernel, EachMismatchIsExplainedAndOursRunsInstead) {
  const std::vector<std::pair<std::function<void(ApplicationKernel&)>, const char*>> cases{
      {[](auto& kernel) { kernel.filter_size = {{5, 3}}; }, "needs a filter size of 5x3, not 3x3"},
      {[](auto& kernel) { kernel.stride = {{2, 2}}; }, "needs a stride of 2x2, not 1x1"},
      {[](auto& kernel) { kernel.dilation = {{1, 2}}; }, "needs a dilation of 1x2, not 1x1"},
      {[](auto& kernel) { kernel.fused = "silu"; }, R"(fuses "silu", not "max")"},
      {[](auto& kernel) { kernel.inputs[0].type = DataType::f16; }, "takes x as f16, not f32"},
      {[](auto& kernel) { kernel.output.type = DataType::i32; }, "takes y as i32, not f32"},
      {[](auto& kernel) { kernel.inputs.pop_back(); }, "takes 2 inputs, not 3"},
      {[](auto& kernel) { kernel.attributes = {{"alpha"}}; }, "needs the attribute alpha"},
      {[](auto& kernel) { kernel.group_size = 1 << 20; }, "needs groups of"},
      {[](auto& kernel) { kernel.priority = 0; }, "is outranked by conv_"}};
  for (const auto& [change, reason] : cases) {
    ApplicationKernel kernel = plain_conv();
    change(kernel);
    const auto program = build({kernel});
    EXPECT_THAT(program->primitive("conv").kernels, Not(Contains("plain_conv")));
    EXPECT_THAT(program->primitive("conv").rejections,
                Contains(FieldsAre("plain_conv", HasSubstr(reason))));
  }
}

TEST(ApplicationKernel, HighestPriorityWins) {
  ApplicationKernel better = plain_conv();
  better.name = "better";
  better.priority = 2;
  for (const auto& kernels :
       {std::vector{better, plain_conv()}, std::vector{plain_conv(), better}}) {
    EXPECT_THAT(build(kernels)->primitive("conv").kernels, Contains("better"));
  }
}

TEST(ApplicationKernel, CompilerErrorNamesTheKernelAndTheSymbol) {
  ApplicationKernel kernel = plain_conv();
  kernel.source = "KERNEL { no_such_symbol = 1; }";
  EXPECT_THAT([&] { build({kernel}); },
              ThrowsMessage<Error>(AllOf(HasSubstr("plain_conv"), HasSubstr("no_such_symbol"))));
}

// y = factor x the sum of each row of (x transposed), so that the kernel meets a strided view.
class CustomOperator : public testing::Test {
 protected:
  std::vector<float> run(const ApplicationKernel& kernel) const {
    Network network(lasting_engine(), import_onnx(model, {}, operators),
                    {.batch = 2, .kernels = {kernel}});
    network.set_input("x", HostTensor::of_reals({4, 3}, {1, 2, 3, 4, 5, 6, 0, 0, 1, 0, 1, 1}));
    network.execute();
    return network.read_output("y").reals();
  }

  OnnxModel model{.opset = 13,
                  .inputs = {{"x", DataType::f32, {2, 3}}},
                  .outputs = {{"y"}},
                  .nodes = {{"turn", "Transpose", {"x"}, {"turned"}},
                            {"sums", "example.RowSum", {"turned"}, {"y"}, {{"factor", 10.F}}}}};
  CustomOperators operators{
      {"example.RowSum", [](const std::vector<TensorType>& inputs, const OnnxNode&) {
         return TensorType{with_extent(inputs[0].shape, 1, 1)};
       }}};
  ApplicationKernel row_sum{.name = "row_sum",
                            .source = R"(KERNEL {
                              FOR_EACH_ITEM(sample, row) {
                                float sum = start;
                                for (int i = 0; i < x_extent1; ++i) sum += load_x(x_at(sample, row * x_extent1 + i));
                                store_y(y_at(sample, row), factor * sum);
                              }
                            })",
                            .inputs = {{"x"}},
                            .attributes = {{"factor"}, {"start", Numeric::integer, 0}},
                            .operation = "example.RowSum",
                            .scheme = ParallelScheme::row};
};

TEST_F(CustomOperator, RunsOnEachSampleOfABatch) {
  EXPECT_THAT(run(row_sum), ElementsAre(50, 70, 90, 0, 10, 20));
}

TEST_F(CustomOperator, WorkGroupSharesOneItem) {
  row_sum.scheme = ParallelScheme::sample;
  row_sum.group_size = 6;
  row_sum.source = R"(KERNEL {
    local float tile[6];
    FOR_EACH_ITEM(sample, item) {
      tile[LOCAL_ID] = load_x(x_at(sample, LOCAL_ID));
      BARRIER;
      if (LOCAL_ID < 3) store_y(y_at(sample, LOCAL_ID), factor * (tile[2 * LOCAL_ID] + tile[2 * LOCAL_ID + 1]));
    }
  })";
  EXPECT_THAT(run(row_sum), ElementsAre(50, 70, 90, 0, 10, 20));
}

TEST_F(CustomOperator, NeedsADeclarationAndAKernel) {
  row_sum.inputs.push_back({"more"});
  EXPECT_THAT(
      [&] { run(row_sum); },
      ThrowsMessage<Error>(AllOf(HasSubstr("\"sums\""), HasSubstr("row_sum takes 2 inputs"))));
  row_sum.operation = "other";
  EXPECT_THAT([&] { run(row_sum); },
              ThrowsMessage<Error>(HasSubstr("give one in the build options")));
  operators.clear();
  EXPECT_THAT([&] { run(row_sum); },
              ThrowsMessage<Error>(HasSubstr("not supported: example.RowSum")));
}

}  // namespace
}  // namespace clnn::test
