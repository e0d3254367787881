#pragma once

// Element types, shapes, and tensors on the host and on a device.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)

namespace clnn {

// How elements are stored in a file or on a device.
enum class DataType { f32, f16, f64, i8, u8, i16, u16, i32, u32, i64, u64, boolean };

// What arithmetic on a value means. Truth values are the integers 0 and 1.
enum class Numeric { real, integer };

constexpr size_t size_of(DataType type) {
  constexpr size_t kBytes[] = {4, 2, 8, 1, 1, 2, 2, 4, 4, 8, 8, 1};
  return kBytes[static_cast<int>(type)];
}

constexpr Numeric numeric_of(DataType type) {
  return type <= DataType::f64 ? Numeric::real : Numeric::integer;
}

constexpr std::string_view name_of(DataType type) {
  constexpr std::string_view kNames[] = {"f32", "f16", "f64", "i8",  "u8",  "i16",
                                         "u16", "i32", "u32", "i64", "u64", "bool"};
  return kNames[static_cast<int>(type)];
}

// Extents, outermost first. Strides and indices, in elements, use the same type.
using Shape = std::vector<int64_t>;

// Throws Error for a negative extent, or past 2^31 - 1 elements.
int64_t element_count(const Shape& shape);
// As "1x3x416x416", with "?" for -1.
std::string to_string(const Shape& shape);

// How integers stand for real numbers: value = scale x (stored - zero_point).
struct Quantization {
  float scale = 1;
  int32_t zero_point = 0;
  bool operator==(const Quantization&) const = default;
};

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

// Where the elements of a value lie, for each sample of a batch. All distances are in elements.
struct TensorView : Packing {
  Shape shape;
  int storage = -1;
  int64_t sample_stride = 0;
  // How far past the end of the axis with stride 1 a kernel may write.
  int64_t spare = 0;
  // If set, there is no storage: the kernel gets its own copy, packed as this view says.
  std::shared_ptr<const HostTensor> constant;
  std::optional<Quantization> quantization;
};

}  // namespace clnn

#pragma GCC visibility pop
