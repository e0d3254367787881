#pragma once

#include <string>

#include "engine/dispatch/family.h"

// The host's side of kernels/prelude/rows.h, for kernels that see tensors as rows of channels.

namespace clnn {

// A step on pictures. A dense layer is a pointwise convolution of a picture with one row. A
// separable one has its depthwise half's windows.
struct Geometry {
  int64_t images = 1;  // In one sample.
  int64_t in_channels = 1;
  int64_t in_height = 1;
  int64_t in_width = 1;
  int64_t channels = 1;
  int64_t height = 1;
  int64_t width = 1;
  op::Window y;
  op::Window x;
  int64_t groups = 1;

  int64_t rows() const { return images * height * width; }
  int64_t taps() const { return y.size * x.size; }
  int64_t depth() const { return in_channels / groups; }
  int64_t group_channels() const { return channels / groups; }
  bool is_pointwise() const { return y == op::Window{} && x == op::Window{}; }
};

Geometry geometry_of(const Step& step);

// Set for a dense layer that normalises its rows.
std::optional<float> norm_epsilon_of(const Step& step);

// A Conv's or Dense's weights, as zero outside their extents, for packing in whole tiles.
class Weights {
 public:
  explicit Weights(const Step& step) : Weights(*step.inputs[1].constant) {}
  explicit Weights(const HostTensor& tensor);
  float at(int64_t channel, int64_t tap, int64_t in_channel) const {
    if (channel >= channels_ || tap >= taps_ || in_channel >= depth_) return 0;
    return values_[(channel * depth_ + in_channel) * taps_ + tap];
  }

 private:
  const std::vector<float>& values_;
  int64_t channels_;
  int64_t depth_;
  int64_t taps_;
};

// `bias`, with each of `groups` equal parts padded to a multiple of `tile`.
void add_bias(KernelBuilder& kernel, const Step& step, int64_t tile, int64_t groups = 1);

struct Filter {
  const HostTensor& weights;
  const HostTensor& bias;
  DataType stored_as;
};
// What kernels/prelude/depthwise.h needs besides add_rows, and `bands` of `tile_y` lines.
void add_depthwise(KernelBuilder& kernel, const Geometry& geometry, const Filter& filter,
                   int tile_y, int tile_x);

// `src` and `dst` with src_row(n) and dst_row(n), the pictures' sizes, and FINISH.
void add_rows(KernelBuilder& kernel, const Step& step);
// `dst`, `channels` and STORE_CHANNELS alone.
void add_channel_output(KernelBuilder& kernel, const TensorView& view, size_t axis);
// window_y, stride_y, dilation_y, pad_y, and the same for x.
void add_windows(KernelBuilder& kernel, const Geometry& geometry);

// The arithmetic of one sample, and the activations that it must read and write.
double multiply_adds(const Step& step);
size_t moved_bytes(const Step& step);

}  // namespace clnn
