#include "tests/gst/rig/coco_precision.h"

#include <algorithm>
#include <map>

namespace clnn::gst::test {
namespace {

enum class Verdict { hit, miss, ignored };

// Removes the true box that the detection takes.
Verdict match(const CocoBox& detection, std::vector<CocoBox>& unmatched, float min_overlap) {
  auto best = unmatched.end();
  float best_overlap = min_overlap;
  bool in_crowd = false;
  for (auto each = unmatched.begin(); each != unmatched.end(); ++each) {
    if (each->image != detection.image) continue;
    if (each->crowd) {
      in_crowd |=
          intersection(each->box, detection.box).area() >= min_overlap * detection.box.area();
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
double average_precision(std::vector<CocoBox> truth, const std::vector<CocoBox>& detections,
                         float min_overlap) {
  const auto wanted = std::ranges::count(truth, false, &CocoBox::crowd);
  std::vector<double> precision_at_recall(101);
  int hits = 0;
  int counted = 0;
  for (const CocoBox& detection : detections) {
    const Verdict verdict = match(detection, truth, min_overlap);
    counted += verdict != Verdict::ignored;
    if (verdict != Verdict::hit) continue;
    const double precision = static_cast<double>(++hits) / counted;
    for (int percent = 0; percent * wanted <= 100L * hits; ++percent) {
      precision_at_recall[percent] = std::max(precision_at_recall[percent], precision);
    }
  }
  double sum = 0;
  for (const double precision : precision_at_recall) sum += precision;
  return sum / 101;
}

}  // namespace

double mean_average_precision(const std::vector<CocoBox>& truth, std::vector<CocoBox> detections) {
  std::ranges::stable_sort(detections, std::greater(), &CocoBox::score);
  std::map<int, std::vector<CocoBox>> truth_by_class;
  std::map<int, std::vector<CocoBox>> detections_by_class;
  for (const CocoBox& each : truth) truth_by_class[each.class_index].push_back(each);
  for (const CocoBox& each : detections) detections_by_class[each.class_index].push_back(each);

  double sum = 0;
  int count = 0;
  for (const auto& [class_index, boxes] : truth_by_class) {
    if (std::ranges::all_of(boxes, &CocoBox::crowd)) continue;
    for (int percent = 50; percent <= 95; percent += 5, ++count) {
      sum += average_precision(boxes, detections_by_class[class_index],
                               static_cast<float>(percent) / 100);
    }
  }
  return sum / count;
}

}  // namespace clnn::gst::test
