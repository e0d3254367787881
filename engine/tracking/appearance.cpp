#include "engine/tracking/appearance.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

namespace clnn {
namespace {

constexpr int kLeastSamples = 5;
constexpr int kSamplesRemembered = 1000;
// With less between the two means, the model cannot tell these objects apart.
constexpr float kLeastContrast = 0.02F;
constexpr float kNewShare = 0.1F;

std::optional<float> cosine(std::span<const float> a, std::span<const float> b) {
  if (a.empty() || a.size() != b.size()) return {};
  const float sum = std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0F);
  return std::isfinite(sum) ? std::optional(sum) : std::nullopt;
}

}  // namespace

void Appearance::MeanCosine::add(std::span<const float> a, std::span<const float> b) {
  const auto sample = cosine(a, b);
  if (!sample) return;
  samples = std::min(samples + 1, kSamplesRemembered);
  value += (*sample - value) / static_cast<float>(samples);
}

float Appearance::likeness(std::span<const float> a, std::span<const float> b) const {
  const float contrast = same_.value - different_.value;
  if (std::min(same_.samples, different_.samples) < kLeastSamples || contrast < kLeastContrast) {
    return 0;
  }
  const auto found = cosine(a, b);
  return found ? std::clamp(2 * (*found - different_.value) / contrast - 1, -1.0F, 1.0F) : 0;
}

void blend_embedding(std::vector<float>& remembered, std::span<const float> seen) {
  if (!(cosine(seen, seen) > 0)) return;
  if (remembered.size() != seen.size()) return remembered.assign(seen.begin(), seen.end());
  for (size_t i = 0; i < seen.size(); ++i) remembered[i] += kNewShare * (seen[i] - remembered[i]);
  const float length = std::sqrt(cosine(remembered, remembered).value_or(1));
  for (float& value : remembered) value /= length;
}

}  // namespace clnn
