#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <string_view>

#include "clnn/program.hpp"

namespace clnn::tool {

using Json = nlohmann::ordered_json;

// Names from a model need not be UTF-8.
inline std::string to_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

inline void print_json(const Json& json) { fmt::print("{}", to_text(json)); }

inline std::string_view precision_name(Precision precision) {
  return precision == Precision::fp16 ? "fp16" : "fp32";
}

}  // namespace clnn::tool
