#include "engine/api/c_objects.h"

#include <new>

namespace clnn::c {
namespace {

thread_local std::string last_error;

clnn_status record(clnn_status status, const char* function, const char* cause) noexcept {
  try {
    last_error = fmt::format("{}: {}", function, cause);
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

static_assert(CLNN_BOOL - CLNN_F32 == static_cast<int>(DataType::boolean));

DataType from_c(clnn_type type) { return enumerated<DataType>(type, CLNN_BOOL, CLNN_F32); }

clnn_type to_c(DataType type) { return static_cast<clnn_type>(CLNN_F32 + static_cast<int>(type)); }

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
