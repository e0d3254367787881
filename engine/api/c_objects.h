#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/api/clnn.h"
#include "engine/base/error.h"
#include "engine/onnx/import.h"
#include "engine/runtime/engine.h"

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

// The value as an enumeration with the same order, once it is known to lie from `first` to `last`.
template <typename To, typename From>
To enumerated(From value, From last, int first = 0) {
  const int number = static_cast<int>(value);
  if (number < first || number > static_cast<int>(last)) {
    throw StatusError(CLNN_INVALID_ARGUMENT,
                      fmt::format("{} is not a value of its enumeration here", number));
  }
  return static_cast<To>(number - first);
}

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
