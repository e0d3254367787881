#include "engine/tracking/votes.h"

#include <algorithm>
#include <map>

namespace clnn {
namespace {

constexpr size_t kMostCandidates = 48;
constexpr float kLeastWeight = 0.01F;
constexpr double kLeastAgreement = 0.6;

std::vector<std::string_view> characters_of(std::string_view text) {
  std::vector<std::string_view> characters;
  for (size_t start = 0, end = 1; end <= text.size(); ++end) {
    if (end < text.size() && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) continue;
    characters.push_back(text.substr(start, end - start));
    start = end;
  }
  return characters;
}

// On a tie, `preferred` wins.
template <typename Key>
Key heaviest(const std::map<Key, double>& weights, Key preferred) {
  for (const auto& [key, weight] : weights) {
    if (weight > weights.at(preferred)) preferred = key;
  }
  return preferred;
}

}  // namespace

void Votes::add(std::string_view label, float confidence) {
  auto found = std::ranges::find(candidates_, label, &Candidate::label);
  if (found == candidates_.end()) {
    if (candidates_.size() == kMostCandidates) candidates_.pop_back();
    found = candidates_.insert(candidates_.end(), {std::string(label)});
  }
  const float weight = std::max(kLeastWeight, confidence);
  found->weight += weight;
  total_weight_ += weight;
  ++readings_;
  for (; found != candidates_.begin() && found->weight > std::prev(found)->weight; --found) {
    std::iter_swap(found, std::prev(found));
  }
}

bool Votes::has(std::string_view label) const {
  return std::ranges::find(candidates_, label, &Candidate::label) != candidates_.end();
}

const std::string& Votes::winner() const {
  static const std::string kNone;
  return candidates_.empty() ? kNone : candidates_[0].label;
}

float Votes::lead() const {
  if (candidates_.empty()) return 0;
  const double second = candidates_.size() > 1 ? candidates_[1].weight : 0;
  return static_cast<float>((candidates_[0].weight - second) * readings_ / total_weight_);
}

std::string Votes::consensus() const {
  if (candidates_.empty() || 2 * candidates_[0].weight > total_weight_) return winner();
  std::vector<std::vector<std::string_view>> readings;
  std::map<size_t, double> lengths;
  for (const auto& [label, weight] : candidates_) {
    lengths[readings.emplace_back(characters_of(label)).size()] += weight;
  }
  const size_t length = heaviest(lengths, readings[0].size());
  const auto& strongest = *std::ranges::find(readings, length, std::ranges::size);
  std::string text;
  double agreeing = 0;
  for (size_t position = 0; position < length; ++position) {
    std::map<std::string_view, double> characters;
    for (size_t i = 0; i < readings.size(); ++i) {
      if (readings[i].size() == length) characters[readings[i][position]] += candidates_[i].weight;
    }
    const std::string_view best = heaviest(characters, strongest[position]);
    text += best;
    agreeing += characters[best];
  }
  const double all = lengths[length] * static_cast<double>(length);
  return agreeing >= kLeastAgreement * all ? text : winner();
}

}  // namespace clnn
