#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/base/data_type.h"
#include "engine/base/shape.h"

namespace clnn {

// Where a tensor's elements lie in a block of bytes.
struct Packing {
  DataType type = DataType::f32;
  Shape strides;
  int64_t offset = 0;
};

// A dense row-major tensor in host memory.
class HostTensor {
 public:
  // Filled with zeros.
  explicit HostTensor(Shape shape, Numeric numeric = Numeric::real);
  static HostTensor of_reals(Shape shape, std::vector<float> values);
  static HostTensor of_integers(Shape shape, std::vector<int64_t> values);
  // Reads dense row-major elements. Throws Error unless the sizes agree.
  static HostTensor from_bytes(Shape shape, DataType type, std::span<const std::byte> bytes);
  static HostTensor unpack(Shape shape, const Packing& packing, std::span<const std::byte> bytes);

  const Shape& shape() const { return shape_; }
  Numeric numeric() const { return numeric_; }
  int64_t size() const { return static_cast<int64_t>(reals_.size() + integers_.size()); }
  // The one that does not match numeric() is empty.
  const std::vector<float>& reals() const { return reals_; }
  const std::vector<int64_t>& integers() const { return integers_; }

  double at(int64_t index) const {
    return numeric_ == Numeric::real ? reals_[index] : static_cast<double>(integers_[index]);
  }
  // An integer tensor truncates and saturates.
  void set(int64_t index, double value);
  // Exact, also for integers that a double cannot hold. Both tensors have the same numeric().
  void copy(int64_t index, const HostTensor& from, int64_t from_index) {
    if (numeric_ == Numeric::real) {
      reals_[index] = from.reals_[from_index];
    } else {
      integers_[index] = from.integers_[from_index];
    }
  }

  // The first `shape[axis]` entries along each axis. Throws Error if it has fewer.
  HostTensor cropped(const Shape& shape) const;

  // Integers saturate at the limits of the packing's type.
  void pack(const Packing& packing, std::span<std::byte> bytes) const {
    pack_as(shape_, packing, bytes);
  }
  // As if reshaped to `shape` first.
  void pack_as(const Shape& shape, const Packing& packing, std::span<std::byte> bytes) const;
  std::vector<std::byte> to_bytes(DataType type) const;

 private:
  Shape shape_;
  Numeric numeric_;
  std::vector<float> reals_;
  std::vector<int64_t> integers_;
};

}  // namespace clnn
