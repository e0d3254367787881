#include "engine/tasks/detector.h"
#include "gst/elements/elements.h"
#include "gst/infer/inference_element.h"
#include "gst/meta/objects.h"
#include "gst/support/property.h"

namespace clnn::gst {
namespace {

std::optional<float> unless_negative(float value) {
  return value < 0 ? std::nullopt : std::optional(value);
}

class Detect : public InferenceElement {
 public:
  explicit Detect(GstElement* element) : InferenceElement(element) {}

  static ElementClass describe() {
    return {
        .name = "cldetect",
        .type_name = "GstClDetect",
        .title = "Object detector",
        .classification = "Filter/Analyzer/Video",
        .description = "Finds objects with an ONNX model on an OpenCL device",
        .sink_caps = template_caps(),
        .source_caps = template_caps(),
        .properties = properties_with({
            property(&Detect::threshold_,
                     {"threshold", "The lowest score that is kept; -1 takes the preset's", true},
                     {-1, 1, -1}),
            property(&Detect::iou_threshold_,
                     {"iou-threshold",
                      "Of two boxes of a class that overlap more, the worse is dropped; -1 takes "
                      "the preset's",
                      true},
                     {-1, 1, -1}),
        })};
  }

 private:
  OpenedModel open_model(const std::shared_ptr<Engine>& engine,
                         const ModelSettings& settings) override {
    const auto detector = Detector::open(engine, {.model = settings.path,
                                                  .precision = settings.precision,
                                                  .preset = settings.preset,
                                                  .overrides = settings.overrides,
                                                  .batch_size = settings.batch_size,
                                                  .batches_in_flight = settings.batches_in_flight,
                                                  .instance_id = settings.instance_id,
                                                  .tuning = settings.tuning,
                                                  .tuning_cache = settings.tuning_cache});
    change_setting(detector_, detector);
    const ModelDescription& model = detector->description();
    return {.precision = detector->precision(),
            .input = model.recipe.input,
            .class_count = model.class_count,
            .labels = model.labels,
            .capacity = detector->capacity()};
  }

  void close_model() override {
    const auto last = setting(detector_);  // It is destroyed outside the lock.
    change_setting(detector_, {});
  }

  void cancel() override {
    if (const auto detector = setting(detector_)) detector->cancel(element());
  }

  Work infer(Input input) override {
    const auto detector = setting(detector_);
    input.request.threshold =
        unless_negative(setting(threshold_)).value_or(detector->description().threshold);
    const auto job = detector->submit(std::move(input.request));
    return {
        job->done,
        [this, detector, job, picture = input.picture, number = input.number](GstBuffer* buffer) {
          account_for(*job, number);
          attach(buffer, picture, detector->decode(*job, unless_negative(setting(iou_threshold_))));
        }};
  }

  void attach(GstBuffer* buffer, const Rect& picture,
              const std::vector<Detection>& detections) const {
    const auto x = static_cast<float>(picture.x);
    const auto y = static_cast<float>(picture.y);
    std::vector<Object> objects;
    objects.reserve(detections.size());
    for (const Detection& found : detections) {
      const Box& box = found.box;
      objects.push_back({.box = {box.left - x, box.top - y, box.right - x, box.bottom - y},
                         .label = label(found.class_index),
                         .label_id = found.class_index,
                         .confidence = found.score});
    }
    attach_objects(buffer, {picture.width, picture.height}, objects);
  }

  float threshold_{};
  float iou_threshold_{};
  std::shared_ptr<Detector> detector_;  // Under the settings' lock, as any thread may cancel.
};

}  // namespace

bool register_detect(GstPlugin* plugin) { return register_element<Detect>(plugin); }

}  // namespace clnn::gst
