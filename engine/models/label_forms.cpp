#include "engine/models/label_forms.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <span>

#include "engine/base/error.h"
#include "engine/base/owned.h"
#include "engine/base/text.h"
#include "engine/models/labels.h"

namespace clnn {
namespace {

constexpr size_t kMaxClasses = 1'000'000;

using Numbered = std::map<size_t, std::string>;

std::vector<std::string> in_order(const Numbered& names, size_t first) {
  const size_t count = names.rbegin()->first + 1 - first;
  require(count <= kMaxClasses, "a class has the number {}, and the limit is {}",
          names.rbegin()->first, kMaxClasses);
  std::vector<std::string> list(count);
  for (const auto& [number, name] : names) list[number - first] = name;
  return list;
}

// Keras's ImageNet index has a list for each class, which ends with the name.
std::string name_in(const YAML::Node& node) {
  const YAML::Node name = node.IsSequence() && node.size() > 0 ? node[node.size() - 1] : node;
  require(name.IsScalar() || name.IsNull(), "line {} holds no name", node.Mark().line + 1);
  return valid_text(name.Scalar().c_str());
}

std::vector<std::string> names_in_map(const YAML::Node& map) {
  Numbered names;
  for (const auto& entry : map) {
    size_t number = 0;
    const bool number_first = YAML::convert<size_t>::decode(entry.first, number);
    require(number_first || YAML::convert<size_t>::decode(entry.second, number),
            "it has no list of names, alone or under names or id2label");
    require(names.emplace(number, name_in(number_first ? entry.second : entry.first)).second,
            "two classes have the number {}", number);
  }
  return names.empty() ? std::vector<std::string>() : in_order(names, 0);
}

std::string_view unquoted(std::string_view text) {
  const bool is_quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

std::optional<std::pair<size_t, std::string>> number_and_name(std::string_view line) {
  size_t number = 0;
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), number);
  const std::string_view rest = line.substr(end - line.data());
  const size_t start = rest.find_first_not_of(" \t,:;=");
  if (error != std::errc() || start == 0 || start == rest.npos) return {};
  return std::pair(number, std::string(unquoted(rest.substr(start))));
}

// Nothing for names that only begin with a number, such as "20 km/h" or "1 euro" and "2 euro".
std::optional<std::vector<std::string>> without_numbers(const std::vector<std::string>& lines,
                                                        std::optional<size_t> class_count) {
  const bool has_heading = lines.size() > 1 && !number_and_name(lines[0]) &&
                           lines[0].find_first_of(",;\t") != std::string::npos;
  Numbered names;
  std::set<std::string> different;
  for (const std::string& line : std::span(lines).subspan(has_heading ? 1 : 0)) {
    if (line.empty()) continue;
    const auto entry = number_and_name(line);
    if (!entry || !names.insert(*entry).second) return {};
    different.insert(entry->second);
  }
  if (names.empty() || names.begin()->first > 1 || 10 * different.size() < 9 * names.size())
    return {};
  const size_t last = names.rbegin()->first;
  if (class_count && last > *class_count) return {};
  // Numbers from 1 are the model's own if it has a class 0 besides.
  const bool from_one = names.begin()->first == 1 && class_count == last;
  return in_order(names, from_one ? 1 : 0);
}

bool is_background(const std::string& name) {
  const OwnedString lower(g_ascii_strdown(name.c_str(), -1));
  return std::string_view(lower.get()).find("background") != std::string_view::npos ||
         name == "???";
}

}  // namespace

std::vector<std::string> names_in_document(const std::string& text) try {
  const YAML::Node document = YAML::Load(text);
  const auto under = [&](const char* key) { return document.IsMap() && document[key]; };
  const YAML::Node names = under("names")      ? document["names"]
                           : under("id2label") ? document["id2label"]
                                               : document;
  if (names.IsMap()) return names_in_map(names);
  require(names.IsSequence(), "it has no list of names, alone or under names or id2label");
  std::vector<std::string> list;
  for (const YAML::Node& each : names) list.push_back(name_in(each));
  return list;
} catch (const YAML::Exception& error) {
  fail("{}", valid_text(error.what()));
}

std::vector<std::string> names_in_lines(std::vector<std::string> lines,
                                        std::optional<size_t> class_count) {
  // A class may well be called "#".
  if (lines.size() != class_count) {
    const auto is_comment = [](const std::string& line) { return line.starts_with('#'); };
    const bool starts_with_comment = !lines.empty() && is_comment(lines[0]);
    std::erase_if(lines, is_comment);
    if (starts_with_comment)
      lines.erase(lines.begin(), std::ranges::find_if_not(lines, &std::string::empty));
  }
  if (lines.size() == 1 && class_count > 1) {
    std::ranges::replace(lines[0], ';', ',');
    lines = split_list(lines[0]);
  }
  if (std::ranges::all_of(lines, [](const std::string& line) { return line.starts_with("- "); })) {
    for (std::string& line : lines) line = std::string(unquoted(trimmed(line.substr(2))));
  } else if (auto names = without_numbers(lines, class_count)) {
    lines = std::move(*names);
  }
  if (class_count && lines.size() == *class_count + 1 &&
      (lines[0].empty() || is_background(lines[0]))) {
    lines.erase(lines.begin());
  }
  return lines;
}

}  // namespace clnn
