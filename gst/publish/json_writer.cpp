#include "gst/publish/json_writer.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

namespace clnn::gst {
namespace {

void write_number(JsonWriter& writer, auto number) {
  if (!std::isfinite(number)) return writer.raw("null");
  std::array<char, 32> digits;
  writer.raw({digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), number)});
}

}  // namespace

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  text_ += ':';
  return *this;
}

void JsonWriter::value(std::string_view text) {
  const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (!std::ranges::all_of(text, plain)) {
    return raw(nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  }
  raw("\"");
  text_ += text;
  text_ += '"';
}

void JsonWriter::value(double number) { write_number(*this, std::round(number * 1e6) / 1e6); }
void JsonWriter::value(int64_t number) { write_number(*this, number); }
void JsonWriter::value(uint64_t number) { write_number(*this, number); }
void JsonWriter::exact(float number) { write_number(*this, number); }

void JsonWriter::raw(std::string_view json) {
  const char last = text_.empty() ? '[' : text_.back();
  if (last != '[' && last != '{' && last != ':') text_ += ',';
  text_ += json;
}

}  // namespace clnn::gst
