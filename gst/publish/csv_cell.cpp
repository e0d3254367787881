#include "gst/publish/csv_cell.h"

#include <fmt/format.h>
#include <glib.h>

#include <algorithm>

#include "engine/base/text.h"

namespace clnn::gst {
namespace {

// A formula, or what a spreadsheet would turn into another number, a date or a truth value.
bool is_changed_by_spreadsheets(const std::string& text) {
  constexpr const char* kMonth = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
  static GRegex* const pattern = g_regex_new(
      fmt::format(R"(^\s*([=+\-@'\x{{FF1D}}\x{{FF0B}}\x{{FF0D}}\x{{FF20}}]|)"
                  R"((?![1-9]\d{{0,10}}$|0$)[\d.,(][\d.,:/ %()-]*(e[+-]?\d+|[ap]m?)?\s*$|)"
                  R"((\d+[ /-]?{0}([ /-]?\d+)?|{0}[ /-]?\d+|true|false)\s*$))",
                  kMonth)
          .c_str(),
      G_REGEX_CASELESS, GRegexMatchFlags{}, nullptr);
  return g_regex_match(pattern, text.c_str(), GRegexMatchFlags{}, nullptr);
}

}  // namespace

std::string text_cell(const std::string& raw) {
  std::string text = valid_text(raw.c_str());
  // A row is one line, so that a cut one can be found.
  std::ranges::replace_if(text, [](char each) { return g_ascii_iscntrl(each); }, ' ');
  if (is_changed_by_spreadsheets(text)) text = fmt::format("'{}", text);
  if (text.find_first_of("\",; ") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char each : text) quoted.append(each == '"' ? 2 : 1, each);
  return quoted + '"';
}

}  // namespace clnn::gst
