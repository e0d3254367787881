#include "engine/passes/tensor_view.h"

#include <algorithm>

namespace clnn {
namespace {

int64_t inner_extent(const TensorView& view) {
  const auto axis = inner_axis(view);
  return axis ? view.shape[*axis] : 1;
}

}  // namespace

TensorView dense_view(const Shape& shape, DataType type, size_t inner_axis, int64_t alignment) {
  TensorView view{{type, Shape(shape.size(), 1)}, shape};
  const int64_t extent = shape.empty() ? 1 : shape[inner_axis];
  view.sample_stride = round_up(extent, alignment);
  view.spare = view.sample_stride - extent;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (axis == inner_axis) continue;
    view.strides[axis] = view.sample_stride;
    view.sample_stride *= shape[axis];
  }
  return view;
}

TensorView row_major_view(const Shape& shape, DataType type) {
  return dense_view(shape, type, shape.size() - 1);
}

TensorView transposed(const TensorView& view, const std::vector<size_t>& order) {
  TensorView result = view;
  result.shape.resize(order.size());
  result.strides.resize(order.size());
  for (size_t axis = 0; axis < order.size(); ++axis) {
    result.shape[axis] = view.shape[order[axis]];
    result.strides[axis] = view.strides[order[axis]];
  }
  return result;
}

TensorView sliced(const TensorView& view, const op::Slice& slice) {
  TensorView result = view;
  result.shape = slice.shape;
  result.offset += dot(slice.starts, view.strides);
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    result.strides[axis] *= slice.steps[axis];
    if (view.strides[axis] == 1 && slice.starts[axis] + slice.shape[axis] != view.shape[axis]) {
      result.spare = 0;
    }
  }
  return result;
}

TensorView expanded(const TensorView& view, const Shape& shape) {
  TensorView result = view;
  result.strides = broadcast_strides(view.shape, view.strides, shape);
  result.shape = shape;
  return result;
}

std::optional<TensorView> reshaped(const TensorView& view, const Shape& shape) {
  TensorView result = view;
  result.shape = shape;
  result.strides.assign(shape.size(), 0);
  // From the back, deal out runs of evenly spaced elements to the new axes.
  size_t source = view.shape.size();
  int64_t left = 1;
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    while (left % shape[axis] != 0) {
      if (view.shape[--source] == 1) continue;
      if (left == 1) stride = view.strides[source];
      if (view.strides[source] != stride * left) return {};
      left *= view.shape[source];
    }
    result.strides[axis] = stride;
    stride *= shape[axis];
    left /= shape[axis];
  }
  if (inner_extent(result) != inner_extent(view) || inner_extent(view) == 1) result.spare = 0;
  return result;
}

bool same_elements(const TensorView& a, const TensorView& b) {
  return !a.constant && a.storage == b.storage && a.offset == b.offset && a.shape == b.shape &&
         broadcast_strides(a.shape, a.strides, a.shape) ==
             broadcast_strides(b.shape, b.strides, b.shape);
}

std::optional<size_t> inner_axis(const TensorView& view) {
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    if (view.strides[axis] == 1 && view.shape[axis] > 1) return axis;
  }
  return {};
}

bool is_aligned(const TensorView& view, size_t axis, int64_t alignment) {
  for (size_t other = 0; other < view.shape.size(); ++other) {
    if (view.shape[other] == 1) continue;
    if (other == axis ? view.strides[other] != 1 : view.strides[other] % alignment != 0)
      return false;
  }
  return view.offset % alignment == 0 && view.sample_stride % alignment == 0;
}

std::optional<int64_t> row_stride(const TensorView& view, size_t channel_axis) {
  TensorView rows = view;
  rows.shape[channel_axis] = 1;
  const int64_t count = element_count(rows.shape);
  const auto flat = reshaped(rows, {count});
  if (!flat) return {};
  return count == 1 ? view.sample_stride : flat->strides[0];
}

}  // namespace clnn
