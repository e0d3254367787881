#include "engine/c_api/c_objects.h"

#include <new>

namespace clnn::c {
namespace {

constexpr EnumTable<clnn_type, DataType, 12> kTypes{{{{CLNN_F32, DataType::f32},
                                                      {CLNN_F16, DataType::f16},
                                                      {CLNN_F64, DataType::f64},
                                                      {CLNN_I8, DataType::i8},
                                                      {CLNN_U8, DataType::u8},
                                                      {CLNN_I16, DataType::i16},
                                                      {CLNN_U16, DataType::u16},
                                                      {CLNN_I32, DataType::i32},
                                                      {CLNN_U32, DataType::u32},
                                                      {CLNN_I64, DataType::i64},
                                                      {CLNN_U64, DataType::u64},
                                                      {CLNN_BOOL, DataType::boolean}}}};
constexpr EnumTable<clnn_precision, Precision, 3> kPrecisions{
    {{{CLNN_PRECISION_AUTO, Precision::automatic},
      {CLNN_PRECISION_FP32, Precision::fp32},
      {CLNN_PRECISION_FP16, Precision::fp16}}}};

thread_local std::string last_error;

clnn_status record(clnn_status status, const char* function, const char* cause) noexcept {
  try {
    const std::string_view name = function;
    last_error = fmt::format("{}: {}", name.substr(0, name.rfind("_sized")), cause);
  } catch (const std::bad_alloc&) {
    last_error.clear();
  }
  return status;
}

}  // namespace

clnn_status guarded(const char* function, const std::function<void()>& work) noexcept try {
  work();
  return CLNN_OK;
} catch (const StatusError& error) {
  return record(error.status, function, error.what());
} catch (const std::bad_alloc&) {
  return record(CLNN_OUT_OF_MEMORY, function, "out of memory");
} catch (const std::exception& error) {
  return record(CLNN_FAILED, function, error.what());
}

std::vector<std::string> strings(const char* const* null_terminated) {
  std::vector<std::string> all;
  for (auto* each = null_terminated; each != nullptr && *each != nullptr; ++each)
    all.emplace_back(*each);
  return all;
}

void give_text(const std::string& text, char* buffer, size_t size, size_t* needed) {
  give_list<char>({text.c_str(), text.size() + 1}, buffer, size, needed);
}

void give_names(const std::vector<std::string>& names, char* buffer, size_t size, size_t* needed) {
  std::string joined;
  for (const std::string& name : names) joined += name + '\0';
  give_text(joined, buffer, size, needed);
}

void refuse_enumerator(int value) {
  throw StatusError(CLNN_INVALID_ARGUMENT,
                    fmt::format("{} is not a value of its enumeration here", value));
}

void copy_struct_in(const void* given, size_t size, void* own, size_t own_size) {
  const std::span bytes(static_cast<const char*>(given), size);
  const size_t known = std::min(size, own_size);
  if (std::ranges::any_of(bytes.subspan(known), [](char each) { return each != 0; })) {
    throw StatusError(
        CLNN_INVALID_ARGUMENT,
        fmt::format("a field is set that version {} of the library lacks", CLNN_API_VERSION));
  }
  std::memcpy(own, given, known);
}

Precision from_c(clnn_precision precision) { return kPrecisions.from_c(precision); }
DataType from_c(clnn_type type) { return kTypes.from_c(type); }
clnn_type to_c(DataType type) { return kTypes.to_c(type); }

Shape from_c(const clnn_shape& shape) {
  require(shape.rank <= CLNN_MAX_RANK, "a shape has at most {} axes, not {}", CLNN_MAX_RANK,
          shape.rank);
  return {shape.extents, shape.extents + shape.rank};
}

clnn_shape to_c(const Shape& shape) {
  require(shape.size() <= CLNN_MAX_RANK, "the shape {} has more than {} axes", to_string(shape),
          CLNN_MAX_RANK);
  clnn_shape result{shape.size()};
  std::ranges::copy(shape, result.extents);
  return result;
}

}  // namespace clnn::c

using clnn::c::guarded;
using clnn::c::last_error;
using clnn::c::Object;

int clnn_api_version() { return CLNN_API_VERSION; }

clnn_status clnn_last_error(char* text, size_t size, size_t* needed) {
  if (needed != nullptr) *needed = last_error.size() + 1;
  if (text == nullptr) return CLNN_OK;
  // As much as fits, since this is what a caller reports when all else has failed.
  if (size > 0) text[last_error.copy(text, size - 1)] = '\0';
  return size > last_error.size() ? CLNN_OK : CLNN_TOO_SMALL;
}

clnn_status clnn_retain(void* object) {
  return guarded(__func__, [&] { ++static_cast<Object*>(CLNN_GIVEN(object))->references; });
}

clnn_status clnn_release(void* object) {
  auto* const counted = static_cast<Object*>(object);
  if (counted != nullptr && --counted->references == 0) delete counted;
  return CLNN_OK;
}
