#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "clnn/tensor.hpp"

namespace clnn {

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

}  // namespace clnn
