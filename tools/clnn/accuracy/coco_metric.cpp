#include "tools/clnn/accuracy/coco_metric.h"

#include <algorithm>
#include <array>

namespace clnn::tool {
namespace {

constexpr int kMostDetections = 100;
constexpr int kRecalls = 101;
constexpr int kOverlaps = 10;

using ByPicture = std::map<int, std::vector<CocoBox>>;

enum class Verdict { hit, miss, ignored };

// Removes the true box that the detection takes.
Verdict match(const CocoBox& detection, std::vector<CocoBox>& unmatched, float least_overlap) {
  auto best = unmatched.end();
  float best_overlap = least_overlap;
  bool in_crowd = false;
  for (auto each = unmatched.begin(); each != unmatched.end(); ++each) {
    if (each->crowd) {
      in_crowd |=
          intersection(each->box, detection.box).area() >= least_overlap * detection.box.area();
    } else if (const float overlap = intersection_over_union(each->box, detection.box);
               overlap >= best_overlap) {
      best = each;
      best_overlap = overlap;
    }
  }
  if (best == unmatched.end()) return in_crowd ? Verdict::ignored : Verdict::miss;
  unmatched.erase(best);
  return Verdict::hit;
}

// Of one class, with the detections best first.
double average_precision(ByPicture truth, int wanted, const std::vector<CocoBox>& detections,
                         float least_overlap) {
  std::array<double, kRecalls> precisions{};
  int hits = 0;
  int counted = 0;
  for (const CocoBox& detection : detections) {
    const Verdict verdict = match(detection, truth[detection.picture], least_overlap);
    counted += verdict != Verdict::ignored ? 1 : 0;
    if (verdict != Verdict::hit) continue;
    const double precision = static_cast<double>(++hits) / counted;
    const double recall = static_cast<double>(hits) / wanted;
    // In floating point as pycocotools has it, where 0.07 is a little more than 7 in 100.
    for (int step = 0; step < kRecalls && step * 0.01 <= recall; ++step)
      precisions[step] = std::max(precisions[step], precision);
  }
  double sum = 0;
  for (const double precision : precisions) sum += precision;
  return sum / kRecalls;
}

}  // namespace

std::map<int, AveragePrecision> average_precisions(const std::vector<CocoBox>& truth,
                                                   std::vector<CocoBox> detections) {
  std::map<int, ByPicture> truth_by_class;
  std::map<int, int> wanted;
  for (const CocoBox& each : truth) {
    truth_by_class[each.class_index][each.picture].push_back(each);
    if (!each.crowd) ++wanted[each.class_index];
  }
  std::ranges::stable_sort(
      detections, {}, [](const CocoBox& each) { return std::pair(-each.score, each.picture); });
  std::map<int, std::vector<CocoBox>> by_class;
  std::map<std::pair<int, int>, int> taken;
  for (const CocoBox& each : detections) {
    if (++taken[{each.class_index, each.picture}] <= kMostDetections)
      by_class[each.class_index].push_back(each);
  }

  std::map<int, AveragePrecision> all;
  for (const auto& [class_index, count] : wanted) {
    AveragePrecision& result = all[class_index];
    for (int step = 0; step < kOverlaps; ++step) {
      const double precision =
          average_precision(truth_by_class[class_index], count, by_class[class_index],
                            0.5F + 0.05F * static_cast<float>(step));
      result.mean += precision / kOverlaps;
      if (step == 0) result.at_50 = precision;
      if (step == kOverlaps / 2) result.at_75 = precision;
    }
  }
  return all;
}

AveragePrecision mean_of(const std::map<int, AveragePrecision>& by_class) {
  AveragePrecision all;
  const auto count = static_cast<double>(by_class.size());
  for (const auto& [class_index, each] : by_class) {
    all.mean += each.mean / count;
    all.at_50 += each.at_50 / count;
    all.at_75 += each.at_75 / count;
  }
  return all;
}

}  // namespace clnn::tool
