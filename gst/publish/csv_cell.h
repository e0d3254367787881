#pragma once

#include <string>

namespace clnn::gst {

// Without a byte-order mark, Excel reads UTF-8 as the system's code page.
constexpr const char* kCsvStart = "\xEF\xBB\xBF";

// Quoted where it must be, and marked so that a spreadsheet leaves it as text.
std::string text_cell(const std::string& raw);

}  // namespace clnn::gst
