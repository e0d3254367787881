#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace clnn {

// How elements are stored in a file or on a device.
enum class DataType { f32, f16, f64, i8, u8, i16, u16, i32, u32, i64, u64, boolean };

// What arithmetic on a value means. Truth values are the integers 0 and 1.
enum class Numeric { real, integer };

#ifdef __ARM_FP16_FORMAT_IEEE
using Half = __fp16;
#else
using Half = _Float16;
#endif

// Calls `visit` with a value of the C++ type that `type` stands for.
template <typename Visit>
auto visit_type(DataType type, Visit visit) {
  switch (type) {
    case DataType::f32: return visit(float{});
    case DataType::f16: return visit(Half{});
    case DataType::f64: return visit(double{});
    case DataType::i8: return visit(int8_t{});
    case DataType::i16: return visit(int16_t{});
    case DataType::u16: return visit(uint16_t{});
    case DataType::i32: return visit(int32_t{});
    case DataType::u32: return visit(uint32_t{});
    case DataType::i64: return visit(int64_t{});
    case DataType::u64: return visit(uint64_t{});
    case DataType::u8:
    case DataType::boolean: break;
  }
  return visit(uint8_t{});
}

inline size_t size_of(DataType type) {
  return visit_type(type, [](auto element) { return sizeof element; });
}

constexpr Numeric numeric_of(DataType type) {
  return type <= DataType::f64 ? Numeric::real : Numeric::integer;
}

constexpr std::string_view name_of(DataType type) {
  constexpr std::string_view kNames[] = {"f32", "f16", "f64", "i8",  "u8",  "i16",
                                         "u16", "i32", "u32", "i64", "u64", "bool"};
  return kNames[static_cast<int>(type)];
}

}  // namespace clnn
