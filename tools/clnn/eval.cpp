#include "engine/base/error.h"
#include "engine/base/files.h"
#include "tools/clnn/accuracy/evaluation.h"
#include "tools/clnn/media/playback.h"
#include "tools/clnn/report.h"

namespace clnn::tool {
namespace {

std::string coco_results(const PictureSet& set, const std::vector<CocoBox>& detections) {
  Json list = Json::array();
  for (const auto& [picture, class_index, box, score, crowd] : detections) {
    list.push_back({{"image_id", set.pictures[picture].id},
                    {"category_id", set.classes[class_index].id},
                    {"bbox", {box.left, box.top, box.right - box.left, box.bottom - box.top}},
                    {"score", score}});
  }
  return list.dump() + "\n";
}

void print_text(const Json& report) {
  const bool has_boxes = report.contains("map");
  for (const auto& [name, figure] : report["classes"].items())
    fmt::print("{:<24}{:.3f}\n", name, figure.get<double>());
  fmt::print("\n{} pictures and {} classes: ", report["pictures"].get<int>(),
             report["classes"].size());
  if (!has_boxes) return fmt::print("top-1 {:.4f}\n", report["top1"].get<double>());
  fmt::print("mAP {:.4f}, at IoU 0.5 {:.4f}, at 0.75 {:.4f}\n", report["map"].get<double>(),
             report["map50"].get<double>(), report["map75"].get<double>());
}

}  // namespace

void eval(const Options& options) {
  require(options.output.empty() || !options.truth.empty(), "--results needs --truth");
  std::error_code absent;
  require(!std::filesystem::equivalent(options.output, options.truth, absent),
          "--results would replace the truth");
  start_gstreamer();
  const PictureSet set = labelled_pictures(options);
  ModelSettings settings = settings_of(options);
  settings.options.hints.task = set.has_boxes ? Task::detect : Task::classify;
  PhotoModel model(Engine::open(options.device), settings);
  const Evaluation result = evaluate_on(set, model, options.threshold);

  Json report{{"model", options.model.string()},
              {"preset", model.description().preset},
              {"pictures", set.pictures.size()},
              {set.has_boxes ? "map" : "top1", result.figure}};
  if (set.has_boxes) {
    const AveragePrecision all = mean_of(result.by_class);
    report.update({{"map50", all.at_50}, {"map75", all.at_75}});
  }
  for (const auto& [class_index, each] : result.by_class)
    report["classes"][set.classes[class_index].name] = each.mean;
  if (!options.output.empty()) write_file(options.output, coco_results(set, result.detections));
  options.json ? print_json(report) : print_text(report);
}

}  // namespace clnn::tool
