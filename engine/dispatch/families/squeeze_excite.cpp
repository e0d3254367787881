// The two families of kernels/nvidia/slices.h.

#include "engine/dispatch/expression_code.h"
#include "engine/dispatch/families/all.h"
#include "engine/dispatch/layer_geometry.h"

namespace clnn {
namespace {

constexpr int kGroupSize = op::Squeeze::kMaxHidden;
constexpr int kWidth = kChannelAlignment;

std::string_view rejection(const Problem& problem) {
  return problem.target.inline_ptx ? "" : "needs inline PTX";
}

// Adds `weights`: a matrix, zero past its ends, arranged in `shape`. The steps say how far each
// of its axes moves through the rows and the columns.
void add_weights(KernelBuilder& kernel, const HostTensor& matrix, const Shape& shape,
                 const Shape& row_steps, const Shape& column_steps) {
  const Weights weights(matrix);
  HostTensor packed(shape);
  int64_t next = 0;
  for_each_index(shape, [&](const Shape& at) {
    packed.set(next++, weights.at(dot(at, row_steps), 0, dot(at, column_steps)));
  });
  kernel.constant("weights", packed, DataType::f16);
}

Dispatch over_slices(KernelBuilder& kernel, const Step& step, int64_t slice_channels,
                     int64_t bands) {
  const Shape& x = step.inputs[0].shape;
  const int64_t slices = ceil_div(x[1], slice_channels);
  add_rows(kernel, step);
  kernel.include("nvidia/slices.h");
  kernel.define("MAX_SLICE_VECTORS", op::Squeeze::kMaxSliceChannels / kWidth);
  kernel.integer("in_channels", x[1]);
  kernel.divisor("slice_vectors", slice_channels / kWidth);
  kernel.integer("lanes", kGroupSize / (slice_channels / kWidth));
  kernel.divisor("slices", slices);
  kernel.divisor("bands", bands);
  kernel.integer("band_pixels", ceil_div(x[2] * x[3], bands));
  return kernel.finish(kGroupSize, [=](int samples) { return samples * slices * bands; });
}

Dispatch dispatch_squeeze(const Problem& problem, const Parameters& /*parameters*/) {
  const Step& step = problem.step;
  const auto& [slice_channels, bands] = std::get<op::Squeeze>(step.op);
  KernelBuilder kernel(problem.target, "nvidia/squeeze.cl", kWidth);
  const Shape& out = step.output.shape;
  add_weights(kernel, *step.inputs[1].constant, {out[2] * slice_channels / kWidth, out[1], kWidth},
              {0, 1, 0}, {kWidth, 0, 1});
  return over_slices(kernel, step, slice_channels, bands);
}

// Every group repeats the work on the gates, so there are only enough to fill the device.
int64_t excite_bands(const Problem& problem, int64_t slices) {
  constexpr int64_t kLeastElements = 4 * kWidth * kGroupSize;
  return std::min(ceil_div(element_count(problem.step.output.shape) / slices, kLeastElements),
                  std::max<int64_t>(2 * problem.target.compute_units / slices / problem.batch, 1));
}

Dispatch dispatch_excite(const Problem& problem, const Parameters& /*parameters*/) {
  const Step& step = problem.step;
  const auto& [slice_channels, activation, gate] = std::get<op::Excite>(step.op);
  const TensorView& partials = step.inputs[1];
  const int64_t hidden = partials.shape[1];
  const int64_t slices = ceil_div(step.output.shape[1], slice_channels);
  KernelBuilder kernel(problem.target, "nvidia/excite.cl", kWidth);
  kernel.input("partials", partials);
  kernel.integer("partials_sample_stride", partials.sample_stride);
  kernel.integer("partials_row_stride", row_stride(partials, 1).value());
  kernel.integer("partials_step", partials.strides[1]);
  kernel.integer("parts", partials.shape[2] * partials.shape[3]);
  kernel.divisor("hidden", hidden);
  kernel.integer("hidden_lanes", kGroupSize / hidden);
  kernel.constant("hidden_bias", *step.inputs[2].constant, DataType::f32);
  add_weights(kernel, *step.inputs[3].constant, {slices, hidden, slice_channels},
              {slice_channels, 0, 1}, {0, 1, 0});
  std::vector<float> bias = step.inputs[4].constant->reals();
  bias.resize(slices * slice_channels);
  kernel.constant("bias", HostTensor::of_reals({std::ssize(bias)}, bias), DataType::f32);
  add_expression(kernel, activation, {Numeric::real}, "activate");
  add_expression(kernel, gate, {Numeric::real}, "gate");
  return over_slices(kernel, step, slice_channels, excite_bands(problem, slices));
}

}  // namespace

const KernelFamily kSqueeze{.name = "squeeze",
                            .implements = is<op::Squeeze>,
                            .rejection = rejection,
                            .dispatch = dispatch_squeeze};
const KernelFamily kExcite{.name = "excite",
                           .implements = is<op::Excite>,
                           .rejection = rejection,
                           .dispatch = dispatch_excite};

}  // namespace clnn
