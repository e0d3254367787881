#pragma once

#include <memory>
#include <optional>

#include "clnn/operators.hpp"
#include "engine/base/data_type.h"
#include "engine/base/shape.h"

namespace clnn {

// Rows of channels are padded to a multiple of this, so that kernels can move whole vectors. The
// padding may hold anything, NaN too: a kernel that sums over channels must leave it out.
constexpr int64_t kChannelAlignment = 8;
// The same for quantised values, so that a GPU's loads have as many bytes as in FP16.
constexpr int64_t kByteAlignment = 16;

inline Numeric numeric_of(const TensorView& view) {
  return view.quantization ? Numeric::real : numeric_of(view.type);
}

// With `inner_axis` innermost and padded to a multiple of `alignment`, and the others row-major.
// Its sample_stride is its size.
TensorView dense_view(const Shape& shape, DataType type, size_t inner_axis, int64_t alignment = 1);
TensorView row_major_view(const Shape& shape, DataType type);

// Axes that `order` leaves out are fixed at their first entry.
TensorView transposed(const TensorView& view, const std::vector<size_t>& order);
TensorView sliced(const TensorView& view, const op::Slice& slice);
TensorView expanded(const TensorView& view, const Shape& shape);
// Nothing if the new shape cannot be had from strides.
std::optional<TensorView> reshaped(const TensorView& view, const Shape& shape);

bool same_elements(const TensorView& a, const TensorView& b);
// The axis with stride 1, if there is one with several elements.
std::optional<size_t> inner_axis(const TensorView& view);
// Whether the axis has stride 1, and each line along it starts at a multiple of `alignment`.
bool is_aligned(const TensorView& view, size_t axis, int64_t alignment);
// The one stride that steps through all the other axes in row-major order, if there is one.
std::optional<int64_t> row_stride(const TensorView& view, size_t channel_axis);

}  // namespace clnn
