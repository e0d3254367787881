#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>

#include "engine/base/error.h"

namespace clnn {

// Reads the keys of a JSON object that a user wrote. Every method throws Error with the key.
class JsonFields {
 public:
  using Json = nlohmann::json;

  explicit JsonFields(const Json& object) : object_(object) {
    require(object.is_object(), "it must be a JSON object");
  }

  // Null if the key is missing.
  const Json* find(const char* key) {
    asked_.emplace_back(key);
    const auto found = object_.find(key);
    return found == object_.end() || found->is_null() ? nullptr : &*found;
  }

  // These leave `to` alone if the key is missing. `example` shows the form of the value.
  template <typename T>
  void read(const char* key, T& to, const char* example) {
    const Json* value = find(key);
    if (value == nullptr) return;
    try {
      value->get_to(to);
    } catch (const Json::exception&) {
      fail(R"("{}" must be like {})", key, example);
    }
  }

  template <typename T>
  void read(const char* key, std::optional<T>& to, const char* example) {
    const Json* value = find(key);
    if (value != nullptr) JsonFields(Json{{key, *value}}).read(key, to.emplace(), example);
  }

  template <typename T>
  void read_number(const char* key, T& to, double least, double most) {
    const Json* value = find(key);
    if (value == nullptr) return;
    require(value->is_number() && value->get<double>() >= least && value->get<double>() <= most,
            R"("{}" must be a number from {} to {})", key, least, most);
    assign(to, value->get<double>());
  }

  // `names` are in the order of the enumeration.
  template <typename Enum>
  static Enum choice(const char* key, const Json& value, std::span<const char* const> names) {
    const auto found = std::ranges::find_if(names, [&](const char* name) { return value == name; });
    require(found != names.end(), R"("{}" must be one of: {})", key, fmt::join(names, ", "));
    return static_cast<Enum>(found - names.begin());
  }

  template <typename Enum, typename To>
  void read_choice(const char* key, To& to, std::span<const char* const> names) {
    if (const Json* value = find(key)) to = choice<Enum>(key, *value, names);
  }

  // A misspelt key would otherwise change nothing, in silence.
  void refuse_other_keys() const {
    for (const auto& item : object_.items()) {
      require(std::ranges::count(asked_, item.key()) > 0, R"(the key "{}" is none of: {})",
              item.key(), fmt::join(asked_, ", "));
    }
  }

 private:
  template <typename T>
  static void assign(T& to, double value) {
    to = static_cast<T>(value);
  }
  template <typename T>
  static void assign(std::optional<T>& to, double value) {
    to = static_cast<T>(value);
  }

  const Json& object_;
  std::vector<std::string> asked_;
};

}  // namespace clnn
