#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "clnn/tensor.hpp"

namespace clnn {

// Kernels index with 32-bit integers.
constexpr int64_t kMaxElements = (int64_t{1} << 31) - 1;

constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}
constexpr int64_t round_up(int64_t value, int64_t step) { return ceil_div(value, step) * step; }

// The product of the extents from `first` up to, but not including, `last`.
int64_t element_count(const Shape& shape, size_t first, size_t last);
Shape row_major_strides(const Shape& shape);
Shape with_extent(Shape shape, size_t axis, int64_t extent);
int64_t dot(const Shape& index, const Shape& strides);

// By NumPy's rules. Throws Error if the shapes do not fit.
Shape broadcast(const Shape& a, const Shape& b);
// Strides that read a tensor of `shape` as if it were broadcast to `to`.
Shape broadcast_strides(const Shape& shape, const Shape& strides, const Shape& to);

// Calls `visit` with each index of `shape`, in row-major order.
void for_each_index(const Shape& shape, const std::function<void(const Shape&)>& visit);

// Calls `visit` with offset + dot(index, strides) for each index, in row-major order.
template <typename Visit>
void for_each_offset(const Shape& shape, const Shape& strides, int64_t offset, Visit visit) {
  if (shape.empty()) return visit(offset);
  for_each_index(with_extent(shape, shape.size() - 1, 1), [&](const Shape& index) {
    const int64_t row = offset + dot(index, strides);
    for (int64_t i = 0; i < shape.back(); ++i) visit(row + i * strides.back());
  });
}

}  // namespace clnn
