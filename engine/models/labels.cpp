#include "engine/models/labels.h"

#include <glib.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/owned.h"
#include "engine/base/text.h"
#include "engine/models/label_forms.h"

namespace clnn {
namespace {

constexpr size_t kMaxFileMib = 16;

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> items;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    items.emplace_back(trimmed(text.substr(start, end - start)));
    start = end + 1;
  }
  while (!items.empty() && items.back().empty()) items.pop_back();
  return items;
}

// Zero bytes, as in UTF-16, count as invalid.
bool is_utf8(std::string_view text) {
  return g_utf8_validate_len(text.data(), text.size(), nullptr);
}

bool is_document(const std::filesystem::path& path) {
  const OwnedString extension(g_ascii_strdown(path.extension().c_str(), -1));
  return std::ranges::count(std::array<std::string_view, 3>{".json", ".yaml", ".yml"},
                            extension.get()) > 0;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  const size_t first = text.find_first_not_of(spaces);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(spaces) + 1 - first);
}

std::vector<std::string> read_labels_file(const std::string& path) {
  const std::string content = with_context("Cannot read the labels file " + path,
                                           [&] { return read_file(path, kMaxFileMib); });
  const std::string_view text = without_byte_order_mark(content);
  require(is_utf8(text), "The labels file {} is not UTF-8 text. Save it as UTF-8.", path);

  std::vector<std::string> labels =
      is_document(path) ? with_context("Cannot use the labels file " + path,
                                       [&] { return names_in_document(std::string(text)); })
                        : split(text, text.find('\n') == std::string_view::npos ? '\r' : '\n');
  require(!labels.empty(), "The labels file {} is empty. It should hold one name a line.", path);
  return labels;
}

std::vector<std::string> parse_label_list(std::string_view list) {
  require(is_utf8(list), "labels is not UTF-8 text");
  std::vector<std::string> labels = split_list(list);
  require(!labels.empty(), "labels is empty. Write names with commas between them.");
  return labels;
}

std::vector<std::string> split_list(std::string_view list) {
  list = trimmed(list);
  if (list.starts_with('[')) {
    const auto array = nlohmann::json::parse(list, nullptr, false);
    if (array.is_array() && std::ranges::all_of(array, &nlohmann::json::is_primitive)) {
      std::vector<std::string> items;
      for (const nlohmann::json& item : array)
        items.push_back(item.is_string() ? item.get<std::string>() : item.dump());
      return items;
    }
  }
  if (list.starts_with('<') && list.ends_with('>')) list = list.substr(1, list.size() - 2);
  return split(list, ',');
}

}  // namespace clnn
