#pragma once

#include <string_view>

namespace clnn::gst {

// Editors on Windows start a UTF-8 file with one.
inline std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

}  // namespace clnn::gst
