#include <unordered_map>

#include "engine/base/error.h"
#include "gst/elements/elements.h"
#include "gst/infer/inference_element.h"
#include "gst/support/property.h"

namespace clnn::gst {
namespace {

constexpr unsigned kMaxTopClasses = 100;
// A track that has not been seen for so many frames has ended.
constexpr uint64_t kFramesToRemember = 300;
// A turned box is set upright once the plain crop around it is this much larger.
constexpr float kWorthTurning = 1.75F;

using Attributes = std::vector<Attribute>;

class Classify : public InferenceElement {
 public:
  explicit Classify(GstElement* element) : InferenceElement(element, Task::classify) {}

  static ElementClass describe() {
    return describe_as(
        Task::classify, "GstClClassify", "Classifier",
        "Gives the frame or its objects a label, a text or an embedding, with an ONNX model on an "
        "OpenCL device",
        {property(&Classify::attribute_name_,
                  {"attribute-name", "The name of the result, which is its key in the JSON", true}),
         property(&Classify::top_k_, {"top-k", "How many of the best classes to give", true},
                  {1, kMaxTopClasses, 1}),
         property(&Classify::reclassify_interval_,
                  {"reclassify-interval",
                   "Look at a tracked object again after so many frames, and repeat its result "
                   "until then; 0 looks once",
                   true},
                  {0, G_MAXUINT, 1})});
  }

 private:
  // Whether to look is decided on the streaming thread, ahead of the results. Those are written and
  // read on the source pad's thread, in the order of the frames.
  struct Track {
    std::optional<uint64_t> last_look;
    uint64_t last_seen = 0;
    std::shared_ptr<Attributes> results = std::make_shared<Attributes>();
  };

  void forget_frames() override { tracks_.clear(); }

  Attach plan(Pass& pass) override {
    pass.selection.top_classes = static_cast<int>(setting(top_k_));
    std::vector<std::shared_ptr<Attributes>> results;
    results.reserve(pass.regions.size());
    for (Region& region : pass.regions) {
      results.push_back(plan_region(region, pass.number));
      if (!region.object || !region.object->turned) continue;
      const TurnedBox& turned = *region.object->turned;
      const float area = turned.width * turned.height;
      // A box near to a quarter turn fills its crop, but is read along its own width.
      const bool level =
          std::cos(turned.angle) > 0.9F && region.object->box.area() < kWorthTurning * area;
      if (!region.crops.empty() && area >= 1 && !level) region.crops[0].turned = turned;
    }
    if (pass.number % kFramesToRemember == 0) {
      std::erase_if(tracks_, [&](const auto& each) {
        return pass.number - each.second.last_seen > kFramesToRemember;
      });
    }
    if (pass.regions.empty() || (pass.skipped && !pass.regions[0].object)) return {};
    return [results, name = setting(attribute_name_)](GstBuffer* buffer, Pass& done) {
      auto next = results.begin();
      add_findings(buffer, done.picture, done.regions, [&](Region& region, Findings& findings) {
        Attributes& attributes = **next++;
        if (!region.crops.empty()) attributes = attributes_of(region.crops[0].results, done, name);
        for (const Attribute& attribute : attributes) add(attribute, findings.attributes);
      });
    };
  }

  std::shared_ptr<Attributes> plan_region(Region& region, uint64_t frame) {
    if (!region.object || !region.object->track_id) return std::make_shared<Attributes>();
    Track& track = tracks_[*region.object->track_id];
    const unsigned interval = setting(reclassify_interval_);
    if (track.last_look && interval != 1 && (interval == 0 || frame - *track.last_look < interval))
      region.crops.clear();
    if (!region.crops.empty()) track.last_look = frame;
    track.last_seen = frame;
    return track.results;
  }

  static Attribute text_of(const Verdict& verdict, const LoadedModel& model) {
    Attribute text;
    float sum = 0;
    for (const auto& [character, score] : verdict.characters) {
      text.label += model.label(character);
      sum += score;
    }
    text.confidence = sum / static_cast<float>(verdict.characters.size());
    return text;
  }

  static Attributes attributes_of(const Results& results, const Pass& pass,
                                  const std::string& given_name) {
    Attributes all;
    for (const Verdict& verdict : results.verdicts) {
      Attributes found;
      for (const auto& [number, score] : verdict.classes)
        found.push_back({.label = pass.model->label(verdict.first_label, number),
                         .label_id = number,
                         .confidence = score});
      if (!verdict.embedding.empty()) found.push_back({.embedding = verdict.embedding});
      if (!verdict.characters.empty()) {
        const Attribute text = text_of(verdict, *pass.model);
        if (text.confidence >= pass.selection.threshold) found.push_back(text);
      }
      // The default is DL Streamer's.
      const std::string name = given_name.empty() ? "classification_layer_name:" + verdict.output
                               : results.verdicts.size() > 1 ? given_name + "/" + verdict.output
                                                             : given_name;
      for (size_t rank = 0; rank < found.size(); ++rank) {
        found[rank].name = rank == 0 ? name : fmt::format("{}/{}", name, rank + 1);
        found[rank].model = pass.model->name();
        all.push_back(std::move(found[rank]));
      }
    }
    return all;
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
  unsigned reclassify_interval_{};
  std::unordered_map<uint64_t, Track> tracks_;
};

}  // namespace

bool register_classify(GstPlugin* plugin) { return register_element<Classify>(plugin); }

}  // namespace clnn::gst
