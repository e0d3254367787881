#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "clnn/clnn.h"
#include "clnn/engine.hpp"
#include "clnn/program.hpp"
#include "engine/base/error.h"
#include "engine/onnx/model.h"

// What the C layer's files share: its objects, and its ways with errors, text and lists.

namespace clnn::c {

// The only base of every object, so that a void* to one is a pointer to this.
struct Object {
  virtual ~Object() = default;
  std::atomic<int> references = 1;
};

template <typename T>
using Ref = std::unique_ptr<T, decltype(&clnn_release)>;

template <typename T>
Ref<T> retained(T* object) {
  clnn_retain(object);
  return {object, clnn_release};
}

class StatusError : public Error {
 public:
  StatusError(clnn_status status, const std::string& text) : Error(text), status(status) {}
  clnn_status status;
};

// Turns any exception into a status and the thread's last error.
clnn_status guarded(const char* function, const std::function<void()>& work) noexcept;

template <typename T>
T* not_null(T* pointer, const char* name) {
  if (pointer == nullptr) throw StatusError(CLNN_INVALID_ARGUMENT, fmt::format("{} is null", name));
  return pointer;
}
#define CLNN_GIVEN(pointer) ::clnn::c::not_null(pointer, #pointer)

[[noreturn]] void refuse_enumerator(int value);

// The C enumerations have fixed numbers, whatever the order of ours.
template <typename C, typename Own, size_t Count>
struct EnumTable {
  Own from_c(C value) const {
    const auto found = std::ranges::find(rows, value, &std::pair<C, Own>::first);
    if (found == rows.end()) refuse_enumerator(value);
    return found->second;
  }
  C to_c(Own value) const {
    return std::ranges::find(rows, value, &std::pair<C, Own>::second)->first;
  }

  std::array<std::pair<C, Own>, Count> rows;
};

// `size` is that of the structure in the caller's header. Fields that it lacks are zero, and it
// must not set any that we lack.
void copy_struct_in(const void* given, size_t size, void* own, size_t own_size);

template <typename T>
T read_struct(const T* given, size_t size) {
  T own{};
  copy_struct_in(given, size, &own, sizeof own);
  return own;
}

template <typename T>
std::vector<T> read_structs(const T* given, size_t size, size_t count) {
  std::vector<T> all(count);
  for (size_t i = 0; i < count; ++i) {
    copy_struct_in(reinterpret_cast<const char*>(not_null(given, "a list")) + i * size, size,
                   &all[i], sizeof(T));
  }
  return all;
}

template <typename T>
void write_struct(const T& own, T* given, size_t size) {
  std::memset(given, 0, size);
  std::memcpy(given, &own, std::min(size, sizeof own));
}

inline std::string or_empty(const char* text) { return text != nullptr ? text : ""; }

template <typename T>
std::span<const T> list(const T* items, size_t count) {
  return {count > 0 ? not_null(items, "a list") : items, count};
}

std::vector<std::string> strings(const char* const* null_terminated);

template <typename T>
void give_list(std::span<const T> items, T* buffer, size_t count, size_t* needed) {
  if (needed != nullptr) *needed = items.size();
  if (buffer == nullptr) return;
  if (count < items.size()) {
    throw StatusError(CLNN_TOO_SMALL,
                      fmt::format("the buffer holds {}, and {} are needed", count, items.size()));
  }
  std::copy(items.begin(), items.end(), buffer);
}

void give_text(const std::string& text, char* buffer, size_t size, size_t* needed);
void give_names(const std::vector<std::string>& names, char* buffer, size_t size, size_t* needed);

// `*out` is null until `make` has succeeded.
template <typename T, typename Make>
void give_object(T** out, const Make& make) {
  *not_null(out, "the pointer for the result") = nullptr;
  *out = make();
}

Precision from_c(clnn_precision precision);
DataType from_c(clnn_type type);
clnn_type to_c(DataType type);
Shape from_c(const clnn_shape& shape);
clnn_shape to_c(const Shape& shape);

}  // namespace clnn::c

struct clnn_engine final : clnn::c::Object {
  explicit clnn_engine(std::shared_ptr<clnn::Engine> value) : value(std::move(value)) {}
  std::shared_ptr<clnn::Engine> value;
};

struct clnn_memory final : clnn::c::Object {
  clnn_memory(std::shared_ptr<clnn::Engine> engine, std::shared_ptr<clnn::Memory> value)
      : engine(std::move(engine)), value(std::move(value)) {}

  // Throws Error for another engine's memory, which a driver might take and misread.
  const std::shared_ptr<clnn::Memory>& on(const clnn::Engine& user) const {
    clnn::require(engine.get() == &user, "the memory belongs to another engine");
    return value;
  }

  std::shared_ptr<clnn::Engine> engine;
  std::shared_ptr<clnn::Memory> value;
};

struct clnn_event final : clnn::c::Object {
  clnn_event() : user(std::in_place), value(user->event()) {}
  explicit clnn_event(clnn::Event value) : value(std::move(value)) {}
  std::optional<clnn::UserEvent> user;
  clnn::Event value;
};

struct clnn_topology final : clnn::c::Object {
  explicit clnn_topology(clnn::OnnxModel model) : model(std::move(model)) {}
  clnn::Topology import() const { return clnn::import_onnx(model, {}, operators); }

  clnn::OnnxModel model;
  clnn::CustomOperators operators;
};
