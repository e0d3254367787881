#include "engine/base/shape.h"

#include <algorithm>
#include <numeric>

#include "engine/base/error.h"

namespace clnn {

int64_t element_count(const Shape& shape) { return element_count(shape, 0, shape.size()); }

int64_t element_count(const Shape& shape, size_t first, size_t last) {
  int64_t count = 1;
  bool empty = false;  // The other extents must still fit, as strides are made of them.
  for (size_t axis = first; axis < last; ++axis) {
    if (shape[axis] < 0) fail("the shape {} has a negative extent", to_string(shape));
    if (shape[axis] > kMaxElements || count * shape[axis] > kMaxElements) {
      fail("a tensor of shape {} is past the limit of {} elements", to_string(shape), kMaxElements);
    }
    count *= std::max<int64_t>(shape[axis], 1);
    empty = empty || shape[axis] == 0;
  }
  return empty ? 0 : count;
}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  }
  return strides;
}

Shape with_extent(Shape shape, size_t axis, int64_t extent) {
  shape.at(axis) = extent;
  return shape;
}

int64_t dot(const Shape& index, const Shape& strides) {
  return std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
}

Shape broadcast(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Shape result = a;
  const size_t skipped = a.size() - b.size();
  for (size_t axis = 0; axis < b.size(); ++axis) {
    int64_t& extent = result[skipped + axis];
    if (extent == 1) extent = b[axis];
    if (b[axis] != 1 && b[axis] != extent) {
      fail("the shapes {} and {} cannot be broadcast together", to_string(a), to_string(b));
    }
  }
  return result;
}

Shape broadcast_strides(const Shape& shape, const Shape& strides, const Shape& to) {
  Shape result(to.size(), 0);
  const size_t skipped = to.size() - shape.size();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) result[skipped + axis] = strides[axis];
  }
  return result;
}

std::string to_string(const Shape& shape) {
  if (shape.empty()) return "scalar";
  std::string text;
  for (const int64_t extent : shape) {
    text +=
        fmt::format("{}{}", text.empty() ? "" : "x", extent == -1 ? "?" : std::to_string(extent));
  }
  return text;
}

void for_each_index(const Shape& shape, const std::function<void(const Shape&)>& visit) {
  Shape index(shape.size(), 0);
  for (int64_t left = element_count(shape); left > 0; --left) {
    visit(index);
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
}

}  // namespace clnn
