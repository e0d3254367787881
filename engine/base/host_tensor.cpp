#include "engine/base/data_type.h"
#include "engine/base/shape.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "engine/base/error.h"

namespace clnn {
namespace {

template <typename Integer>
Integer saturate(int64_t value) {
  using Limits = std::numeric_limits<Integer>;
  if (std::cmp_less(value, Limits::min())) return Limits::min();
  return std::cmp_greater(value, Limits::max()) ? Limits::max() : static_cast<Integer>(value);
}

int64_t truncate(double value) {
  constexpr double kLimit = 0x1p63;
  if (std::isnan(value)) return 0;
  if (value >= kLimit) return std::numeric_limits<int64_t>::max();
  return static_cast<int64_t>(std::max(value, -kLimit));
}

// As a cast to Half, which on x86 is a slow library call unless the whole build may use F16C.
uint16_t half_bits(float value) {
  const uint32_t bits = std::bit_cast<uint32_t>(value);
  const uint32_t size = bits & 0x7FFFFFFF;
  // Adding a half leaves the mantissa of a subnormal result in the low bits, rounded.
  const uint32_t subnormal = std::bit_cast<uint32_t>(std::abs(value) + 0.5F) - 0x3F000000;
  const uint32_t normal = (size - (112U << 23) + 0xFFF + (size >> 13 & 1)) >> 13;
  const uint32_t finite = size < 113U << 23 ? subnormal : std::min(normal, 0x7C00U);
  return static_cast<uint16_t>((size > 0x7F800000 ? 0x7E00 : finite) | (bits >> 16 & 0x8000));
}

void require_count(const Shape& shape, size_t count) {
  if (std::cmp_not_equal(count, element_count(shape))) {
    fail("a tensor of shape {} holds {} values", to_string(shape), count);
  }
}

}  // namespace

HostTensor::HostTensor(Shape shape, Numeric numeric) : shape_(std::move(shape)), numeric_(numeric) {
  if (numeric == Numeric::real) {
    reals_.resize(element_count(shape_));
  } else {
    integers_.resize(element_count(shape_));
  }
}

HostTensor HostTensor::of_reals(Shape shape, std::vector<float> values) {
  require_count(shape, values.size());
  HostTensor tensor({0}, Numeric::real);
  tensor.shape_ = std::move(shape);
  tensor.reals_ = std::move(values);
  return tensor;
}

HostTensor HostTensor::of_integers(Shape shape, std::vector<int64_t> values) {
  require_count(shape, values.size());
  HostTensor tensor({0}, Numeric::integer);
  tensor.shape_ = std::move(shape);
  tensor.integers_ = std::move(values);
  return tensor;
}

HostTensor HostTensor::from_bytes(Shape shape, DataType type, std::span<const std::byte> bytes) {
  require(bytes.size() == element_count(shape) * size_of(type),
          "a {} tensor of shape {} holds {} bytes", name_of(type), to_string(shape), bytes.size());
  if (type == DataType::f32 && reinterpret_cast<uintptr_t>(bytes.data()) % alignof(float) == 0) {
    const auto* first = reinterpret_cast<const float*>(bytes.data());
    return of_reals(std::move(shape), {first, first + bytes.size() / sizeof(float)});
  }
  const Packing dense{type, row_major_strides(shape)};
  return unpack(std::move(shape), dense, bytes);
}

HostTensor HostTensor::unpack(Shape shape, const Packing& packing,
                              std::span<const std::byte> bytes) {
  HostTensor tensor(std::move(shape), numeric_of(packing.type));
  if (tensor.size() == 0) return tensor;
  visit_type(packing.type, [&]<typename Element>(Element element) {
    int64_t index = 0;
    for_each_offset(tensor.shape_, packing.strides, packing.offset, [&](int64_t offset) {
      std::memcpy(&element, &bytes[offset * sizeof element], sizeof element);
      if constexpr (std::is_integral_v<Element>) {
        tensor.integers_[index++] = static_cast<int64_t>(+element);
      } else {
        tensor.reals_[index++] = static_cast<float>(element);
      }
    });
  });
  return tensor;
}

void HostTensor::set(int64_t index, double value) {
  if (numeric_ == Numeric::real) {
    reals_[index] = static_cast<float>(value);
  } else {
    integers_[index] = truncate(value);
  }
}

HostTensor HostTensor::cropped(const Shape& shape) const {
  require(std::equal(shape.begin(), shape.end(), shape_.begin(), shape_.end(), std::less_equal()),
          "a tensor of shape {} has no part of shape {}", to_string(shape_), to_string(shape));
  HostTensor part(shape, numeric_);
  int64_t next = 0;
  for_each_offset(shape, row_major_strides(shape_), 0,
                  [&](int64_t at) { part.copy(next++, *this, at); });
  return part;
}

void HostTensor::pack_as(const Shape& shape, const Packing& packing,
                         std::span<std::byte> bytes) const {
  visit_type(packing.type, [&]<typename Element>(Element element) {
    int64_t index = 0;
    for_each_offset(shape, packing.strides, packing.offset, [&](int64_t offset) {
      if constexpr (std::is_integral_v<Element>) {
        element =
            saturate<Element>(numeric_ == Numeric::real ? truncate(at(index)) : integers_[index]);
      } else {
        element = static_cast<Element>(static_cast<float>(at(index)));
      }
      std::memcpy(&bytes[offset * sizeof element], &element, sizeof element);
      ++index;
    });
  });
}

std::vector<std::byte> HostTensor::to_bytes(DataType type) const {
  std::vector<std::byte> bytes(size() * size_of(type));
  if (type == DataType::f16 && numeric_ == Numeric::real) {
    std::ranges::transform(reals_, reinterpret_cast<uint16_t*>(bytes.data()), half_bits);
  } else if (type == DataType::f32 && numeric_ == Numeric::real) {
    std::ranges::copy(std::as_bytes(std::span(reals_)), bytes.begin());
  } else {
    pack({type, row_major_strides(shape_)}, bytes);
  }
  return bytes;
}

}  // namespace clnn
