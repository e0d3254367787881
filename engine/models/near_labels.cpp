#include "engine/models/near_labels.h"

#include <fmt/ranges.h>
#include <glib.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "engine/base/error.h"
#include "engine/base/owned.h"
#include "engine/base/text.h"

namespace clnn {
namespace {

constexpr size_t kMostSuggestions = 5;
constexpr size_t kMostListed = 12;
constexpr size_t kLongestCompared = 64;

// Without case, separators and a plural's ending.
std::string stem(const std::string& label) {
  std::string text = OwnedString(g_utf8_casefold(valid_text(label.c_str()).c_str(), -1)).get();
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  if (text == "people") return "person";
  while (text.size() > 2 && (text.back() == 's' || text.back() == 'e')) text.pop_back();
  return text;
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

std::string advice(const std::string& label, const std::vector<std::string>& all) {
  if (const std::vector<std::string> names = near_names(label, all); !names.empty())
    return fmt::format(R"(Did you mean "{}"?)", fmt::join(names, R"(" or ")"));
  const size_t listed = std::min(all.size(), kMostListed);
  return fmt::format(
      R"(Its labels are "{}"{}.{})", fmt::join(std::span(all).first(listed), R"(", ")"),
      listed < all.size() ? fmt::format(" and {} more", all.size() - listed) : "",
      !all.empty() && all[0] == "0" ? " Name its classes with labels or labels-file." : "");
}

}  // namespace

std::vector<std::string> near_names(const std::string& label, const std::vector<std::string>& all) {
  const std::string wanted = stem(label).substr(0, kLongestCompared);
  std::set<std::pair<size_t, std::string>> ranked;
  for (const std::string& each : all) {
    const std::string other = stem(each).substr(0, kLongestCompared);
    const size_t distance = edit_distance(wanted, other);
    const bool is_part = std::min(wanted.size(), other.size()) >= 3 &&
                         (other.find(wanted) != other.npos || wanted.find(other) != wanted.npos);
    if (is_part || distance <= (wanted.size() + 2) / 3) ranked.emplace(distance, each);
  }
  std::vector<std::string> names;
  for (const auto& [distance, name] : ranked) {
    if (names.size() < kMostSuggestions) names.push_back(name);
  }
  return names;
}

void require_known(std::string_view setting, std::span<const std::string> labels,
                   const KnownLabels& known) {
  require(!known.is_complete || !known.vocabularies.empty(),
          "{} needs objects, but no detector comes before this element. Put cldetect before it. To "
          "choose what a detector keeps, set its classes.",
          setting);
  std::vector<std::string> all;
  std::set<std::string> models;
  for (const auto& vocabulary : known.vocabularies) {
    if (models.insert(vocabulary->model).second || !std::ranges::equal(all, vocabulary->given))
      all.insert(all.end(), vocabulary->given.begin(), vocabulary->given.end());
  }
  for (const std::string& label : labels) {
    if (std::ranges::count(all, label) + std::ranges::count(known.seen, label) > 0) continue;
    for (const auto& vocabulary : known.vocabularies) {
      require(std::ranges::count(vocabulary->left_out, label) == 0,
              R"({} names "{}", which the detector's classes leaves out. Add it there.)", setting,
              label);
    }
    if (known.is_complete || std::ranges::count(all, stem(label), stem) > 0) {
      fail(R"({} names "{}", which is no label of {}. {})", setting, label,
           fmt::join(models, " or "), advice(label, all));
    }
  }
}

}  // namespace clnn
