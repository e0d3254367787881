#include "engine/dispatch/integer_layer.h"

#include <bit>
#include <numeric>

namespace clnn {

Step with_packed_input(Step step, DataType type) {
  TensorView& view = step.inputs[0];
  const auto channels = static_cast<int64_t>(size_of(type));
  const size_t axis = channel_axis(step.op, view.shape.size());
  for (int64_t& stride : view.strides) stride /= channels;
  view.strides[axis] = 1;
  view.shape[axis] = ceil_div(view.shape[axis], channels);
  view.offset /= channels;
  view.sample_stride /= channels;
  view.type = type;
  view.quantization.reset();
  return step;
}

IntegerLayer::IntegerLayer(const Step& step)
    : step_(step),
      weights_(as_integers(*step.inputs[1].constant).value()),
      depth_(step.inputs[1].shape[1]),
      taps_(std::ssize(weights_.levels) / std::ssize(weights_.scales) / depth_) {}

void IntegerLayer::read(int64_t channel, int64_t tap, int64_t first, int64_t count,
                        std::byte* to) const {
  const bool exists = channel < std::ssize(weights_.scales) && tap < taps_;
  for (int64_t k = first; k < first + count; ++k) {
    *to++ = static_cast<std::byte>(
        exists && k < depth_ ? weights_.levels[(channel * depth_ + k) * taps_ + tap] : 0);
  }
}

void IntegerLayer::add_scales(KernelBuilder& kernel, int64_t tile, int input_shift) const {
  const Quantization grid = step_.inputs[0].quantization.value();
  const int64_t channels = std::ssize(weights_.scales);
  HostTensor scales({round_up(channels, tile)});
  HostTensor bias(scales.shape());
  for (int64_t channel = 0; channel < channels; ++channel) {
    const auto row = std::span(weights_.levels).subspan(channel * depth_ * taps_, depth_ * taps_);
    const double total = std::accumulate(row.begin(), row.end(), 0);
    scales.set(channel, grid.scale * weights_.scales[channel]);
    bias.set(channel, step_.inputs[2].constant->at(channel) -
                          scales.at(channel) * (grid.zero_point - input_shift) * total);
  }
  kernel.constant("sum_scales", scales, DataType::f32);
  kernel.constant("bias", bias, DataType::f32);
  kernel.define("INTEGER_SUMS", 1);
  kernel.integer("padding", std::bit_cast<int32_t>(0x01010101U * grid.zero_point));
}

}  // namespace clnn
