#include "tools/clnn/accuracy/evaluation.h"

#include "engine/base/error.h"
#include "gst/meta/remap.h"

namespace clnn::tool {
namespace {

// Low, as average precision counts the weak detections too.
constexpr float kUsualThreshold = 0.001F;

// Labelling tools differ in whether they turn a photo as its EXIF says, and some scale it.
gst::Affine to_labelled_pixels(const gst::PhotoFrame& photo, Size stated) {
  const Size stored{photo.info.width, photo.info.height};
  if (stated.width <= 0 || stated.height <= 0 || stated == stored) return {};
  const bool is_turned = (stated.width > stated.height) != (stored.width > stored.height);
  const auto m = place({0, 0, stored.width, stored.height},
                       is_turned ? photo.orientation : Orientation{}, 1, {.input = stated})
                     .to_frame;
  return gst::inverse({{m[0], m[3]}, {m[1], m[4]}, {m[2], m[5]}});
}

Evaluation evaluate_boxes(const PictureSet& set, PhotoModel& model, float threshold) {
  const std::vector<std::optional<int>> classes = match_classes(model.labels(), set);
  Evaluation result;
  for (int i = 0; i < std::ssize(set.pictures); ++i) {
    const gst::PhotoFrame photo = gst::load_photo(set.pictures[i].file);
    const gst::Affine map = to_labelled_pixels(photo, set.pictures[i].stated_size);
    for (Detection& found : model.run(photo, threshold).detections) {
      const auto known =
          found.class_index < std::ssize(classes) ? classes[found.class_index] : std::nullopt;
      gst::remap(found.box, map);
      if (known) result.detections.push_back({i, *known, found.box, found.score});
    }
  }
  result.by_class = average_precisions(set.boxes, result.detections);
  std::erase_if(result.by_class, [&](const auto& each) {
    return std::ranges::count(classes, std::optional(each.first)) == 0;
  });
  require(!result.by_class.empty(), "none of the true boxes is of a class that the model has");
  result.figure = mean_of(result.by_class).mean;
  return result;
}

Evaluation evaluate_classes(const PictureSet& set, PhotoModel& model) {
  const std::vector<std::optional<int>> classes = match_classes(model.labels(), set);
  Evaluation result;
  std::map<int, int> counts;
  for (const PictureSet::Picture& picture : set.pictures) {
    const Verdict verdict = model.run(gst::load_photo(picture.file), 0).verdicts.at(0);
    require(!verdict.classes.empty(), "the model gives no classes");
    const double is_right =
        classes.at(verdict.classes[0].class_index) == picture.class_index ? 1 : 0;
    result.figure += is_right / static_cast<double>(set.pictures.size());
    result.by_class[picture.class_index.value()].mean += is_right;
    ++counts[picture.class_index.value()];
  }
  for (auto& [class_index, each] : result.by_class) each.mean /= counts[class_index];
  return result;
}

}  // namespace

PictureSet labelled_pictures(const Options& options) {
  return options.truth.empty() ? read_class_folders(options.images)
                               : read_coco(options.truth, options.images);
}

Evaluation evaluate_on(const PictureSet& set, PhotoModel& model, std::optional<float> threshold) {
  const Task task = model.description().task;
  require(task == (set.has_boxes ? Task::detect : Task::classify),
          "the model is one for {}, but --truth is for detectors, and folders of classes are for "
          "classifiers",
          element_for(task));
  return set.has_boxes ? evaluate_boxes(set, model, threshold.value_or(kUsualThreshold))
                       : evaluate_classes(set, model);
}

}  // namespace clnn::tool
