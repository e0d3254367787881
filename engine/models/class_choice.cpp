#include "engine/models/class_choice.h"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "clnn/vision_model.hpp"
#include "engine/base/error.h"
#include "engine/models/labels.h"
#include "engine/models/near_labels.h"

namespace clnn {
namespace {

struct Item {
  std::string label;
  std::optional<float> threshold;
};

template <typename T>
std::optional<T> number_in(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value)
                                                                  : std::nullopt;
}

std::vector<Item> parse_object(const std::string& text) {
  const auto object = nlohmann::json::parse(text, nullptr, false);
  require(object.is_object(), R"(classes must be like {{"car":0.6,"bus":null}}, but is: {})", text);
  std::vector<Item> items;
  for (const auto& [label, value] : object.items()) {
    require(value.is_number() || value.is_null(), R"(The threshold of "{}" must be a number)",
            label);
    items.push_back({label, value.is_null() ? std::nullopt : std::optional(value.get<float>())});
  }
  return items;
}

std::vector<Item> parse_items(const std::string& list, const std::vector<std::string>& labels) {
  if (trimmed(list).starts_with('{')) return parse_object(list);
  std::vector<Item> items;
  for (const std::string& text : split_list(list)) {
    if (text.empty()) continue;
    const std::string_view item = text;
    const size_t colon = item.find_last_of(":=");
    const auto threshold = colon == item.npos || std::ranges::count(labels, text) > 0
                               ? std::nullopt
                               : number_in<float>(trimmed(item.substr(colon + 1)));
    items.push_back({std::string(threshold ? trimmed(item.substr(0, colon)) : item), threshold});
  }
  return items;
}

}  // namespace

ClassChoice::ClassChoice(const std::string& list, const std::string& model,
                         const std::vector<std::string>& labels)
    : vocabulary_(std::make_shared<const Vocabulary>(model, labels)) {
  const std::vector<Item> items = parse_items(list, labels);
  if (items.empty()) return;
  thresholds_.assign(labels.size(), Selection::kNever);
  for (auto [label, threshold] : items) {
    require(!threshold || (*threshold >= 0 && *threshold <= 1),
            R"(The threshold of "{}" in classes must be from 0 to 1)", label);
    const auto number = number_in<size_t>(label);
    if (number && *number < labels.size() && std::ranges::count(labels, label) == 0)
      label = labels[*number];
    require_known("classes", {&label, 1}, {{vocabulary_}});
    for (size_t i = 0; i < labels.size(); ++i) {
      if (labels[i] == label) thresholds_[i] = threshold;
    }
  }
  Vocabulary kept{model};
  for (size_t i = 0; i < labels.size(); ++i)
    (thresholds_[i] == Selection::kNever ? kept.left_out : kept.given).push_back(labels[i]);
  vocabulary_ = std::make_shared<const Vocabulary>(std::move(kept));
}

std::vector<float> ClassChoice::thresholds(float usual) const {
  std::vector<float> all;
  all.reserve(thresholds_.size());
  for (const std::optional<float>& own : thresholds_) all.push_back(own.value_or(usual));
  return all;
}

}  // namespace clnn
