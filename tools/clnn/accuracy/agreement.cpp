#include "tools/clnn/accuracy/agreement.h"

#include <algorithm>
#include <array>

namespace clnn::tool {
namespace {

// What only one view has counts against the recipe.
double of_boxes(const std::vector<Detection>& plain, const std::vector<Detection>& mirrored) {
  double sum = 0;
  for (const auto& [one, other] : {std::pair(&plain, &mirrored), std::pair(&mirrored, &plain)}) {
    for (const Detection& found : *one) {
      float best = 0;
      for (const Detection& twin : *other) {
        if (twin.class_index == found.class_index)
          best = std::max(best, intersection_over_union(found.box, twin.box) * twin.score);
      }
      sum += found.score * (best - (best == 0 ? 0.25 : 0)) / 2;
    }
  }
  return sum;
}

// The mean IoU of all classes but the largest, as a model that sees nothing agrees with itself.
double of_masks(const Mask& plain, const Mask& mirrored) {
  if (plain.size != mirrored.size) return 0;
  std::array<double, 256> both{};
  std::array<double, 256> either{};
  for (size_t i = 0; i < plain.cells->size(); ++i) {
    const uint8_t one = (*plain.cells)[i];
    const uint8_t other = (*mirrored.cells)[i];
    ++either[one];
    ++(one == other ? both[one] : either[other]);
  }
  const auto largest = std::ranges::max_element(either) - either.begin();
  double common = 0;
  double all = 1;
  for (int i = 0; i < std::ssize(either); ++i) {
    common += i == largest ? 0 : both[i];
    all += i == largest ? 0 : either[i];
  }
  return common / all;
}

template <typename Item>
double mean_of(const std::vector<Item>& items, float Item::* score) {
  double sum = 0;
  for (const Item& each : items) sum += each.*score / static_cast<double>(items.size());
  return sum;
}

}  // namespace

std::optional<double> agreement(const Results& plain, const Results& mirrored) {
  if (plain.classes && mirrored.classes) return of_masks(*plain.classes, *mirrored.classes);
  if (plain.verdicts.empty()) return of_boxes(plain.detections, mirrored.detections);
  const Verdict& one = plain.verdicts[0];
  const Verdict& other = mirrored.verdicts.at(0);
  if (!one.classes.empty() && !other.classes.empty())
    return one.classes[0].class_index == other.classes[0].class_index
               ? one.classes[0].score * other.classes[0].score
               : 0;
  // Text and keypoints change in a mirror.
  if (!one.keypoints.empty()) return mean_of(one.keypoints, &Keypoint::confidence);
  if (!one.values.empty() || !one.embedding.empty()) return {};
  return mean_of(one.characters, &ClassScore::score);
}

}  // namespace clnn::tool
