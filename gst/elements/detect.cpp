#include "engine/base/error.h"
#include "engine/vision/tiling.h"
#include "gst/elements/elements.h"
#include "gst/infer/inference_element.h"
#include "gst/meta/frame_results.h"
#include "gst/meta/objects.h"
#include "gst/meta/remap.h"
#include "gst/support/property.h"

namespace clnn::gst {
namespace {

constexpr unsigned kMaxTileSize = 16384;
constexpr int kSmallestTile = 32;
constexpr size_t kMaxTiles = 1024;
// A wrong recipe raises no error: the model just finds nothing.
constexpr uint64_t kEmptyRegionsBeforeWarning = 500;

class Detect : public InferenceElement {
 public:
  explicit Detect(GstElement* element) : InferenceElement(element, Task::detect) {}

  static ElementClass describe() {
    return describe_as(
        Task::detect, "GstClDetect", "Object detector",
        "Finds objects with an ONNX model on an OpenCL device",
        {property(
             &Detect::classes_,
             {"classes", "Keep only these labels, each perhaps with a threshold: person,car:0.6"}),
         property(&Detect::min_size_,
                  {"min-size", "Drop boxes with a side of fewer pixels than this", true},
                  {0, G_MAXINT, 0}),
         property(&Detect::class_agnostic_,
                  {"class-agnostic", "Let boxes of different classes suppress each other", true},
                  false),
         property(&Detect::tile_size_,
                  {"tile-size",
                   "Also run on the frame in square tiles of so many pixels; 0 does not", true},
                  {0, kMaxTileSize, 0}),
         property(&Detect::tile_overlap_,
                  {"tile-overlap", "The least part of a tile that its neighbour also covers", true},
                  {0, 0.75F, 0.2F})});
  }

 private:
  std::optional<int> tile_side() const {
    const auto side = static_cast<int>(setting(tile_size_));
    return side == 0 ? std::nullopt : std::optional(std::max(side, kSmallestTile));
  }

  std::string chosen_classes() const override { return setting(classes_); }

  Size crop_size(Size region) const override {
    const int side = tile_side().value_or(INT_MAX);
    return {std::min(region.width, side), std::min(region.height, side)};
  }

  Attach plan(Pass& pass) override {
    pass.selection.across_classes = setting(class_agnostic_);
    // Models that need no suppression still give one box under two labels.
    if (pass.selection.across_classes)
      pass.selection.iou_threshold = std::min(pass.selection.iou_threshold, 0.9F);
    if (pass.skipped) return mark_skipped;
    std::vector<float>& thresholds = pass.selection.class_thresholds;
    thresholds = pass.model->classes().thresholds(pass.selection.threshold);
    if (!thresholds.empty()) pass.selection.threshold = std::ranges::min(thresholds);
    if (const auto side = tile_side()) {
      for (Region& region : pass.regions) add_tiles(region, *side);
    }
    return [this](GstBuffer* buffer, Pass& done) { attach(buffer, done); };
  }

  void add_tiles(Region& region, int side) const {
    const std::vector<Rect> tiles =
        cut_into_tiles(region.rect, {side, side}, setting(tile_overlap_));
    require(tiles.size() <= kMaxTiles + 1,
            "tile-size={} makes {} tiles, and the limit is {}. Raise it, or lower tile-overlap.",
            side, tiles.size() - 1, kMaxTiles);
    for (size_t i = 1; i < tiles.size(); ++i) region.crops.push_back({tiles[i]});
  }

  static void mark_skipped(GstBuffer* buffer, Pass& pass) {
    FrameResults frame = read_frame_results(buffer, pass.picture);
    frame.skipped = true;
    write_frame_results(buffer, pass.picture, frame);
  }

  static std::vector<Detection> take_detections(Region& region, bool across_classes) {
    if (region.crops.size() == 1) return std::move(region.crops[0].results.detections);
    std::vector<Rect> tiles;
    std::vector<std::vector<Detection>> found;
    for (Crop& crop : region.crops) {
      tiles.push_back(crop.rect);
      found.push_back(std::move(crop.results.detections));
    }
    return merge_tiles(tiles, std::move(found), across_classes);
  }

  void attach(GstBuffer* buffer, Pass& pass) {
    const auto least_side = static_cast<float>(setting(min_size_));
    std::vector<Object> objects;
    for (Region& region : pass.regions) {
      for (Detection& found : take_detections(region, pass.selection.across_classes)) {
        const RotatedBox sides = found.rotated.value_or(turn(found.box));
        if (std::min(sides.width, sides.height) < least_side) continue;
        objects.push_back(
            {.box = found.box,
             .label = pass.model->label(found.class_index),
             .label_id = found.class_index,
             .confidence = found.score,
             .parent_id = region.object ? std::optional(region.object->region_id) : std::nullopt,
             .rotated = found.rotated,
             .keypoints = std::move(found.keypoints),
             .skeleton = pass.model->description().skeleton,
             .mask = std::move(found.mask)});
      }
    }
    attach_objects(buffer, pass.picture, objects);
    warn_if_blind(pass, objects.empty());
  }

  void warn_if_blind(const Pass& pass, bool empty) {
    if (!empty) empty_regions_.reset();
    if (!empty_regions_ || (*empty_regions_ += pass.regions.size()) < kEmptyRegionsBeforeWarning)
      return;
    empty_regions_.reset();
    post(GST_MESSAGE_WARNING,
         fmt::format(
             "{} has found nothing in its first {} pictures. If there was something to find, check "
             "threshold={} and the recipe ({}); dump-input shows what the model sees.",
             pass.model->name(), kEmptyRegionsBeforeWarning, pass.selection.threshold,
             to_string(pass.model->description().recipe)));
  }

  std::string classes_;
  unsigned min_size_{};
  bool class_agnostic_{};
  unsigned tile_size_{};
  float tile_overlap_{};
  // Until something is found. The source pad's thread's.
  std::optional<uint64_t> empty_regions_ = 0;
};

}  // namespace

bool register_detect(GstPlugin* plugin) { return register_element<Detect>(plugin); }

}  // namespace clnn::gst
