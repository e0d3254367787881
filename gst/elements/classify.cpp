#include <unordered_map>

#include "engine/base/error.h"
#include "engine/models/verdicts.h"
#include "gst/elements/elements.h"
#include "gst/infer/inference_element.h"
#include "gst/infer/object_crops.h"
#include "gst/meta/objects.h"
#include "gst/meta/remap.h"
#include "gst/support/property.h"

namespace clnn::gst {
namespace {

constexpr unsigned kMaxTopClasses = 100;
// A track that has not been seen for so many frames has ended.
constexpr uint64_t kFramesToRemember = 300;

using Attributes = std::vector<Attribute>;

// What the model says of one object.
struct Answer {
  Attributes attributes;
  std::vector<Keypoint> keypoints;
  Box box;  // Of the object at that time.
};

class Classify : public InferenceElement {
 public:
  explicit Classify(GstElement* element) : InferenceElement(element, Task::classify) {}

  static ElementClass describe() {
    return describe_as(
        Task::classify, "GstClClassify", "Classifier",
        "Gives the frame or its objects a label, a text, values, keypoints or an embedding, with "
        "an ONNX model on an OpenCL device",
        {property(&Classify::attribute_name_,
                  {"attribute-name", "The name of the result, which is its key in the JSON", true}),
         property(&Classify::top_k_, {"top-k", "How many of the best classes to give", true},
                  {1, kMaxTopClasses, 1}),
         property(&Classify::crop_scale_,
                  {"crop-scale",
                   "Widen an object's box to the model's shape and enlarge it by this; 0 takes the "
                   "box, and -1 the preset's",
                   true},
                  {-1, 16, -1}),
         property(&Classify::align_,
                  {"align", "Align a face by its five landmarks, as ArcFace needs", true},
                  "GstClnnAlign",
                  {{std::nullopt, "auto", "As the preset says"},
                   {true, "true", "Where an object has them"},
                   {false, "false", "Never"}}),
         property(&Classify::reclassify_interval_,
                  {"reclassify-interval",
                   "Run on a tracked object again after so many frames, and repeat its result "
                   "until then; 0 runs once",
                   true},
                  {0, G_MAXUINT, 1})});
  }

 private:
  // Whether to look is decided on the streaming thread, ahead of the results. Those are written and
  // read on the source pad's thread, in the order of the frames.
  struct Track {
    std::optional<uint64_t> last_look;
    uint64_t last_seen = 0;
    std::shared_ptr<Answer> results = std::make_shared<Answer>();
  };

  void forget_frames() override { tracks_.clear(); }

  Attach plan(Pass& pass) override {
    pass.selection.top_classes = static_cast<int>(setting(top_k_));
    std::vector<std::shared_ptr<Answer>> results;
    results.reserve(pass.regions.size());
    const Recipe& recipe = pass.model->description().recipe;
    const float scale = setting(crop_scale_);
    const CropRule rule{recipe.input, scale < 0 ? recipe.crop_scale : scale,
                        setting(align_).value_or(recipe.aligns_faces), pass.orientation};
    for (Region& region : pass.regions) {
      results.push_back(plan_region(region, pass.number));
      if (!region.object || region.crops.empty()) continue;
      Crop& crop = region.crops[0];
      crop.rotated = crop_for(*region.object, rule);
      if (crop.rotated) crop.rect = reach_of(*crop.rotated, region.rect, pass.shown);
    }
    if (pass.number % kFramesToRemember == 0) {
      std::erase_if(tracks_, [&](const auto& each) {
        return pass.number - each.second.last_seen > kFramesToRemember;
      });
    }
    if (pass.regions.empty() || (pass.skipped && !pass.regions[0].object)) return {};
    return [results, name = setting(attribute_name_)](GstBuffer* buffer, Pass& done) {
      attach(buffer, done, results, name);
    };
  }

  static Rect reach_of(const RotatedBox& crop, const Rect& object, const Rect& shown) {
    return whole_pixels(intersection(enclosing(bounds(crop), to_box(object)), to_box(shown)));
  }

  static void attach(GstBuffer* buffer, Pass& pass,
                     const std::vector<std::shared_ptr<Answer>>& answers, const std::string& name) {
    auto next = answers.begin();
    std::vector<Object> figures;
    add_findings(buffer, pass.picture, pass.regions, [&](Region& region, Findings& findings) {
      Answer& answer = **next++;
      if (!region.crops.empty()) {
        const Results& results = region.crops[0].results;
        answer = {attributes_of(results, *pass.model, pass.selection.threshold, name),
                  results.verdicts.at(0).keypoints, to_box(region.rect)};
      }
      for (const Attribute& attribute : answer.attributes) add(attribute, findings.attributes);
      if (answer.keypoints.empty()) return;
      // Keypoints need an object, so those of the frame get one.
      Object& owner =
          region.object ? *region.object : figures.emplace_back(object_for(answer, pass));
      owner.keypoints = answer.keypoints;
      owner.skeleton = pass.model->description().skeleton;
      const Affine since = Affine::between(answer.box, to_box(region.rect));
      for (Keypoint& keypoint : owner.keypoints) keypoint.at = since(keypoint.at);
    });
    if (!figures.empty()) attach_objects(buffer, pass.picture, figures);
  }

  static Object object_for(const Answer& answer, const Pass& pass) {
    Detection figure = figure_of(answer.keypoints);
    return {.box = clip(figure.box, pass.picture) ? figure.box : answer.box,
            .label = pass.model->name(),
            .confidence = figure.score};
  }

  std::shared_ptr<Answer> plan_region(Region& region, uint64_t frame) {
    if (!region.object || !region.object->track_id) return std::make_shared<Answer>();
    Track& track = tracks_[*region.object->track_id];
    const unsigned interval = setting(reclassify_interval_);
    if (track.last_look && interval != 1 && (interval == 0 || frame - *track.last_look < interval))
      region.crops.clear();
    if (!region.crops.empty()) track.last_look = frame;
    track.last_seen = frame;
    return track.results;
  }

  // Many models call their output the same, and the second must not replace the first one's result.
  static void add(Attribute attribute, Attributes& to) {
    const auto same_name = [&] { return std::ranges::find(to, attribute.name, &Attribute::name); };
    if (same_name() != to.end() && same_name()->model != attribute.model)
      attribute.name += "/" + attribute.model;
    if (same_name() != to.end()) to.erase(same_name());
    to.push_back(std::move(attribute));
  }

  std::string attribute_name_;
  unsigned top_k_{};
  float crop_scale_{};
  std::optional<bool> align_;
  unsigned reclassify_interval_{};
  std::unordered_map<uint64_t, Track> tracks_;
};

}  // namespace

bool register_classify(GstPlugin* plugin) { return register_element<Classify>(plugin); }

}  // namespace clnn::gst
