#pragma once

#include <glib.h>

#include <memory>
#include <string>
#include <string_view>

namespace clnn {

// Editors on Windows start a UTF-8 file with one.
inline std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

// Valid UTF-8, whatever a file or another element gave. Empty for null.
inline std::string valid_text(const char* text) {
  if (!text) return {};
  if (g_utf8_validate(text, -1, nullptr)) return text;
  return std::unique_ptr<char, decltype(&g_free)>(g_utf8_make_valid(text, -1), g_free).get();
}

}  // namespace clnn
